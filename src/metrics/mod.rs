//! What the runtime measures of itself.

mod summary;

pub use summary::Summary;
