//! The two stages that readings pass, and what they hold.

use std::{collections::VecDeque, mem};

use super::{
    context::OrderContext, lookahead::Horizon, rows::append, sorter::Sorter,
    tracker::EventTimeTracker,
};
use crate::{
    error::Result,
    event::Reading,
    runtime::{Batch, Outline},
};

/// All that a checkpoint keeps.
#[derive(Debug, Default)]
pub(super) struct Stages {
    pub(super) sorter: Sorter,
    pub(super) tracker: EventTimeTracker,
    /// Readings that did not fit into the batch.
    pub(super) ready: VecDeque<Reading>,
    /// Whether the input at hand may be read ahead.
    pub(super) reads_ahead: bool,
}

impl Stages {
    /// Replaces the readings of `batch` by those that may go on.
    pub(super) fn pass(&mut self, batch: &mut Batch, cx: &mut OrderContext) -> Result<()> {
        if batch.readings.is_empty() {
            return Ok(());
        }
        let reads_ahead = batch.origin.stored || cx.sorts_all();
        let mut before = Vec::new();
        let mut outcome = Ok(());
        if mem::replace(&mut self.reads_ahead, reads_ahead) && !reads_ahead {
            outcome = self.finish_input(&mut before, cx);
        }
        self.sorter.pass(batch, cx);
        let horizon = if reads_ahead { Horizon::Growing } else { Horizon::Live };
        let Batch { readings, outline, .. } = batch;
        outcome = outcome.and(self.tracker.pass(readings, outline, horizon, cx));
        if !before.is_empty() {
            readings.splice(..0, before);
            outline.clear();
        }
        outcome.and_then(|()| cx.check_held(self.sorter.sorting(cx)))
    }

    /// Adds to `out` what was held only because more of the input was to come.
    pub(super) fn finish_input(
        &mut self,
        out: &mut Vec<Reading>,
        cx: &mut OrderContext,
    ) -> Result<()> {
        let mut rest = Vec::new();
        self.sorter.finish(&mut rest, cx);
        let outcome = self.tracker.pass(&mut rest, &mut Outline::default(), Horizon::Whole, cx);
        append(out, &mut rest);
        outcome
    }
}
