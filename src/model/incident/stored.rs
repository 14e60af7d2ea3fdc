//! The stored forms of incidents and their tracker.
//!
//! A sensor's state holds a tracker's form with no tag, so a new one raises both their versions.

use std::time::Duration;

use super::{
    Incident, IncidentRows, Reason, Tracker, recent::Recent, rows::OpenIds, tracker::Episode,
};
use crate::{
    codec::{Form, Mark, Tag, forms, serde_as, stored_as_is, versioned},
    event::{Sample, Timestamp},
    learner::ExplanationV1,
    model::{Id, stored::IntervalV1},
};

versioned!(Tracker {
    tag: Tag { name: "tracker", version: 2 },
    // No sensor has had this many readings.
    mark: Mark::Struct(Some((u64::MAX, Sample::new(Timestamp::default(), 0.0)))),
    write: |tracker| TrackerV1::of(tracker),
    read: { 1 | 2 => TrackerV1::load },
});

serde_as!(Incident => IncidentV1);
stored_as_is!(Id, Reason);

forms! {
    struct IncidentRowsV1 for IncidentRows { tracker: TrackerV1, rank: u64, open: OpenIdsV1 }
    struct OpenIdsV1 for OpenIds {
        #[serde(rename = "run")]
        episode: Option<Id>,
        silence: Option<Id>,
    }

    struct TrackerV1 for Tracker {
        latest: Option<(u64, Sample)>,
        heard: Timestamp,
        recent: RecentV1,
        #[serde(rename = "runs")]
        episodes: u64,
        silences: u64,
        #[serde(rename = "run")]
        episode: Option<Box<EpisodeV1>>,
        silence: Option<Box<IncidentV1>>;
        grace = None
    }
    struct RecentV1 for Recent { earlier: IntervalV1, latest: IntervalV1, count: u32 }
    struct EpisodeV1 for Episode {
        incident: Option<IncidentV1>,
        began: Timestamp,
        before: IntervalV1,
        readings: u64,
        calm: u64,
        changed: u64,
    }
    struct IncidentV1 for Incident {
        explanation: ExplanationV1,
        start_index: u64,
        start_time: Timestamp,
        duration: Duration,
        count: u64,
        peak: f64,
        peak_value: Option<f64>,
        reason: Option<Reason>,
    }
}
