//! Sorts what must be read to its end first: a file saved newest first, or everything.

use std::mem;

use foldhash::{HashMap, HashSet};

use super::{context::OrderContext, lookahead::LOOKAHEAD, rows::append};
use crate::{
    event::{Reading, Sensor, Timestamp},
    runtime::{Batch, Origin},
};

#[derive(Debug, Default)]
pub(super) struct Sorter {
    pub(super) input: Option<CurrentInput>,
    /// What is held of the input at hand, as it came.
    pub(super) current: Vec<Reading>,
    /// What is held of earlier inputs, each turned oldest first.
    pub(super) earlier: Vec<Reading>,
}

#[derive(Debug)]
pub(super) struct CurrentInput {
    pub(super) origin: Origin,
    pub(super) direction: Direction,
}

#[derive(Debug)]
pub(super) enum Direction {
    Unknown(DirectionProbe),
    OldestFirst,
    NewestFirst {
        /// Whether this input and the one before are parts of one export.
        continues: bool,
    },
}

impl Sorter {
    /// How many readings it holds in order to sort them, not counting those only read ahead.
    pub(super) fn sorting(&self, cx: &OrderContext) -> usize {
        let probing =
            matches!(self.input, Some(CurrentInput { direction: Direction::Unknown(_), .. }));
        self.earlier.len() + if probing && !cx.sorts_all() { 0 } else { self.current.len() }
    }

    /// Takes from `batch` what must be held, and leaves there what may go on.
    pub(super) fn pass(&mut self, batch: &mut Batch, cx: &mut OrderContext) {
        let (readings, origin) = (&mut batch.readings, batch.origin);
        let mut ready = Vec::new();
        if self.input.as_ref().is_some_and(|input| input.origin.number != origin.number) {
            self.close_input(&mut ready, cx);
        }
        let unknown =
            || CurrentInput { origin, direction: Direction::Unknown(DirectionProbe::default()) };
        let direction = &mut self.input.get_or_insert_with(unknown).direction;
        let verdict = match direction {
            Direction::Unknown(probe) => probe.watch(readings),
            _ => None,
        };
        if cx.sorts_all() || origin.stored && !matches!(direction, Direction::OldestFirst) {
            self.current.append(readings);
            batch.outline.clear();
        }
        if let Some(newest_first) = verdict {
            self.decide(newest_first, &mut ready, cx);
        }
        if !ready.is_empty() {
            ready.append(readings);
            *readings = ready;
            batch.outline.clear();
        }
    }

    /// Adds all that it holds to `ready`.
    pub(super) fn finish(&mut self, ready: &mut Vec<Reading>, cx: &mut OrderContext) {
        self.close_input(ready, cx);
        self.release_earlier(ready);
    }

    fn decide(&mut self, newest_first: bool, ready: &mut Vec<Reading>, cx: &mut OrderContext) {
        let continues = newest_first && self.continues_earlier();
        if !continues && !cx.sorts_all() {
            self.release_earlier(ready);
        }
        let Some(input) = &mut self.input else { return };
        input.direction = Direction::OldestFirst;
        if !newest_first {
            if !cx.sorts_all() {
                append(ready, &mut self.current);
            }
        } else if input.origin.stored || cx.sorts_all() {
            input.direction = Direction::NewestFirst { continues };
            cx.report.newest_first += 1;
        } else {
            (cx.warn)(
                "the input comes newest first, and so is learned backwards; \
                 give it as a file, or sort it with --max-lateness all",
            );
        }
    }

    fn continues_earlier(&self) -> bool {
        let (Some(next), Some(oldest)) = (self.current.first(), self.earlier.first()) else {
            return false;
        };
        next.time() <= oldest.time() && self.earlier.iter().any(|it| it.sensor() == next.sensor())
    }

    fn close_input(&mut self, ready: &mut Vec<Reading>, cx: &mut OrderContext) {
        if let Some(CurrentInput { direction: Direction::Unknown(probe), .. }) = &self.input {
            self.decide(probe.is_newest_first(), ready, cx);
        }
        if let Some(CurrentInput { origin, direction: Direction::NewestFirst { continues } }) =
            self.input
        {
            // The sort keeps the order of equal times, so the rows must first be reversed.
            if !origin.long {
                reverse_each_row(&mut self.current);
            }
            self.current.reverse();
            if continues {
                mem::swap(&mut self.earlier, &mut self.current);
            }
        }
        self.input = None;
        append(&mut self.earlier, &mut self.current);
    }

    fn release_earlier(&mut self, ready: &mut Vec<Reading>) {
        self.earlier.sort_by_key(Reading::time);
        append(ready, &mut self.earlier);
    }
}

/// Reverses each wide row. A row ends where the machine or time changes, or a sensor repeats.
fn reverse_each_row(readings: &mut [Reading]) {
    let mut seen = HashSet::default();
    for rows in readings.chunk_by_mut(Reading::is_beside) {
        let mut start = 0;
        seen.clear();
        for at in 0..rows.len() {
            if seen.contains(rows[at].sensor()) {
                rows[start..at].reverse();
                seen.clear();
                start = at;
            }
            seen.insert(rows[at].sensor().clone());
        }
        rows[start..].reverse();
    }
}

/// Counts the steps up and down in time over an input's first rows.
///
/// Steps are taken within a sensor, since sensors and machines may come in any order.
#[derive(Debug, Default)]
pub(super) struct DirectionProbe {
    pub(super) previous: Option<Reading>,
    /// The last time, and the number of steps, of each sensor that began a row.
    pub(super) sensors: HashMap<Sensor, (Timestamp, u32)>,
    pub(super) ups: u32,
    pub(super) downs: u32,
    pub(super) readings: usize,
}

impl DirectionProbe {
    const STEPS: u32 = 12;

    /// Whether the input is newest first, once that is clear.
    fn watch(&mut self, readings: &[Reading]) -> Option<bool> {
        readings.iter().any(|reading| self.is_settled_by(reading)).then(|| self.is_newest_first())
    }

    fn is_settled_by(&mut self, reading: &Reading) -> bool {
        self.readings += 1;
        if self.previous.as_ref().is_some_and(|row| row.is_beside(reading)) {
            return self.readings >= LOOKAHEAD;
        }
        self.previous = Some(reading.clone());
        let time = reading.time();
        let (last, steps) = self.sensors.entry(reading.sensor().clone()).or_insert((time, 0));
        self.ups += u32::from(time > *last);
        self.downs += u32::from(time < *last);
        (*last, *steps) = (time, *steps + u32::from(time != *last));
        *steps >= Self::STEPS || self.ups >= Self::STEPS + self.downs || self.readings >= LOOKAHEAD
    }

    fn is_newest_first(&self) -> bool {
        self.downs > 3 * self.ups
    }
}
