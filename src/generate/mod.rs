//! Seeded, synthetic factory data, with injected faults and their labels.
//!
//! Every value is a function of the seed and its place, in integer arithmetic. So data of any
//! size takes no memory, and is the same on every platform.

mod export;
mod factory;
mod fault;
mod pump;
mod rdf;
mod schedule;
mod signal;

pub(crate) use export::{Content, Export, ExportFormat, numeric_dimensions, write_file};
pub use factory::{Factory, FactoryBuilder};
pub use fault::{Fault, FaultKind};
