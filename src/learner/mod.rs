//! The traits that a model implements.

mod detector;
mod explanation;
mod operator;
mod series;
mod stages;

pub use detector::{Detector, Verdict};
pub use explanation::{Cause, Explanation};
pub use operator::{Emitter, Ending, Operator, Ticks};
pub(crate) use series::Series;
pub use stages::{Learner, Order};
pub(crate) use stages::{Missing, Shaper, Stage, Stages};
