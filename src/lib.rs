//! Learns a model for every sensor in a stream, online.

mod codec;
mod error;
mod event;
mod learner;
#[cfg(feature = "cli")]
mod report;
mod runtime;

pub mod capacity;
pub mod cep;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod connector;
pub mod evaluate;
pub mod format;
pub mod generate;
pub mod metrics;
pub mod model;
pub mod state;

pub use error::{Error, ErrorKind, Result};
pub use event::{Reading, Sample, Sensor, Timestamp};
pub use learner::{
    Cause, Detector, Emitter, Ending, Explanation, Learner, Operator, Order, Verdict,
};
pub use metrics::Summary;
pub use runtime::{Batch, Chain, Flow, Merger, Pipeline, Sink, Source, sink, source};
