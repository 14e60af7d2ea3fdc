//! What a source is, and two that read from memory.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use super::{Batch, journal::Journal};
use crate::{
    error::{Error, Result, guard},
    event::{Reading, Sensor},
};

/// Where a pipeline's readings come from.
///
/// **Invariant:** [`fill`](Self::fill) never holds back a reading to wait for more, and with
/// none at hand it returns within about a tenth of a second. So a reading on a quiet stream
/// comes out at once, and a run can always be ended.
///
/// ```
/// use streamlearner::{Batch, Flow, Pipeline, Reading, Result, Sensor, Source, Timestamp};
///
/// struct Countdown(Sensor, u8);
///
/// impl Source for Countdown {
///     fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
///         while self.1 > 0 && !batch.is_full() {
///             batch.push(Reading::new(self.0.clone(), Timestamp::default(), self.1.into()));
///             self.1 -= 1;
///         }
///         Ok(if self.1 > 0 { Flow::More } else { Flow::End })
///     }
/// }
///
/// let mut values = Vec::new();
/// Pipeline::builder()
///     .round_robin(|reading| Some(reading.value()))
///     .run(Countdown(Sensor::new("press", "timer"), 3), &mut values)?;
/// assert_eq!(values, [3.0, 2.0, 1.0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub trait Source<S = Sensor, V = f64> {
    /// Adds the next readings to the empty `batch`, until it [is full](Batch::is_full) or no
    /// more are at hand.
    ///
    /// Readings added before an error are still processed.
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow>;

    /// What a checkpoint must keep for the source to go on after its last batch.
    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Goes on from what an earlier run saved. Called before the first batch, if at all.
    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let _ = saved;
        Ok(())
    }

    /// The effects of every batch so far are safe, so a broker may be told to forget them.
    ///
    /// Called after [`Flow::Commit`], after each checkpoint, and at the end of the run.
    fn commit(&mut self) -> Result<()> {
        Ok(())
    }

    /// The source's partitions, if it has some that come and go, as a Kafka consumer does. They
    /// are then saved and restored one by one, in place of the source as a whole.
    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        None
    }

    /// The record that a broker's subscription keeps of its latest batches. With one, a commit adds
    /// those to a journal, and does not write every model.
    ///
    /// A source that wraps another should pass on the other's, provided that the same batches and
    /// the same saved state always make it fill the same.
    fn journal(&mut self) -> Option<Journal<'_>> {
        None
    }
}

macro_rules! forward_source {
    ($($pointer:ty),*) => {$(
        impl<S, V, T: Source<S, V> + ?Sized> Source<S, V> for $pointer {
            fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
                (**self).fill(batch)
            }

            fn save(&mut self) -> Result<Vec<u8>> {
                (**self).save()
            }

            fn restore(&mut self, saved: &[u8]) -> Result<()> {
                (**self).restore(saved)
            }

            fn commit(&mut self) -> Result<()> {
                (**self).commit()
            }

            fn partitions(&mut self) -> Option<&mut dyn Partitions> {
                (**self).partitions()
            }

            fn journal(&mut self) -> Option<Journal<'_>> {
                (**self).journal()
            }
        }
    )*};
}

forward_source!(&mut T, Box<T>);

/// What follows the batch that a [`Source`] has just filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// More readings may follow.
    More,
    /// More may follow, but first the source needs a [`commit`](Source::commit).
    Commit,
    /// The input has ended.
    End,
    /// The run is to stop although the input has not ended, so no model is told that it has.
    Stop,
}

/// The parts of a stream that a [`Source`] shares with other processes.
///
/// Each partition has clocks and checkpoints of its own. A key belongs to the partition of the
/// [batch](Batch::set_partition) in which it was first seen, and its model moves with it.
pub trait Partitions {
    /// A change that the run must make before the next batch. Asked after every batch.
    fn rebalance(&mut self) -> Option<Rebalance>;

    /// Begins to read these partitions, each from what was [saved](Self::save) of it, if anything.
    fn on_assign(&mut self, partitions: &[(u32, Option<&[u8]>)]) -> Result<()>;

    /// Stops reading these partitions. Unless they were lost, their checkpoints are safe.
    fn on_revoke(&mut self, partitions: &[u32]) -> Result<()>;

    /// How far a partition has been read. It never falls.
    fn position(&self, partition: u32) -> u64;

    /// Whether a periodic checkpoint includes a partition whose last one was at position `saved`.
    ///
    /// By default it does if the partition has moved. A source that can read again what came
    /// since may put it off. A partition that is handed over, or stopped, is always saved.
    fn needs_checkpoint(&self, partition: u32, saved: u64) -> bool {
        self.position(partition) != saved
    }

    /// What a checkpoint must keep for a partition to go on after its last batch.
    fn save(&mut self, partition: u32) -> Result<Vec<u8>>;
}

/// A change in the [`Partitions`] that a source reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rebalance {
    /// These partitions are to be restored, and then read.
    Assigned(Vec<u32>),
    /// These partitions are to be saved, and then handed over.
    Revoked(Vec<u32>),
    /// These partitions have a new owner already, so they are dropped unsaved.
    Lost(Vec<u32>),
}

/// For a `wrapper` that holds readings back, and so would mix up a `source`'s partitions.
pub(crate) fn refuse_partitions<S, V>(source: &mut impl Source<S, V>, wrapper: &str) -> Result<()> {
    match source.partitions() {
        Some(_) => Err(Error::usage(format!("{wrapper} cannot wrap a source with partitions"))),
        None => Ok(()),
    }
}

impl<S, V> Batch<S, V> {
    /// Has `source` fill this empty batch, and gives every reading a due time.
    pub(super) fn fill_from(
        &mut self,
        source: &mut (impl Source<S, V> + ?Sized),
        asked: Instant,
    ) -> Result<Flow> {
        let mut flow = Ok(Flow::More);
        self.fill_timed(asked, |batch| {
            flow = guard("source", || source.fill(batch));
            matches!(flow, Ok(Flow::End))
        });
        flow
    }
}

/// The longest that a source waits for a reading, so that the run can be stopped or checkpointed.
pub(crate) const POLL_TIMEOUT: Duration = Duration::from_millis(100);

/// The readings of a collection, or of an iterator that never waits.
///
/// A batch is filled before it is passed on. For readings that arrive over time, use [`channel`].
pub fn iter<S, V>(readings: impl IntoIterator<Item = Reading<S, V>>) -> impl Source<S, V> {
    struct Iter<I>(I);

    impl<S, V, I: Iterator<Item = Reading<S, V>>> Source<S, V> for Iter<I> {
        fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
            batch.extend(self.0.by_ref().take(batch.room()));
            Ok(if batch.is_full() { Flow::More } else { Flow::End })
        }
    }

    Iter(readings.into_iter())
}

/// The readings that other threads send, each passed on at once, until every sender is dropped.
pub fn channel<S, V>(receiver: Receiver<Reading<S, V>>) -> impl Source<S, V> {
    struct Channel<R>(Receiver<R>);

    impl<S, V> Source<S, V> for Channel<Reading<S, V>> {
        fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
            match self.0.recv_timeout(POLL_TIMEOUT) {
                Ok(first) => {
                    batch.set_due(Instant::now());
                    batch.push(first);
                }
                Err(RecvTimeoutError::Timeout) => return Ok(Flow::More),
                Err(RecvTimeoutError::Disconnected) => return Ok(Flow::End),
            }
            batch.extend(self.0.try_iter().take(batch.room()));
            Ok(Flow::More)
        }
    }

    Channel(receiver)
}
