//! The stored forms of a sensor's state, and of the parts that detectors share.
//!
//! Each detector has its own in a file `stored.rs`. That of `adaptive` says how to add a version.

mod sensor;
mod shared;

pub(crate) use self::sensor::{NumberingV1, detector_offset_v1};
pub(super) use self::shared::{IntervalV1, ParametersV1, TimelineV1, load_window};
