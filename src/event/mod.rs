//! Readings, and the times and sensors that they carry.

mod reading;
mod sensor;
mod time;

pub use reading::{Reading, Sample};
pub use sensor::Sensor;
pub use time::Timestamp;
pub(crate) use time::parse_duration;
