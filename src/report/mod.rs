//! Plots and pages.

mod page;
pub(crate) mod plot;

pub(crate) use page::Page;
