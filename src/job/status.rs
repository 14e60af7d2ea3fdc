//! Handles on a job's counts and connections, which stay current while it runs.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64},
    },
    time::Instant,
};

#[cfg(feature = "_broker")]
use crate::connector::Link;
use crate::{connector::Progress, metrics::Monitor, model::DetectionCounts};

#[derive(Clone, Default)]
pub(crate) struct Status {
    pub(crate) monitor: Monitor,
    /// `None` for a source of the caller's own.
    pub(crate) progress: Option<Progress>,
    pub(crate) late: Arc<AtomicU64>,
    /// Whether the input of a supervised run has ended.
    pub(crate) has_ended: Arc<AtomicBool>,
    /// How many rows were written, if the pipeline makes more than the outputs get.
    pub(crate) written: Option<Arc<AtomicU64>>,
    /// `None` for rules.
    pub(crate) tally: Option<Arc<DetectionCounts>>,
    /// When the latest checkpoint was saved.
    pub(crate) saved_at: Arc<Mutex<Option<Instant>>>,
    /// The brokers, as `input`, `output`, `output2` and so on.
    #[cfg(feature = "_broker")]
    pub(crate) links: Vec<(String, Link)>,
}

#[cfg(feature = "_broker")]
impl Status {
    pub(super) fn input(&self) -> Option<&Link> {
        self.links.iter().find(|(end, _)| end == "input").map(|(_, link)| link)
    }

    pub(super) fn add_link(&mut self, end: &str, link: Link) {
        match self.links.iter().filter(|(other, _)| other.starts_with(end)).count() {
            0 => self.links.push((end.into(), link)),
            before => self.links.push((format!("{end}{}", before + 1), link)),
        }
    }
}
