//! One shard's part of a round, and the way back to stream order.

use std::{
    fmt::Debug,
    hint::black_box,
    mem,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{
    deal::{Deal, Group, SIGNAL, Task},
    shard::Shard,
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::{Operator, Series},
};

/// The results of a shard's tasks. The buffers are used again.
pub(super) struct Work<T> {
    results: Vec<T>,
    /// For each result, the task that made it.
    makers: Vec<Task>,
    /// The earliest task that failed, by its position.
    failure: Option<(u32, Error)>,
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
        for mut group in deal.groups_of(number) {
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
        // The readings may be in another core's cache. Fetched together, their waits overlap.
        let fetch = |tasks: &[Task]| {
            let readings = tasks.iter().filter_map(|&task| deal.readings.get(task as usize));
            black_box(readings.map(Reading::time).max());
        };
        if !may_be_series {
            fetch(tasks);
        }
        while let [task, rest @ ..] = tasks
            && !halted.load(Ordering::Relaxed)
        {
            *at = *task;
            let index = index.unwrap_or_else(|| deal.index(*task));
            match deal.readings.get(*task as usize) {
                Some(_) if may_be_series => {
                    let length = tasks.iter().take_while(|&&task| task < SIGNAL).count();
                    let series = Series::new(&deal.readings, &tasks[..length], results, makers);
                    may_be_series = operator.process_series(shard.state(index), series);
                    if may_be_series {
                        tasks = &tasks[length..];
                    } else {
                        fetch(tasks);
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

/// Moves a round's results to `merged`, in stream order.
///
/// It stops at the earliest failure and returns it, just as running the tasks in order would have.
pub(super) fn merge<S, V, K, T>(
    deal: &Deal<S, V, K>,
    pieces: &mut [Work<T>],
    merged: &mut Vec<T>,
) -> Result<()> {
    let failures = pieces.iter_mut().filter_map(|work| work.failure.take());
    let failure = failures.min_by_key(|&(position, _)| position);
    let last = failure.as_ref().map_or(u32::MAX, |&(position, _)| position);

    let mut unordered = Vec::with_capacity(pieces.iter().map(|work| work.results.len()).sum());
    let mut order = Vec::with_capacity(unordered.capacity());
    for work in pieces {
        for (result, task) in work.results.drain(..).zip(work.makers.drain(..)) {
            if let position = deal.position(task)
                && position <= last
            {
                order.push((position, unordered.len() as u32));
                unordered.push(Some(result));
            }
        }
    }
    sort(&mut order, deal.len());
    merged.extend(order.iter().filter_map(|&(_, at)| unordered[at as usize].take()));
    failure.map_or(Ok(()), |(_, error)| Err(error))
}

/// Sorts results by their position, which is below `positions`, and then by their number.
fn sort(order: &mut Vec<(u32, u32)>, positions: usize) {
    if order.len() < positions / 16 {
        return order.sort_unstable();
    }
    // With so many results, counting is quicker than comparing.
    let mut starts = vec![0_u32; positions + 1];
    order.iter().for_each(|&(position, _)| starts[position as usize + 1] += 1);
    (1..positions).for_each(|position| starts[position] += starts[position - 1]);
    for result in mem::replace(order, vec![(0, 0); order.len()]) {
        let next = &mut starts[result.0 as usize];
        order[*next as usize] = result;
        *next += 1;
    }
}
