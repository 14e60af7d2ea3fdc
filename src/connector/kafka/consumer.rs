//! The partitions that the group has given this instance, as one source.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use rdkafka::Message;

use super::{
    member::{Member, Polled, SKIP},
    partition::{Decoding, Partition},
};
use crate::{
    connector::NoticeKind,
    error::{Error, ErrorKind, Result},
    runtime::{
        Batch, Flow, Rebalance, Source,
        source::{POLL_TIMEOUT, Partitions},
    },
};

/// The most messages, and bytes of them, that are fetched before any is passed on.
const MOST_FETCHED: (usize, usize) = (8192, 1 << 22);

pub(crate) struct Consumer {
    pub(super) member: Member,
    pub(super) decoding: Decoding,
    pub(super) stop_at_end: bool,
    /// Whether the user accepts a gap where messages have expired unread.
    pub(super) skips_expired: bool,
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

    /// Queues the messages that are at hand in their partitions, up to any rebalance.
    fn fetch(&mut self) -> Result<()> {
        let (mut timeout, mut messages, mut bytes) = (POLL_TIMEOUT, 0, 0);
        while messages < MOST_FETCHED.0 && bytes < MOST_FETCHED.1 {
            match self.member.poll(mem::take(&mut timeout))? {
                Polled::Message(message) => {
                    (messages, bytes) = (messages + 1, bytes + message.payload_len());
                    if let Some(partition) = self.owned.get_mut(&(message.partition() as u32)) {
                        partition.enqueue(message.detach());
                    }
                }
                Polled::CaughtUp(number) => {
                    if let Some(partition) = self.owned.get_mut(&number) {
                        partition.caught_up = true;
                    }
                }
                Polled::Nothing => break,
            }
        }
        // Time spent on other work, or with the broker lost, is no sensor's silence.
        let waited = mem::replace(&mut self.fetched_at, Instant::now()).elapsed();
        let up = self.decoding.link.is_up();
        let idle_for = if up { waited.min(2 * POLL_TIMEOUT) } else { Duration::ZERO };
        for (&number, partition) in &mut self.owned {
            if partition.prepare(idle_for) {
                self.ready.push_back(number);
            }
        }
        Ok(())
    }

    /// Refuses to go on from an offset that the partition no longer has, unless the user allows it.
    fn check_offset(&self, number: u32, partition: &mut Partition) -> Result<()> {
        let Some(next) = partition.next else { return Ok(()) };
        let Some((first, end)) = self.member.bounds(number) else { return Ok(()) };
        if next > end {
            let cause = format!(
                "partition {number} was read up to offset {next}, but now ends at {end}; \
                 if the topic was made anew, name a new group"
            );
            return Err(Error::new(ErrorKind::State, cause));
        }
        if next < first {
            let last = first - 1;
            let gap = format!("offsets {next} to {last} of partition {number} have expired unread");
            if !self.skips_expired {
                return Err(Error::input(format!("{gap}; {SKIP}")).at(&self.decoding.link));
            }
            self.decoding.link.warn(&gap);
            partition.next = Some(first);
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
        if let Some(number) = self.ready.pop_front()
            && let Some(partition) = self.owned.get_mut(&number)
        {
            batch.set_partition(number);
            let late = partition.late();
            if partition.fill(batch, &mut self.decoding)? {
                self.ready.push_front(number);
            }
            self.late.fetch_add(partition.late().saturating_sub(late), Relaxed);
        }
        let at_end = self.ready.is_empty()
            && !self.owned.is_empty()
            && self.owned.values().all(|partition| partition.caught_up)
            && self.member.rebalance().is_none();
        Ok(if at_end && self.stop_at_end { Flow::End } else { Flow::More })
    }

    fn commit(&mut self) -> Result<()> {
        self.member
            .advertise(self.owned.iter().filter_map(|(&number, it)| Some((number, it.next?))));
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
        for &(number, saved) in partitions {
            let mut partition = Partition::open(&self.decoding, saved)?;
            self.check_offset(number, &mut partition)?;
            self.owned.insert(number, partition);
        }
        let numbers: Vec<_> = partitions.iter().map(|&(number, _)| number).collect();
        self.member.answer(|number| self.owned.get(&number)?.next)?;
        self.tell("took on", &numbers);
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
        self.owned.get(&partition).and_then(|it| it.next).map_or(0, i64::unsigned_abs)
    }

    fn save(&mut self, partition: u32) -> Result<Vec<u8>> {
        let unowned = || Error::other(format!("partition {partition} is not this instance's"));
        self.owned.get_mut(&partition).ok_or_else(unowned)?.save()
    }
}
