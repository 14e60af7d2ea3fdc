//! Readings, and the times and sensors that they carry.

mod reading;
#[cfg(feature = "cli")]
mod remarks;
mod sensor;
mod streak;
mod time;

pub use reading::{Reading, Sample};
#[cfg(feature = "cli")]
pub(crate) use remarks::Remarks;
pub use sensor::Sensor;
pub(crate) use streak::{Patience, Streak};
pub use time::Timestamp;
pub(crate) use time::parse_duration;
