//! Seeded, synthetic factory data, with injected faults and their labels.
//!
//! Every value is a function of the seed and its place, in integer arithmetic. So data of any
//! size takes no memory, and is the same on every platform.

mod export;
mod factory;
mod fault;
mod rdf;
mod signal;

pub(crate) use export::{Export, Layout, numeric_dimensions};
pub use factory::{Factory, FactoryBuilder};
pub use fault::{Fault, FaultKind};

/// The random number at `place` in the sequence that `key` names.
#[inline]
fn random(key: u64, place: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&place.to_le_bytes(), key)
}
