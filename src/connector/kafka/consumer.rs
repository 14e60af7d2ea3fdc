//! The partitions that the group has given this instance, as one source.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use super::{
    decoding::Decoding,
    delivered::Delivered,
    gaps::Gaps,
    member::Member,
    partition::Partition,
    schedule::{self, SnapshotSizes},
};
use crate::{
    connector::NoticeKind,
    error::{Error, Result},
    metrics::lock,
    runtime::{
        Batch, Flow, Rebalance, Source,
        source::{POLL_TIMEOUT, Partitions},
    },
};

pub(crate) struct Consumer {
    pub(super) member: Member,
    pub(super) decoding: Decoding,
    pub(super) stop_at_end: bool,
    pub(super) gaps: Gaps,
    /// How long a message that was read may go without a snapshot.
    pub(super) max_replay: Duration,
    pub(super) snapshot_sizes: SnapshotSizes,
    /// The partitions that get a snapshot at the checkpoint that is under way.
    pub(super) chosen: OnceCell<BTreeSet<u32>>,
    pub(super) late: Arc<AtomicU64>,
    pub(super) owned: BTreeMap<u32, Partition>,
    /// The partitions that have something for the run. Each gets batches of its own.
    pub(super) ready: VecDeque<u32>,
    pub(super) fetched_at: Instant,
}

impl Consumer {
    /// How many readings came later than allowed.
    pub(crate) fn late(&self) -> u64 {
        self.late.load(Relaxed)
    }

    /// Queues the messages that are at hand in their partitions.
    fn fetch(&mut self) -> Result<()> {
        for (number, chunk) in self.member.fetch(!self.owned.is_empty())? {
            if let Some(partition) = self.owned.get_mut(&number) {
                partition.enqueue(chunk);
            }
        }
        // Time spent on other work, or with a partition out of reach, is no sensor's silence.
        let waited = mem::replace(&mut self.fetched_at, Instant::now()).elapsed();
        let is_live = !self.stop_at_end && self.member.is_settled();
        for (&number, partition) in &mut self.owned {
            let is_online = self.member.status(number).is_some_and(|it| it.offline_since.is_none());
            let idle_for =
                if is_live && is_online { waited.min(2 * POLL_TIMEOUT) } else { Duration::ZERO };
            if partition.prepare(idle_for) {
                self.ready.push_back(number);
            }
        }
        Ok(())
    }

    fn fill_from(&mut self, number: u32, batch: &mut Batch) -> Result<()> {
        let Some(partition) = self.owned.get_mut(&number) else { return Ok(()) };
        let (late, was_replaced) = (partition.late(), partition.replaced);
        if partition.fill(batch, &mut self.decoding)? {
            self.ready.push_front(number);
        }
        self.late.fetch_add(partition.late().saturating_sub(late), Relaxed);
        if partition.replaced && !was_replaced {
            // Without the bounds, the same is found again after rejoining.
            if let Some(bounds) = self.member.bounds(&[number]).remove(&number) {
                self.gaps.restart(partition, bounds, &self.member)?;
            }
            self.member.rejoin();
        }
        Ok(())
    }

    fn tell(&self, what: &str, partitions: &[u32]) {
        if !partitions.is_empty() {
            let message = format!("{what} partitions {partitions:?}");
            self.decoding.link.tell(NoticeKind::Understood, &message);
        }
    }
}

impl Source for Consumer {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if self.ready.is_empty() {
            self.fetch().map_err(|error| error.at(&self.decoding.link))?;
        }
        if let Some(number) = self.ready.pop_front() {
            self.fill_from(number, batch)?;
        }
        let at_end = self.stop_at_end
            && self.ready.is_empty()
            && !self.owned.is_empty()
            && self.owned.values().all(|partition| partition.caught_up)
            && self.member.is_settled();
        Ok(if at_end { Flow::End } else { Flow::More })
    }

    fn commit(&mut self) -> Result<()> {
        self.chosen.take();
        let begun = self.owned.iter().filter(|(_, partition)| partition.cursor.next.is_some());
        self.member.commit(begun.map(|(&number, partition)| (number, partition.delivered)));
        Ok(())
    }

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        Some(self)
    }
}

impl Partitions for Consumer {
    fn rebalance(&mut self) -> Option<Rebalance> {
        self.member.rebalance()
    }

    fn on_assign(&mut self, partitions: &[(u32, Option<&[u8]>)]) -> Result<()> {
        let restored = partitions.iter().filter(|(_, saved)| saved.is_some());
        let restored: Vec<_> = restored.map(|&(number, _)| number).collect();
        let (bounds, committed) = match restored[..] {
            [] => Default::default(),
            _ => (self.member.bounds(&restored), self.member.committed(&restored)),
        };
        for &(number, saved) in partitions {
            let mut partition = Partition::open(number, &self.decoding, saved)?;
            if let Some(&bounds @ (_, end)) = bounds.get(&number) {
                if let Some(&mark) = committed.get(&number)
                    && mark.snapshot == partition.delivered.snapshot
                {
                    // A log that ends sooner was truncated, and all that is added to it is new.
                    partition.delivered = Delivered { offset: mark.offset.min(end), ..mark };
                }
                self.gaps.check(&mut partition, bounds, &self.member)?;
            }
            self.owned.insert(number, partition);
        }
        let first = |number| bounds.get(&number).map_or(0, |&(first, _)| first);
        self.member.answer(|number| self.owned.get(&number)?.cursor.start(first(number)))?;
        self.tell("took on", &Vec::from_iter(partitions.iter().map(|&(number, _)| number)));
        Ok(())
    }

    fn on_revoke(&mut self, partitions: &[u32]) -> Result<()> {
        let lost = matches!(self.member.rebalance(), Some(Rebalance::Lost(_)));
        self.member.answer(|_| None)?;
        self.owned.retain(|number, _| !partitions.contains(number));
        self.ready.retain(|number| !partitions.contains(number));
        self.tell(if lost { "lost" } else { "handed over" }, partitions);
        Ok(())
    }

    fn position(&self, partition: u32) -> u64 {
        self.owned.get(&partition).map_or(0, |it| it.cursor.position())
    }

    fn needs_checkpoint(&self, number: u32, _saved: u64) -> bool {
        let need = |(&number, partition): (&u32, &Partition)| {
            let size = lock(&self.snapshot_sizes).get(&number).copied().unwrap_or(0);
            let first = self.member.status(number).map_or(0, |status| status.first);
            (number, partition.unsaved.need(size, first, self.max_replay))
        };
        self.chosen.get_or_init(|| schedule::choose(self.owned.iter().map(need))).contains(&number)
    }

    fn save(&mut self, partition: u32) -> Result<Vec<u8>> {
        let unowned = || Error::other(format!("partition {partition} is not this instance's"));
        self.owned.get_mut(&partition).ok_or_else(unowned)?.save()
    }
}
