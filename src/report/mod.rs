//! A run as one HTML page: its alerts or incidents, with plots of the sensors concerned.

mod page;
pub(crate) mod plot;
pub(crate) mod text;

pub use page::Report;
pub(crate) use page::{AlertReport, Axes, CloseUp, LocalTime, Point, STYLE, Span, length};
