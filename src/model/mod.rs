//! Detectors and their parts. Pure: no threads, no I/O.

mod clustering;
mod debs;
mod markov;
mod parameters;
mod timeline;
mod window;

pub use clustering::Clustering;
pub use debs::Debs;
pub use markov::MarkovChain;
pub use parameters::{Parameters, ParametersBuilder};
pub use window::Window;
