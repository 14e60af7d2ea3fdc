//! Incidents as rows, paired by their ids.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Incident, Reason, Tracker};
use crate::{
    event::{Reading, Sensor, Timestamp},
    learner::{Detector, Verdict},
    model::finding::{Finding, Id, Place},
};

/// A sensor's [`Tracker`], and what it takes to make [`Finding`]s of its incidents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::model) struct IncidentRows {
    tracker: Tracker,
    /// That of the latest reading.
    rank: u64,
    open: Open,
}

impl IncidentRows {
    #[inline]
    pub(in crate::model) fn observe(
        &mut self,
        reading: &Reading,
        place: Place,
        verdict: Option<Verdict>,
        detector: &impl Detector,
        mut emit: impl FnMut(Finding),
    ) {
        self.rank = place.rank;
        self.tracker.observe(place.index, reading.sample(), verdict, detector, |incident| {
            let verdict = verdict.filter(|_| incident.is_open());
            emit(self.open.row(Finding::new(reading, place, verdict), incident));
        });
    }

    pub(in crate::model) fn set_clock(&mut self, now: Timestamp) {
        self.tracker.set_clock(now);
    }

    pub(in crate::model) fn excuse_gap(&mut self) {
        self.tracker.excuse_gap();
    }

    pub(in crate::model) fn check_silence(
        &mut self,
        sensor: &Sensor,
        now: Timestamp,
        limit: Duration,
        mut emit: impl FnMut(Finding),
    ) {
        if let Some(incident) = self.tracker.check_silence(now, limit) {
            let place = Place { index: incident.start_index(), rank: self.rank };
            let nothing = Reading::new(sensor.clone(), now, f64::NAN);
            emit(self.open.row(Finding::new(&nothing, place, None), incident));
        }
    }

    pub(in crate::model) fn finish(
        &mut self,
        sensor: &Sensor,
        reason: Reason,
        mut emit: impl FnMut(Finding),
    ) {
        let Some((index, sample)) = self.tracker.latest() else { return };
        self.tracker.finish(reason, |incident| {
            // A silence has lasted beyond the last reading, and must not close before it opened.
            let (time, value) = if incident.is_silence() {
                (sample.clock().saturating_add(incident.duration()), f64::NAN)
            } else {
                (sample.time(), sample.value())
            };
            let (last, place) =
                (Reading::new(sensor.clone(), time, value), Place { index, rank: self.rank });
            emit(self.open.row(Finding::new(&last, place, None), incident));
        });
    }
}

/// The ids of the incidents that are open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Open {
    run: Option<Id>,
    silence: Option<Id>,
}

impl Open {
    fn row(&mut self, trigger: Finding, incident: Incident) -> Finding {
        let open = if incident.is_silence() { &mut self.silence } else { &mut self.run };
        // The tracker opens and closes each kind in turn.
        if let Some(id) = open.take() {
            return trigger.closing(incident, id);
        }
        let (row, id) = trigger.opening(incident);
        *open = Some(id);
        row
    }
}
