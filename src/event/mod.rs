//! Readings, and the times and sensors that they carry.

mod reading;
mod sensor;
mod stored;
mod streak;
mod time;

pub(crate) use reading::Attributes;
pub use reading::{Reading, Sample};
pub use sensor::Sensor;
pub(crate) use stored::as_byte;
pub(crate) use streak::{LONGEST_BACKFILL, Patience, Streak};
pub use time::Timestamp;
pub(crate) use time::{nanos, parse_duration};
