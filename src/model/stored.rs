//! The stored forms of a sensor's state, and of the parts that detectors share.
//!
//! Each detector has a tag, a version and forms of its own, in a module `stored`. That of
//! `adaptive` says how to add a version.

use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Parameters, Window,
    detect::SensorState,
    finding::Numbering,
    footprint::Footprint,
    incident::IncidentRows,
    interval::Interval,
    timeline::{Ages, Stopwatch, Timeline},
};
use crate::{
    codec::{self, Mark, Tag, forms, versioned},
    error::Result,
    event::{Streak, Timestamp, as_byte},
};

versioned!(SensorState<D> {
    tag: Tag { name: "sensor", version: 2 },
    mark: Mark::Struct(Numbering::MARK),
    write: |state, to| SensorStateV1::serialize(state, to),
    read: |from| { 1 | 2 => Some(SensorStateV1::deserialize(from)?) },
});

#[derive(Serialize, Deserialize)]
#[serde(remote = "SensorState")]
struct SensorStateV1<D> {
    numbering: Numbering,
    incidents: IncidentRows,
    silence: Option<Duration>,
    detector: D,
    #[serde(skip)]
    footprint: Footprint,
}

/// Where the detector's bytes begin in a [`SensorState`] that was `saved` in format 1.
pub(crate) fn detector_offset_v1(saved: &[u8]) -> Result<usize> {
    let mut rest = saved;
    codec::take::<(Numbering, IncidentRows, Option<Duration>)>(&mut rest)?;
    Ok(saved.len() - rest.len())
}

forms! {
    struct Numbering { count: u64, latest: Timestamp, at_latest: u64 }
    struct Interval { low: f64, high: f64 }

    struct Parameters {
        window: Window,
        clusters: usize,
        transitions: usize,
        max_iterations: usize,
        threshold: f64,
    }, if |it| it.to_builder().build().is_ok();

    struct Timeline { seen: u64, held: usize, ages: Option<Box<Ages>> }
    struct Ages { stopwatch: Stopwatch, arrivals: VecDeque<u64> }
    struct Stopwatch {
        elapsed: u64,
        now: Option<Timestamp>,
        former: Option<Timestamp>,
        #[serde(rename = "late_in_a_row", with = "LateReadingsV1")]
        late: Streak,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Streak", transparent)]
struct LateReadingsV1 {
    #[serde(skip)]
    latest: Timestamp,
    #[serde(with = "as_byte")]
    length: u32,
}

impl Numbering {
    /// Until a reading has been counted, the latest time is [`Timestamp::MIN`].
    pub(crate) const MARK: Self = Self { count: 0, latest: Timestamp::from_nanos(0), at_latest: 0 };
}

/// The [`Parameters`] of format 1, unchecked.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct ParametersMark {
    window: Window,
    clusters: usize,
    transitions: usize,
    max_iterations: usize,
    threshold: f64,
}

/// No window is empty. The threshold gives this the same bytes in postcard as the mark of
/// `adaptive`, so that each detector can name another whose state it is given.
pub(super) const PARAMETERS_MARK: ParametersMark = ParametersMark {
    window: Window::Count(0),
    clusters: 0,
    transitions: 0,
    max_iterations: 0,
    threshold: f64::from_le_bytes([0, 0, 0, 1, 0, 0x80, 0x80, 1]),
};

/// Whether a saved `timeline` agrees with its `window` and its `readings`.
pub(super) fn agrees(timeline: &Timeline, window: Window, readings: &[(Timestamp, f64)]) -> bool {
    let Timeline { seen, held, .. } = *timeline;
    let arrivals = timeline.ages.as_ref().map_or(0, |ages| ages.arrivals.len());
    held == readings.len()
        && held <= window.limit()
        && held as u64 <= seen
        && (arrivals == held || matches!(window, Window::Count(_)))
        && readings.iter().all(|(_, value)| value.is_finite())
}
