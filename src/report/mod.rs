//! Plots and pages.

pub(crate) mod plot;
