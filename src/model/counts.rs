//! What all the sensors' detectors have found, whichever rows are written.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use super::{Finding, Incident};

/// Counts that the tubes share. They are only ever reported, so no result depends on them.
#[derive(Debug, Default)]
pub(crate) struct DetectionCounts {
    /// The sum of the detectors' sizes.
    pub(super) bytes: Arc<AtomicUsize>,
    any_judged: AtomicBool,
    longest_warm_up: AtomicU64,
    anomalies: AtomicU64,
    incidents: AtomicU64,
    any_machine_judged: AtomicBool,
    most_rows: AtomicU64,
    alerts: AtomicU64,
}

impl DetectionCounts {
    /// Takes the latest verdicts on a sensor that has now had so many `readings`. Ordinary ones
    /// write nothing, so the tubes do not contend.
    #[inline]
    pub(super) fn add_verdicts(&self, readings: u64, any_judged: bool, anomalies: u64) {
        if !self.any_judged.load(Relaxed) {
            self.longest_warm_up.fetch_max(readings, Relaxed);
            self.any_judged.fetch_or(any_judged, Relaxed);
        }
        if anomalies > 0 {
            self.anomalies.fetch_add(anomalies, Relaxed);
        }
    }

    pub(super) fn add_incident(&self, row: &Finding) {
        self.incidents.fetch_add(row.incident().is_some_and(Incident::is_open).into(), Relaxed);
    }

    /// Notes that a machine has had so many `rows`, and whether it `is_judged` by now.
    pub(super) fn add_row(&self, rows: u64, is_judged: impl FnOnce() -> bool) {
        if !self.any_machine_judged.load(Relaxed) {
            self.most_rows.fetch_max(rows, Relaxed);
            self.any_machine_judged.fetch_or(is_judged(), Relaxed);
        }
    }

    pub(super) fn add_alert(&self) {
        self.alerts.fetch_add(1, Relaxed);
    }

    pub(crate) fn any_machine_judged(&self) -> bool {
        self.any_machine_judged.load(Relaxed)
    }

    /// Until a machine has been judged, the most rows that one has had.
    pub(crate) fn most_rows(&self) -> u64 {
        self.most_rows.load(Relaxed)
    }

    pub(crate) fn alerts(&self) -> u64 {
        self.alerts.load(Relaxed)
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

    pub(crate) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub(crate) fn anomalies(&self) -> u64 {
        self.anomalies.load(Relaxed)
    }
}
