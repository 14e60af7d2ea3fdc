//! How much a pipeline can take.

mod throughput;

pub use throughput::{Rate, Throughput};
