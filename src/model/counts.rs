//! What all the sensors' detectors have found, whichever rows are written.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{Finding, Incident};
use crate::learner::Verdict;

/// Counts that the tubes share. They are only ever reported, so no result depends on them.
#[derive(Debug, Default)]
pub(crate) struct DetectionCounts {
    any_judged: AtomicBool,
    longest_warm_up: AtomicU64,
    anomalies: AtomicU64,
    incidents: AtomicU64,
}

impl DetectionCounts {
    /// Takes the verdict on a sensor's reading number `index`. An ordinary one writes nothing,
    /// so the tubes do not contend.
    #[inline]
    pub(super) fn add_verdict(&self, index: u64, verdict: Option<&Verdict>) {
        if !self.any_judged.load(Relaxed) {
            self.longest_warm_up.fetch_max(index + 1, Relaxed);
            self.any_judged.fetch_or(verdict.is_some(), Relaxed);
        }
        if verdict.is_some_and(Verdict::is_anomaly) {
            self.anomalies.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn add_incident(&self, row: &Finding) {
        self.incidents.fetch_add(row.incident().is_some_and(Incident::is_open).into(), Relaxed);
    }

    pub(crate) fn any_judged(&self) -> bool {
        self.any_judged.load(Relaxed)
    }

    /// Until a reading has been judged, the most readings that one sensor has had.
    pub(crate) fn longest_warm_up(&self) -> u64 {
        self.longest_warm_up.load(Relaxed)
    }

    pub(crate) fn incidents(&self) -> u64 {
        self.incidents.load(Relaxed)
    }

    pub(crate) fn anomalies(&self) -> u64 {
        self.anomalies.load(Relaxed)
    }
}
