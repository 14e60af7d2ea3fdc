//! One shard's part of a round.

use std::{
    fmt::Debug,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{
    deal::{Deal, Group, Task},
    prefetch::prefetch,
    shard::Shard,
};
use crate::{
    error::{Error, Result, guard},
    learner::{Operator, Series},
};

/// The results of a shard's tasks. The buffers are used again.
pub(super) struct Work<T> {
    pub(super) results: Vec<T>,
    /// For each result, the task that made it.
    pub(super) makers: Vec<Task>,
    /// The earliest task that failed, by its position.
    pub(super) failure: Option<(u32, Error)>,
}

impl<T> Default for Work<T> {
    fn default() -> Self {
        Self { results: Vec::new(), makers: Vec::new(), failure: None }
    }
}

impl<T> Work<T> {
    /// Runs the tasks of shard `number`, unless the run is `halted`. Says whether none failed.
    pub(super) fn run<S: Debug, V, K: Debug, O: Operator<S, V, K, Output = T>>(
        &mut self,
        operator: &O,
        (number, shard): (usize, &mut Shard<K, O::State>),
        deal: &Deal<S, V, K>,
        halted: &AtomicBool,
    ) -> bool {
        // The readings are mostly in another core's cache, so each group's are asked for early.
        let mut ahead = deal.groups_of(number).map(|group| deal.readings_in(group.tasks));
        let mut fetch_next = || ahead.next().into_iter().for_each(prefetch);
        fetch_next();
        for mut group in deal.groups_of(number) {
            fetch_next();
            // Other keys go on up to a failure, since their results before it still count.
            if let Some((failed, _)) = self.failure {
                let before = group.tasks.partition_point(|&task| deal.position(task) < failed);
                group.tasks = &group.tasks[..before];
            }
            let Some(&(mut at)) = group.tasks.first() else { continue };
            // The work must be handed in whatever happens, even a panic in a key's `drop`.
            let outcome =
                guard("tube", || self.run_group(operator, shard, (deal, group), halted, &mut at));
            if let Err(error) = outcome {
                self.makers.resize(self.results.len(), at);
                self.failure = Some((deal.position(at), error));
            }
        }
        self.failure.is_none()
    }

    /// Keeps `at` at the task in hand.
    #[inline(always)]
    fn run_group<S: Debug, V, K: Debug, O: Operator<S, V, K, Output = T>>(
        &mut self,
        operator: &O,
        shard: &mut Shard<K, O::State>,
        (deal, Group { index, mut tasks }): (&Deal<S, V, K>, Group<'_>),
        halted: &AtomicBool,
        at: &mut Task,
    ) -> Result<()> {
        let Self { results, makers, .. } = self;
        let mut may_be_series = index.is_some();
        while let [task, rest @ ..] = tasks
            && !halted.load(Ordering::Relaxed)
        {
            *at = *task;
            let index = index.unwrap_or_else(|| deal.index(*task));
            match deal.readings.get(*task as usize) {
                Some(_) if may_be_series => {
                    let length = deal.leading_readings(tasks);
                    let series = Series::new(&deal.readings, &tasks[..length], results, makers);
                    may_be_series = operator.process_series(shard.state(index), series);
                    if may_be_series {
                        tasks = &tasks[length..];
                    }
                    continue;
                }
                Some(reading) => shard.read(operator, index, reading, results)?,
                None if let Some(signal) = deal.take_signal(*task) => {
                    shard.signal(operator, index, signal, results)?;
                }
                None => {}
            }
            if results.len() > makers.len() {
                makers.resize(results.len(), *task);
            }
            tasks = rest;
        }
        Ok(())
    }
}
