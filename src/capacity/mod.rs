//! How much a pipeline can take, and how long readings wait in it.
//!
//! [`Throughput`] measures its rate. A [`Queue`] predicts mean latency by queueing theory, and a
//! [`Profile`] turns a model's measured costs into the threads that hold a latency budget.

pub(crate) mod experiment;
pub(crate) mod plan;
mod profile;
mod profiler;
mod queue;
pub(crate) mod sweep;
mod throughput;

pub use profile::{Limit, Profile};
pub use queue::{Dealing, Queue, Variation};
pub use throughput::{Rate, Throughput};
