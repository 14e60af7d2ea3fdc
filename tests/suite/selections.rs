//! Selections on any threads and schedule, against a sequential search.

use std::{ops::Range, time::Duration};

use fastrand::Rng;
use streamlearner::{
    Batch, ErrorKind, Flow, Reading, Result, Source, Timestamp,
    cep::{SelectionSummary, Selections},
    source,
};

/// In place of a sensor it has its position.
type Event = Reading<usize, u8>;
type Plan = Selections<'static, usize, u8>;
/// A selection's positions, and whether it is complete.
type Found = (Range<usize>, bool);

fn seconds(length: i64) -> Duration {
    Duration::from_secs(length as u64)
}

fn events(timed: impl IntoIterator<Item = (i64, u8)>) -> Vec<Event> {
    let event = |(position, (at, value))| Event::new(position, Timestamp::from_secs(at), value);
    timed.into_iter().enumerate().map(event).collect()
}

fn stream(rng: &mut Rng) -> Vec<Event> {
    let mut now = -20;
    events((0..200).map(|_| {
        now += [0, 0, 1, 1, 2, 17][rng.usize(..6)];
        (now, rng.u8(..12))
    }))
}

/// Hands over a few readings at a time.
struct Trickle<'a>(std::slice::Chunks<'a, Event>);

impl Source<usize, u8> for Trickle<'_> {
    fn fill(&mut self, batch: &mut Batch<usize, u8>) -> Result<Flow> {
        let chunk = self.0.next();
        batch.extend(chunk.into_iter().flatten().cloned());
        Ok(chunk.map_or(Flow::End, |_| Flow::More))
    }
}

fn run(plan: Plan, events: &[Event], chunk: usize) -> (Vec<Found>, SelectionSummary) {
    let mut found = Vec::new();
    let summary = plan.run(Trickle(events.chunks(chunk)), &mut found, |selection| {
        let first = *selection.readings()[0].sensor();
        let positions = first..first + selection.readings().len();
        assert_eq!(selection.readings(), &events[positions.clone()]);
        Some((positions, selection.is_complete()))
    });
    (found, summary.unwrap())
}

/// `n` is a seeded number from 1 to 20, for sizes.
fn assert_like(plan: impl Fn(i64) -> Plan, plain: impl Fn(i64, &[Event]) -> Vec<Found>) {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let (events, n) = (stream(rng), rng.i64(1..=20));
        let plan = plan(n).threads(rng.usize(1..5)).batches_of([1, 3, 50][rng.usize(..3)]);
        assert_eq!(run(plan, &events, rng.usize(1..90)).0, plain(n, &events), "seed {seed}");
    }
}

/// From `first` up to the first position that `is_past` the end.
fn until(events: &[Event], first: usize, is_past: impl Fn(usize) -> bool) -> Found {
    let end = (first + 1..=events.len()).find(|&end| is_past(end));
    (first..end.unwrap_or(events.len()), end.is_some())
}

fn until_time(events: &[Event], first: usize, end: Timestamp) -> Found {
    until(events, first, |next| events.get(next).is_some_and(|next| next.time() >= end))
}

fn opens(event: &Event) -> bool {
    event.value() < 6
}

fn firsts(events: &[Event]) -> impl Iterator<Item = usize> {
    (0..events.len()).filter(|&position| opens(&events[position]))
}

/// Some events close the selections of others, and some those of their like.
fn closes(first: &Event, later: &Event) -> bool {
    later.value() / 2 == first.value()
}

fn between() -> Plan {
    Plan::between(opens, closes)
}

fn by_key() -> Plan {
    Plan::by_key(|first| opens(first).then(|| first.value()), |later| Some(later.value() / 2))
}

fn plain_between(events: &[Event]) -> Vec<Found> {
    let closed =
        |first: usize, end: usize| end - 1 > first && closes(&events[first], &events[end - 1]);
    firsts(events).map(|first| until(events, first, |end| closed(first, end))).collect()
}

#[test]
fn closing_by_predicate_or_key() {
    for plan in [between, by_key] {
        assert_like(|_| plan(), |_, events| plain_between(events));
    }
}

#[test]
fn closing_by_count_or_time() {
    assert_like(
        |n| Plan::lasting(opens, n as usize),
        |n, all| firsts(all).map(|i| until(all, i, |end| end - i == n as usize)).collect(),
    );
    assert_like(
        |n| Plan::lasting(opens, seconds(n)),
        |n, all| {
            firsts(all)
                .map(|i| until_time(all, i, all[i].time().saturating_add(seconds(n))))
                .collect()
        },
    );
}

#[test]
fn windows_by_count_or_time() {
    assert_like(
        |n| Plan::windows(n as usize, 5),
        |n, all| {
            (0..all.len()).step_by(5).map(|i| until(all, i, |end| end - i == n as usize)).collect()
        },
    );
    assert_like(
        |n| Plan::windows(seconds(n), seconds(5)),
        |n, all| {
            let window = |start| {
                let times = Timestamp::from_secs(start)..Timestamp::from_secs(start + n);
                let first = all.iter().position(|event| times.contains(&event.time()))?;
                Some(until_time(all, first, times.end))
            };
            (-100..4000).step_by(5).filter_map(window).collect()
        },
    );
}

#[test]
fn limits_cut_selections_short() {
    let cut = |(positions, complete): Found, end: usize| {
        (positions.start..positions.end.min(end), complete && positions.end <= end)
    };
    for plan in [between, by_key] {
        assert_like(
            |n| plan().max_length(n as usize).max_age(seconds(25)),
            |n, all| {
                let limit = |found: Found| {
                    let first = found.0.start;
                    let aged =
                        until_time(all, first, all[first].time().saturating_add(seconds(25)));
                    cut(found, aged.0.end.min(first + n as usize))
                };
                plain_between(all).into_iter().map(limit).collect()
            },
        );
    }
}

#[test]
fn selections_that_never_close_are_bounded_and_counted() {
    let plan = Plan::between(|_| true, |_, _| false).max_open(3);
    let plan = plan.on_split(|split| assert!(split.overlap() <= 3));
    let (found, summary) = run(plan, &events([(0, 0); 100]), 7);
    assert_eq!(found, (0..100).map(|i| (i..100.min(i + 4), false)).collect::<Vec<_>>());
    assert_eq!((summary.readings(), summary.selections(), summary.cut()), (100, 100, 97));
}

#[test]
fn batches_need_fewer_copies_than_round_robin() {
    let copies = |batch| {
        let plan = Plan::windows(8, 1).threads(4).batches_of(batch);
        run(plan, &events([(0, 0); 1000]), 64).1.copies()
    };
    // All four workers get all but the first three readings; or two share 7 at each change.
    assert_eq!((copies(1), copies(100)), (4 * 1000 - 6, 1000 + 9 * 7));
}

#[test]
fn windows_take_late_readings_and_follow_a_clock_that_is_set_back() {
    let times = [1000, 995, 1001].into_iter().chain(0..20);
    let (found, summary) =
        run(Plan::windows(seconds(10), seconds(10)), &events(times.map(|at| (at, 0))), 5);
    assert_eq!(found, [(0..10, false), (10..13, true), (13..23, false)]);
    assert_eq!(summary.cut(), 1);
}

#[test]
fn the_ends_of_time_are_no_trouble() {
    let extremes = events([(i64::MIN, 0), (0, 0), (i64::MAX, 0), (i64::MAX, 0)]);
    let (found, _) = run(Plan::windows(seconds(10), seconds(10)), &extremes, 1);
    // The first reading's window would start before the first instant.
    assert_eq!(found, [(1..2, true), (2..4, false)]);
}

#[test]
fn bad_settings_and_panics_are_errors() {
    let fail = |plan: Plan| {
        let source = source::iter(events([(0, 0); 9]));
        let outcome = plan.run(source, Vec::<()>::new(), |selection| {
            assert_ne!(selection.number(), 4);
            None
        });
        outcome.unwrap_err()
    };
    for plan in [
        Plan::windows(0, 1),
        Plan::windows(1, seconds(0)),
        Plan::windows(seconds(1_000_000), seconds(1)),
        between().threads(0),
        between().batches_of(0),
        between().max_open(0),
        between().max_length(0),
        between().max_age(Duration::ZERO),
    ] {
        assert_eq!(fail(plan).kind(), ErrorKind::Parameter);
    }
    let error = fail(Plan::windows(2, 1).threads(2)).to_string();
    assert!(error.starts_with("selection 4: the function panicked"), "{error}");
    let error = fail(Plan::between(|_| panic!("oh"), closes)).to_string();
    assert_eq!(error, "the splitter panicked: oh");
}
