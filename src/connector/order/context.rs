//! The settings of a run, and where its findings go.

use std::time::Duration;

use super::report::OrderReport;
use crate::error::{Error, Result};

/// The default of `InOrder::max_held`. So many readings fit well into 1 GB, with their buffers.
pub(crate) const MAX_HELD: usize = 4_000_000;

/// How far behind its machine's clock a reading may be, and still be put in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lateness {
    /// Each reading is held until its machine's clock is this far past it. Zero, the default,
    /// holds nothing.
    Within(Duration),
    /// The whole input is read, and then sorted.
    All,
}

impl Default for Lateness {
    fn default() -> Self {
        Self::Within(Duration::ZERO)
    }
}

impl From<Duration> for Lateness {
    fn from(span: Duration) -> Self {
        Self::Within(span)
    }
}

/// The settings and findings of this run, which a checkpoint does not keep.
pub(super) struct OrderContext {
    pub(super) lateness: Lateness,
    pub(super) max_held: usize,
    pub(super) warn: Box<dyn FnMut(&str) + Send>,
    pub(super) report: OrderReport,
}

impl OrderContext {
    pub(super) fn sorts_all(&self) -> bool {
        self.lateness == Lateness::All
    }

    /// How long the tracker waits for late readings. After sorting everything, it need not.
    pub(super) fn lateness(&self) -> Duration {
        match self.lateness {
            Lateness::Within(span) => span,
            Lateness::All => Duration::ZERO,
        }
    }

    pub(super) fn check_held(&self, held: usize) -> Result<()> {
        if held <= self.max_held {
            return Ok(());
        }
        Err(Error::input(format!(
            "putting the input in time order would hold more than {} readings in memory; \
             --max-held raises the limit, or sort the input oldest first beforehand",
            self.max_held
        )))
    }
}
