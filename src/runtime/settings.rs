//! The settings that size a run.

use std::time::Duration;

use crate::error::{Error, Result, within};

pub(crate) const MAX_THREADS: usize = 1024;
const MAX_BATCH: usize = 1 << 24;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) threads: usize,
    /// Whether a sweep has set the threads, so that nothing else may.
    pub(super) is_pinned: bool,
    pub(super) budget: Option<Duration>,
    pub(super) batch_size: Option<usize>,
    pub(super) tick: Option<Duration>,
    pub(super) evict_after: Option<Duration>,
    pub(super) max_sensors: usize,
}

impl Settings {
    pub(super) const DEFAULT: Self = Self {
        threads: 1,
        is_pinned: false,
        budget: None,
        batch_size: None,
        tick: None,
        evict_after: None,
        max_sensors: usize::MAX,
    };

    pub(super) fn check(&self) -> Result<()> {
        within("threads", self.threads, 1..=MAX_THREADS)?;
        within("batch-size", self.batch_size(), 1..=MAX_BATCH)?;
        for (name, span) in [
            ("tick", self.tick),
            ("evict-after", self.evict_after),
            ("latency-budget", self.budget),
        ] {
            if span == Some(Duration::ZERO) {
                return Err(Error::parameter(name, "longer than zero", "0s"));
            }
        }
        Ok(())
    }

    /// On one thread a batch should fit the cache. On several it must be worth waking a tube for.
    pub(super) fn batch_size(&self) -> usize {
        self.batch_size.unwrap_or(if self.threads == 1 { 1024 } else { 4096 })
    }
}

/// There are many more shards than threads, so that dear and cheap sensors even out.
pub(crate) fn shards(threads: usize) -> usize {
    (8 * threads).next_power_of_two()
}
