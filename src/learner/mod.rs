//! The traits that a model implements.

mod detector;
mod operator;

pub use detector::{Detector, Verdict};
pub use operator::{Emitter, Ending, Operator};
