//! The stored form of [`InOrder`](super::InOrder).
//!
//! Format 1 is the stages and then the inner source's state. Version 2 has a tag before these, and
//! the attributes of held readings after them, which format 1 packed into their sensors' names.

use std::{
    collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque},
    mem,
    time::Duration,
};

use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{
    clock::{MachineClock, PendingJump, Timing},
    lookahead::Lookahead,
    machines::{Machine, Machines},
    reorder::{ClockMark, Held, MachineQueue, ReorderBuffer},
    sorter::{CurrentInput, Direction, DirectionProbe, Sorter},
    stages::Stages,
    tracker::EventTimeTracker,
};
use crate::{
    codec::{self, Found, Tag, forms},
    error::{Error, ErrorKind, Result},
    event::{Attributes, Reading, Sensor, Streak, Timestamp},
    runtime::Origin,
};

const TAG: Tag = Tag { name: "order", version: 2 };

/// The status, rule and score of held readings, by the numbers that [`each_held`] gives them.
type StoredAttributes = BTreeMap<u64, (String, String, Option<f64>)>;

pub(super) fn encode(stages: &mut Stages, inner: &[u8]) -> Result<Vec<u8>> {
    let mut attributes = StoredAttributes::new();
    each_held(stages, |number, reading| {
        if let Some(Attributes { status, rule, score }) = reading.attributes().cloned() {
            attributes.insert(number, (status, rule, score));
        }
    });
    TAG.encode(&(stages, inner, attributes))
}

/// The stages and the inner source's state, or `None` if `saved` is a bare source's.
pub(super) fn decode(saved: &[u8]) -> Result<Option<(Stages, &[u8])>> {
    let (mut stages, inner, mut attributes): (_, _, StoredAttributes) = match TAG.open(saved)? {
        Found::Own { form, .. } => codec::decode(form)?,
        Found::Other { .. } => return Ok(None),
        Found::Untagged => return Ok(from_format_1(saved)),
    };
    each_held(&mut stages, |number, reading| {
        if let Some((status, rule, score)) = attributes.remove(&number) {
            *reading = reading.clone().with_attributes(Attributes { status, rule, score });
        }
    });
    Ok(Some((stages, inner)))
}

/// What the innermost source saved, for a source that runs without `InOrder` around it.
pub(in crate::connector) fn inner_state(mut saved: &[u8]) -> Result<&[u8]> {
    while let Some((mut stages, inner)) = decode(saved)? {
        let mut held = 0;
        each_held(&mut stages, |_, _| held += 1);
        if held > 0 {
            let cause = format!(
                "the state holds readings that wait to be put in time order ({held}), and this \
                 source would lose them; wrap it in InOrder"
            );
            return Err(Error::new(ErrorKind::State, cause));
        }
        saved = inner;
    }
    Ok(saved)
}

/// Visits the readings that have not gone on yet, with numbers that storing them does not change.
fn each_held(stages: &mut Stages, mut visit: impl FnMut(u64, &mut Reading)) {
    let Stages { sorter, tracker, ready, .. } = stages;
    // A heap's order is not stored, so its readings go by their numbers of arrival.
    for queue in &mut tracker.reorder.queues {
        let mut heap = mem::take(&mut queue.readings).into_vec();
        heap.iter_mut().for_each(|held| visit(held.place.1, &mut held.reading));
        queue.readings = heap.into();
    }
    let lists = [&mut sorter.current, &mut sorter.earlier, &mut tracker.waiting];
    for (at, reading) in (0..).zip(lists.into_iter().flatten().chain(ready)) {
        visit(tracker.reorder.arrivals.wrapping_add(at), reading);
    }
}

/// Nothing marks the stages in format 1, so what does not decode is another source's.
fn from_format_1(saved: &[u8]) -> Option<(Stages, &[u8])> {
    let (mut stages, inner): (Stages, _) = codec::decode(saved).ok()?;
    let unpack_reading = |reading: &mut Reading| {
        let Some((sensor, attributes)) = unpack(reading.sensor()) else { return };
        let clock = reading.clock();
        *reading =
            Reading::new(sensor, reading.time(), reading.value()).with_attributes(attributes);
        reading.set_clock(clock);
    };
    let plain = |sensor: &Sensor| unpack(sensor).map_or_else(|| sensor.clone(), |it| it.0);
    each_held(&mut stages, |_, reading| unpack_reading(reading));
    for Machine { sensor, clock, .. } in &mut stages.tracker.machines.slots {
        (*sensor, clock.series.0) = (plain(sensor), plain(&clock.series.0));
    }
    if let Some(CurrentInput { direction: Direction::Unknown(probe), .. }) =
        &mut stages.sorter.input
    {
        if let Some(previous) = &mut probe.previous {
            unpack_reading(previous);
        }
        // Several packed names may be one sensor. Keeping the latest ignores the hash order.
        for (sensor, seen) in mem::take(&mut probe.sensors) {
            let latest = probe.sensors.entry(plain(&sensor)).or_insert(seen);
            *latest = seen.max(*latest);
        }
    }
    Some((stages, inner))
}

/// Takes apart a name of format 1 that is `\0STATUS\0RULE\0SCORE\0SENSOR`.
fn unpack(packed: &Sensor) -> Option<(Sensor, Attributes)> {
    let mut parts = packed.name().strip_prefix('\0')?.splitn(4, '\0');
    let (status, rule, score) = (parts.next()?.into(), parts.next()?.into(), parts.next()?);
    let sensor = Sensor::new(packed.machine(), parts.next()?);
    Some((sensor, Attributes { status, rule, score: score.parse().ok() }))
}

forms! {
    struct Stages {
        sorter: Sorter, tracker: EventTimeTracker, ready: VecDeque<Reading>, reads_ahead: bool,
    }
    struct Sorter { input: Option<CurrentInput>, current: Vec<Reading>, earlier: Vec<Reading> }
    struct CurrentInput { origin: Origin, direction: Direction }
    struct Origin { number: usize, stored: bool, long: bool }
    enum Direction { Unknown(DirectionProbe), OldestFirst, NewestFirst { continues: bool } }
    struct DirectionProbe {
        previous: Option<Reading>,
        #[serde(serialize_with = "sorted")] sensors: HashMap<Sensor, (Timestamp, u32)>,
        ups: u32, downs: u32, readings: usize,
    }
    struct EventTimeTracker {
        machines: Machines, lookahead: Lookahead, waiting: Vec<Reading>, reorder: ReorderBuffer,
        last_in: Option<Timestamp>, last_out: Option<Timestamp>,
    }
    struct Machines {
        slots: Vec<Machine>, hand: usize,
        #[serde(skip)] by_name: HashMap<Box<str>, usize>, #[serde(skip)] last_found: usize,
    }
    struct Machine { sensor: Sensor, active: bool, clock: MachineClock }
    struct MachineClock {
        now: Timestamp, readings_now: u64, earliest: Timestamp, interval: Duration,
        last: Option<(Timestamp, Timing)>, before_leap: Option<(Timestamp, Duration)>,
        pending: Option<PendingJump>, series: (Sensor, u32), rows: u32,
    }
    enum Timing { OnTime, Late, Wild }
    struct PendingJump {
        timing: Timing, first: Timestamp, #[serde(with = "StoredStreak")] streak: Streak,
        readings: u64,
    }
    struct Lookahead { spent: usize }
    struct ReorderBuffer {
        queues: Vec<MachineQueue>, holding: BTreeSet<usize>,
        heads: BTreeSet<((Timestamp, u64), usize)>, shared: ClockMark,
        elapsed: Duration, next_sweep: Duration, arrivals: u64, held: usize,
    }
    struct MachineQueue {
        readings: BinaryHeap<Held>, clock: ClockMark, is_shared: bool, released: Option<Timestamp>,
    }
    struct ClockMark { now: Option<Timestamp>, heard: Duration }
    struct Held { place: (Timestamp, u64), reading: Reading }
}

/// So that the same state gives the same bytes, by which a store knows that it has not changed.
fn sorted<S: Serializer>(map: &HashMap<Sensor, impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
    BTreeMap::from_iter(map).serialize(to)
}

/// Unlike a [`Streak`]'s own form, this one keeps all 32 bits of the length.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Streak")]
struct StoredStreak {
    latest: Timestamp,
    length: u32,
}
