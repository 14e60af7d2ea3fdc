//! A pipeline as one of a group's instances.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use rdkafka::Message;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    KafkaGroup,
    homes::Homes,
    member::{Heard, Member, SKIP},
    partition::Partition,
    shelf::{Shelf, Version},
    store::Store,
};
use crate::{
    connector::{InOrder, NoticeKind},
    error::{Error, ErrorKind, Result, guard},
    event::Sensor,
    format::MessageDecoder,
    learner::Operator,
    metrics::Summary,
    runtime::{Flow, Merger, Pipeline, Run, Sink, Splitter, source::PATIENCE},
    state::{
        envelope::{self, Unusable},
        snapshot,
    },
};

/// The most readings that are gathered before they go to the pipeline.
const LOT: usize = 8192;
/// An instance that was given no partition joins again after about this long, this often. Tansu
/// gives none to anybody if its leader has died just before; a spare instance soon stops asking.
const REJOIN: (Duration, usize) = (Duration::from_secs(6), 3);

impl<P, O, M> Pipeline<Sensor, f64, P, O, M>
where
    P: Splitter<Sensor, f64, Key: Serialize + DeserializeOwned>,
    O: Operator<Sensor, f64, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send>
        + Sync,
    M: Merger<O::Output> + Send,
{
    /// Runs as one instance of a Kafka consumer `group`, until it is told to stop.
    ///
    /// Models move between instances with their partition, so all readings of a key must be in
    /// one partition. A splitter's or merger's state stays with the instance, and is not saved.
    /// Results are delivered at least once.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run); or if the broker cannot be reached at the start, the topic is missing,
    /// messages have expired unread, or the group has another model.
    pub fn run_in_group(
        self,
        group: KafkaGroup,
        sink: impl Sink<M::Output> + Send,
    ) -> Result<Summary> {
        let name = group.link.to_string();
        let summary = self.drive(sink, |run| {
            let outcome = Instance::join(group).and_then(|mut instance| {
                let outcome = instance.serve(run);
                instance.member.leave(&instance.group.name);
                outcome
            });
            // If it was stopped while it read the state topic, all else had been saved before.
            outcome.or_else(|error| match error.kind() {
                ErrorKind::Io(io::ErrorKind::Interrupted) => Ok(()),
                _ => Err(error),
            })
        });
        summary.map_err(|error| error.at(name))
    }
}

struct Instance {
    group: KafkaGroup,
    member: Member,
    store: Store,
    owned: BTreeMap<i32, Partition>,
    homes: Homes,
    /// Tells this instance's snapshots from any other's.
    writer: u64,
}

/// A rebalance that awaits its answer.
enum Change {
    Assigned(Vec<i32>),
    Revoked(Vec<i32>),
}

impl Instance {
    fn join(group: KafkaGroup) -> Result<Self> {
        let KafkaGroup { cluster, link, .. } = &group;
        let (member, partitions) = Member::connect(cluster, &group.name, link.clone())?;
        let (topic, stop) = (group.state_topic.clone(), Arc::clone(&group.stop));
        let store = Store::open(cluster, link, topic, partitions, stop)?;
        store.agree_on(&group.model)?;
        if let Some(last) = store.exchange(&group.tuning)?.filter(|last| *last != group.tuning) {
            let own = &group.tuning;
            link.warn(&format!(
                "the instance that started last had \"{last}\", but this one has \"{own}\""
            ));
        }
        member.join()?;
        let (owned, homes) = Default::default();
        Ok(Self { group, member, store, owned, homes, writer: fastrand::u64(..) })
    }

    fn serve<P, O, M, U, W>(&mut self, run: &mut Run<'_, Sensor, f64, P, O, M, W>) -> Result<()>
    where
        P: Splitter<Sensor, f64, Key: Serialize + DeserializeOwned>,
        O: Operator<Sensor, f64, P::Key, State: Serialize + DeserializeOwned>,
        W: Sink<U>,
    {
        let (mut saved_at, mut lapped_at) = (Instant::now(), Instant::now());
        let (mut rejoin_at, mut rejoins) = (None, 0);
        loop {
            let change = self.gather();
            // A lost broker is not a silent sensor.
            let lap = std::mem::replace(&mut lapped_at, Instant::now()).elapsed().min(2 * PATIENCE);
            let lap = if self.group.link.is_up() { lap } else { Duration::ZERO };
            for (&number, partition) in &mut self.owned {
                if partition.is_due(lap) {
                    let late = partition.source.report().late();
                    let Partition { clocks, source, .. } = partition;
                    while run.step_part(number as u32, clocks, source)? == Flow::More {}
                    self.group.late.fetch_add(source.report().late() - late, Relaxed);
                }
            }
            let all: Vec<_> = self.owned.keys().copied().collect();
            match change? {
                Some(Change::Assigned(partitions)) => {
                    // Taking them on may be cut short, which must not cost the others their progress.
                    self.save(run, &all, false)?;
                    self.take_on(run, &partitions)?;
                    rejoins = if self.owned.is_empty() { rejoins + 1 } else { 0 };
                    let due = Instant::now() + REJOIN.0.mul_f64(1.0 + fastrand::f64());
                    rejoin_at = (1..=REJOIN.1).contains(&rejoins).then_some(due);
                }
                Some(Change::Revoked(partitions)) => self.give_up(run, &partitions)?,
                None => {
                    let at_end = !all.is_empty() && self.owned.values().all(|it| it.caught_up);
                    if self.group.stop.load(Relaxed) || (at_end && self.group.stop_at_end) {
                        return self.save(run, &all, true);
                    }
                    if rejoin_at.take_if(|due| *due <= Instant::now()).is_some() {
                        self.member.rejoin()?;
                    }
                    if saved_at.elapsed() >= self.group.every {
                        self.save(run, &all, false)?;
                        saved_at = Instant::now();
                    }
                }
            }
        }
    }

    /// Decodes the messages that are at hand into their partitions, up to any rebalance.
    fn gather(&mut self) -> Result<Option<Change>> {
        let Self { member, owned, homes, group: KafkaGroup { reject_log, link, .. }, .. } = self;
        let (mut patience, mut gathered) = (PATIENCE, 0);
        while gathered < LOT {
            match member.poll(std::mem::take(&mut patience))? {
                Heard::Message(message) => {
                    let number = message.partition();
                    let Some(partition) = owned.get_mut(&number) else { continue };
                    let check = |readings: &[_]| homes.check(readings, number, link);
                    gathered += partition.read(&message, reject_log, link.name(), check)?.max(1);
                }
                Heard::CaughtUp(number) => {
                    owned.get_mut(&number).into_iter().for_each(|it| it.caught_up = true)
                }
                Heard::Assigned(partitions) => return Ok(Some(Change::Assigned(partitions))),
                Heard::Revoked(partitions) => return Ok(Some(Change::Revoked(partitions))),
                Heard::Nothing => break,
            }
        }
        Ok(None)
    }

    /// Makes the results safe, then the snapshots, and only then deletes the ones before.
    ///
    /// Unless it is the `last` time, a partition that has had no message is passed over.
    fn save<P, O, M, U, W>(
        &mut self,
        run: &mut Run<'_, Sensor, f64, P, O, M, W>,
        partitions: &[i32],
        last: bool,
    ) -> Result<()>
    where
        P: Splitter<Sensor, f64, Key: Serialize>,
        O: Operator<Sensor, f64, P::Key, State: Serialize>,
        W: Sink<U>,
    {
        let mut paused = run.pause()?;
        guard("sink", || paused.outlet.sink.save())?;
        let mut changed: Vec<_> =
            self.owned.iter_mut().filter(|(it, _)| partitions.contains(it)).collect();
        changed.retain(|(_, it)| {
            it.next.is_some_and(|next| last || it.saved.is_none_or(|saved| saved.offset < next))
        });
        let mut snapshots = BTreeMap::new();
        for (number, partition) in &mut changed {
            snapshots.insert(**number as u32, partition.begin_snapshot()?);
        }
        snapshot::save_models(&mut paused, &mut snapshots)?;

        for ((number, partition), bytes) in changed.iter_mut().zip(snapshots.into_values()) {
            let (offset, serial) =
                (partition.next.unwrap_or(0), partition.saved.map_or(0, |it| it.serial + 1));
            let version = Version { offset, serial, writer: self.writer, pieces: 0 };
            partition.saved = Some(self.store.put(**number, version, &envelope::seal(bytes))?);
            partition.stored.extend(partition.saved);
        }
        self.store.settle()?;
        for (number, Partition { saved, stored, .. }) in &mut changed {
            let mut behind = stored.extract_if(.., |version| Some(*version) < *saved);
            behind.try_for_each(|version| self.store.delete(**number, version))?;
        }
        self.member.advertise(changed.iter().filter_map(|(number, it)| Some((**number, it.next?))));
        (self.group.on_saved)();
        if last { self.store.settle() } else { Ok(()) }
    }

    fn take_on<P, O, M, W>(
        &mut self,
        run: &mut Run<'_, Sensor, f64, P, O, M, W>,
        partitions: &[i32],
    ) -> Result<()>
    where
        P: Splitter<Sensor, f64, Key: DeserializeOwned>,
        O: Operator<Sensor, f64, P::Key, State: DeserializeOwned>,
    {
        let (operator, mut models) = (run.operator, 0);
        let restored = self.store.load(partitions).and_then(|shelves| {
            for (number, shelf) in shelves {
                let (mut partition, contents) = self.open(number, &shelf)?;
                if let Some(contents) = contents {
                    let rest = partition.restore(&contents)?;
                    models += snapshot::restore_models(&mut run.pause()?, operator, rest)?;
                }
                self.check_offset(number, &mut partition)?;
                self.owned.insert(number, partition);
            }
            Ok(())
        });
        // The group waits for an answer, even from an instance that is about to fail.
        let start = |&number| (number, self.owned.get(&number).and_then(|it| it.next));
        restored.and(self.member.assign(partitions.iter().map(start)))?;
        if !partitions.is_empty() {
            self.tell(&format!("took on partitions {partitions:?}, with {models} models"));
        }
        Ok(())
    }

    fn give_up<P, O, M, U, W>(
        &mut self,
        run: &mut Run<'_, Sensor, f64, P, O, M, W>,
        partitions: &[i32],
    ) -> Result<()>
    where
        P: Splitter<Sensor, f64, Key: Serialize>,
        O: Operator<Sensor, f64, P::Key, State: Serialize>,
        W: Sink<U>,
    {
        // If they are lost, their new owner has begun without waiting.
        let lost = self.member.has_lost();
        let saved = if lost { Ok(()) } else { self.save(run, partitions, true) };
        saved.and(self.member.unassign(partitions))?;
        run.pause()?.retain(|entry| !partitions.contains(&(entry.part as i32)));
        self.owned.retain(|number, _| !partitions.contains(number));
        if !partitions.is_empty() {
            self.tell(&format!(
                "{} partitions {partitions:?}",
                if lost { "lost" } else { "handed over" }
            ));
        }
        Ok(())
    }

    /// A partition that has read nothing, and the contents of its best sound snapshot.
    fn open(&self, number: i32, shelf: &Shelf) -> Result<(Partition, Option<Vec<u8>>)> {
        let KafkaGroup { context, header, link, lateness, max_held, .. } = &self.group;
        let mut partition =
            Partition::new(MessageDecoder::new(context.clone(), header.clone()), |feed| {
                let link = link.clone();
                let order = InOrder::new(feed).max_lateness(*lateness).max_held(*max_held);
                order.on_warning(move |line| link.warn(line))
            });
        partition.stored = shelf.versions();
        for (version, bytes) in shelf.whole() {
            match envelope::open(&bytes) {
                Ok(contents) => {
                    partition.saved = Some(version);
                    return Ok((partition, Some(contents.to_vec())));
                }
                Err(Unusable::Newer(cause)) => return Err(self.store.unfit(cause)),
                Err(Unusable::Damaged(cause)) => {
                    link.warn(&format!("a snapshot of partition {number} is damaged ({cause}), so it is read from further back"));
                }
            }
        }
        Ok((partition, None))
    }

    /// Refuses to go on from an offset that the partition no longer has, unless the user allows it.
    fn check_offset(&self, number: i32, partition: &mut Partition) -> Result<()> {
        let Some((next, (first, end))) =
            partition.next.and_then(|next| Some((next, self.member.bounds(number)?)))
        else {
            return Ok(());
        };
        if next > end {
            return Err(self.store.unfit(format!(
                "partition {number} was read up to offset {next}, but now ends at {end}; \
                 if the topic was made anew, name a new group"
            )));
        }
        if next < first {
            let gap = format!(
                "offsets {next} to {} of partition {number} have expired unread",
                first - 1
            );
            if self.group.cluster.setting("auto.offset.reset").is_none_or(|it| it == "error") {
                return Err(Error::input(format!("{gap}; {SKIP}")));
            }
            self.group.link.warn(&gap);
            partition.next = Some(first);
        }
        Ok(())
    }

    fn tell(&self, message: &str) {
        self.group.link.tell(NoticeKind::Understood, message);
    }
}
