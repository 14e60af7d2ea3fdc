//! How much a pipeline can take, and how long readings wait in it.
//!
//! [`Throughput`] measures its rate. A [`Queue`] predicts mean latency by queueing theory, and a
//! [`Profile`] turns a model's measured costs into the threads that hold a latency budget.

mod experiment;
mod plan;
mod profile;
mod queue;
mod throughput;

pub(crate) use experiment::{Experiment, Outcome};
pub use plan::{Limit, Profile};
pub use queue::{Dealing, Queue, Variation};
pub use throughput::{Rate, Throughput};
