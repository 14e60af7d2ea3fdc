//! Splitter, tubes and merger. Knows no model and no format.

mod sink;
mod source;

pub use sink::Sink;
pub use source::{Batch, Flow, Source};
