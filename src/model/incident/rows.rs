//! Incidents as rows, paired by their ids.

use std::time::Duration;

use super::{Incident, Reason, Tracker};
use crate::{
    event::{Reading, Sensor, Timestamp},
    learner::{Detector, Verdict},
    model::finding::{Finding, Id, Ordinal},
};

/// A sensor's [`Tracker`], and what it takes to make [`Finding`]s of its incidents.
#[derive(Clone, Debug, Default)]
pub(in crate::model) struct IncidentRows {
    pub(in crate::model) tracker: Tracker,
    /// The latest reading's [`Ordinal::rank`], for the id of a row that no reading triggers.
    pub(super) rank: u64,
    pub(super) open: OpenIds,
}

impl IncidentRows {
    #[inline]
    pub(in crate::model) fn observe(
        &mut self,
        reading: &Reading,
        ordinal: Ordinal,
        verdict: Option<Verdict>,
        detector: &impl Detector,
        mut emit: impl FnMut(Finding),
    ) {
        self.rank = ordinal.rank;
        self.tracker.observe(ordinal.index, reading.sample(), verdict, detector, |incident| {
            let verdict = verdict.filter(|_| incident.is_open());
            emit(self.open.row(Finding::new(reading, ordinal, verdict), incident));
        });
    }

    pub(in crate::model) fn check_silence(
        &mut self,
        sensor: &Sensor,
        now: Timestamp,
        limit: Duration,
        mut emit: impl FnMut(Finding),
    ) {
        if let Some(incident) = self.tracker.check_silence(now, limit) {
            let ordinal = Ordinal { index: incident.start_index(), rank: self.rank };
            let nothing = Reading::new(sensor.clone(), now, f64::NAN);
            emit(self.open.row(Finding::new(&nothing, ordinal, None), incident));
        }
    }

    pub(in crate::model) fn finish(
        &mut self,
        sensor: &Sensor,
        reason: Reason,
        mut emit: impl FnMut(Finding),
    ) {
        let Some((index, sample)) = self.tracker.latest else { return };
        self.tracker.finish(reason, |incident| {
            // A silence has lasted beyond the last reading, and must not close before it opened.
            let (time, value) = if incident.is_silence() {
                (sample.clock().saturating_add(incident.duration()), f64::NAN)
            } else {
                (sample.time(), sample.value())
            };
            let (last, ordinal) =
                (Reading::new(sensor.clone(), time, value), Ordinal { index, rank: self.rank });
            emit(self.open.row(Finding::new(&last, ordinal, None), incident));
        });
    }
}

/// The ids of the incidents that are open.
#[derive(Clone, Debug, Default)]
pub(super) struct OpenIds {
    pub(super) episode: Option<Id>,
    pub(super) silence: Option<Id>,
}

impl OpenIds {
    fn row(&mut self, trigger: Finding, incident: Incident) -> Finding {
        let open = if incident.is_silence() { &mut self.silence } else { &mut self.episode };
        // The tracker opens and closes each kind in turn.
        if let Some(id) = open.take() {
            return trigger.closing(incident, id);
        }
        let (row, id) = trigger.opening(incident);
        *open = Some(id);
        row
    }
}
