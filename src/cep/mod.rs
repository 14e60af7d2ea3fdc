//! Rules and patterns over streams. Pure: no threads, no I/O.

mod aggregate;
mod windowing;

pub use aggregate::{Aggregate, Aggregator, Totals};
pub use windowing::Windowing;
