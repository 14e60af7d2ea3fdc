//! How much a pipeline can take, and how long readings wait in it.
//!
//! [`Throughput`] measures its rate, and a [`Sweep`] charts several. A [`Queue`] predicts mean latency by queueing theory, and a
//! [`Profile`] turns a model's measured costs into the threads that hold a latency budget.

pub(crate) mod experiment;
pub(crate) mod plan;
mod profile;
mod profiler;
mod queue;
mod rate;
pub(crate) mod sweep;
mod throughput;

pub use profile::{Limit, Profile};
pub use queue::{Dealing, Queue, Variation};
pub use rate::Rate;
pub use sweep::Sweep;
pub use throughput::Throughput;
