//! Rules and patterns over streams, on the same runtime as the detectors.
//!
//! - A [`Pattern`] is an operator for each key, composed of filters, maps, aggregates over
//!   windows, sequences and coincidences. It starts from [`readings`] or [`events`].
//! - An [`Aggregator`] is one window by itself, for an operator of your own.
//! - [`Selections`] are for patterns with no key: overlapping stretches of the stream, spread
//!   over threads. A [`LatencyPredictor`] forecasts what their splitter will cost.

mod aggregate;
mod latency;
mod pattern;
pub(crate) mod rules;
mod selection;
mod windowing;

pub use aggregate::{Aggregate, Aggregator, Totals};
pub use latency::{LatencyPredictor, Prediction, Regression};
pub use pattern::{Pattern, Step, events, readings};
pub use rules::RuleResult;
pub use selection::{Selection, SelectionSummary, Selections, Split};
pub use windowing::Windowing;
