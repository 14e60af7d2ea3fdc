//! A run as one HTML page: its incidents, and a plot of each affected sensor.

mod page;
pub(crate) mod plot;
pub(crate) mod text;

pub use page::Report;
