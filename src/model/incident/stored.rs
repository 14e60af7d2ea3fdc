//! The stored forms of incidents and their tracker.
//!
//! A sensor's state holds a tracker's form with no tag, so a new one raises both their versions.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Incident, IncidentRows, Reason, Tracker, recent::Recent, rows::OpenIds, tracker::Episode,
};
use crate::{
    codec::{Mark, Tag, forms, versioned},
    event::{Sample, Timestamp},
    learner::Explanation,
    model::{Id, interval::Interval},
};

versioned!(Tracker {
    tag: Tag { name: "tracker", version: 2 },
    // No sensor has had this many readings.
    mark: Mark::Struct(Some((u64::MAX, Sample::new(Timestamp::default(), 0.0)))),
    write: |tracker, to| TrackerV1::serialize(tracker, to),
    read: |from| { 1 | 2 => Some(TrackerV1::deserialize(from)?) },
});

#[derive(Serialize, Deserialize)]
#[serde(remote = "Tracker")]
struct TrackerV1 {
    latest: Option<(u64, Sample)>,
    heard: Timestamp,
    recent: Recent,
    #[serde(rename = "runs")]
    episodes: u64,
    silences: u64,
    #[serde(rename = "run")]
    episode: Option<Box<Episode>>,
    silence: Option<Box<Incident>>,
    #[serde(skip)]
    is_excused: bool,
}

forms! {
    struct IncidentRows { #[serde(with = "TrackerV1")] tracker: Tracker, rank: u64, open: OpenIds }
    struct OpenIds { #[serde(rename = "run")] episode: Option<Id>, silence: Option<Id> }
    struct Recent { earlier: Interval, latest: Interval, count: u32 }
    struct Episode {
        incident: Option<Incident>,
        began: Timestamp,
        before: Interval,
        readings: u64,
        calm: u64,
        changed: u64,
    }
    struct Incident {
        explanation: Explanation,
        start_index: u64,
        start_time: Timestamp,
        duration: Duration,
        count: u64,
        peak: f64,
        peak_value: Option<f64>,
        reason: Option<Reason>,
    }
}
