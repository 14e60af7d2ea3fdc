//! Takes the stream row by row past its machines' clocks, and through the reordering.

use std::mem;

use super::{
    OrderReport,
    clock::{Hint, LEAP, MachineClock, Reset, Timing, distance},
    context::OrderContext,
    lookahead::{Horizon, Lookahead},
    machines::Machines,
    reorder::ReorderBuffer,
};
use crate::{
    error::Result,
    event::{Reading, Timestamp},
    runtime::Outline,
};

/// Jumps past this many are only counted.
const JUMP_WARNINGS: u64 = 10;

#[derive(Debug, Default)]
pub(super) struct EventTimeTracker {
    pub(super) machines: Machines,
    pub(super) lookahead: Lookahead,
    /// A row that cannot be judged until more has been read, and the readings after it.
    pub(super) waiting: Vec<Reading>,
    pub(super) reorder: ReorderBuffer,
    /// Where the clock of the last row's machine stood.
    pub(super) last_in: Option<Timestamp>,
    /// The time of the last reading that went on, wild ones aside.
    pub(super) last_out: Option<Timestamp>,
}

impl EventTimeTracker {
    /// Replaces `readings` by what may go on. With no lateness, that happens in place, and their
    /// `outline` stays.
    pub(super) fn pass(
        &mut self,
        readings: &mut Vec<Reading>,
        outline: &mut Outline,
        horizon: Horizon,
        cx: &mut OrderContext,
    ) -> Result<()> {
        if !self.waiting.is_empty() {
            self.waiting.append(readings);
            *readings = mem::take(&mut self.waiting);
            outline.clear();
        }
        let mut lengths = outline.rows().iter().map(|row| row.range().len());
        let (mut at, mut reordered, mut outcome) = (0, Vec::new(), Ok(()));
        while at < readings.len() && outcome.is_ok() {
            let ahead = &mut readings[at..];
            let slot = self.machines.find(ahead[0].sensor());
            let Some(hint) = self.hint(ahead, slot, horizon, cx) else {
                self.waiting = readings.split_off(at);
                break;
            };
            let length = (lengths.next())
                .unwrap_or_else(|| ahead.iter().take_while(|it| ahead[0].is_beside(it)).count());
            outcome = self.take_row(&mut ahead[..length], slot, hint, &mut reordered, cx);
            self.lookahead.passed(length);
            at += length;
        }
        if !self.waiting.is_empty() || !cx.lateness().is_zero() {
            outline.clear();
        }
        if !cx.lateness().is_zero() {
            self.check_order(&reordered, &mut cx.report);
            *readings = reordered;
        }
        outcome
    }

    /// Adds all that is held for the lateness to `out`.
    pub(super) fn release(&mut self, out: &mut Vec<Reading>, report: &mut OrderReport) {
        let start = out.len();
        self.reorder.release_all(out);
        self.check_order(&out[start..], report);
    }

    /// Adds the rows of jumps that are still pending to `report`, as late or wild.
    pub(super) fn count_pending(&self, report: &mut OrderReport) {
        self.machines.clocks().for_each(|clock| clock.count_pending(report));
    }

    fn hint(
        &mut self,
        ahead: &[Reading],
        slot: Option<usize>,
        horizon: Horizon,
        cx: &OrderContext,
    ) -> Option<Hint> {
        let (time, clock) = (ahead[0].time(), slot.map(|slot| self.machines.clock(slot)));
        let surprising = || match clock {
            Some(clock) => clock.is_surprised_by(time, cx.lateness()),
            None => self.last_in.is_none_or(|last| distance(last, time) > LEAP),
        };
        if horizon == Horizon::Live || !surprising() {
            return Some(Hint::Unknown);
        }
        self.lookahead.hint(ahead, horizon, clock, cx.lateness())
    }

    fn take_row(
        &mut self,
        row: &mut [Reading],
        slot: Option<usize>,
        hint: Hint,
        reordered: &mut Vec<Reading>,
        cx: &mut OrderContext,
    ) -> Result<()> {
        let (time, lateness) = (row[0].time(), cx.lateness());
        let slot = slot.unwrap_or_else(|| self.add_machine(&row[0], hint, reordered, cx));
        let clock = self.machines.hear(slot, time);
        let (timing, reset) = clock.judge(row, hint, cx);
        let now = clock.now();
        self.last_in = Some(now);
        if timing == Timing::Wild {
            row.iter_mut().for_each(|reading| reading.set_clock(now));
        }
        if let Some(reset) = reset {
            self.apply_reset(slot, row[0].sensor().machine(), reset, reordered, cx);
        }
        if lateness.is_zero() {
            self.check_order(&row[..1], &mut cx.report);
            return Ok(());
        }
        let missed = timing == Timing::OnTime && self.reorder.has_passed(slot, time);
        if missed {
            cx.report.count_late(row.len() as u64, now.since(time));
        }
        // Placing a late or wild row at `now` puts it after all earlier rows of its machine.
        let place = if timing == Timing::OnTime && !missed { time } else { now };
        self.reorder.push(slot, (place, row), now, lateness, reordered);
        cx.check_held(self.reorder.held())
    }

    fn add_machine(
        &mut self,
        first: &Reading,
        hint: Hint,
        reordered: &mut Vec<Reading>,
        cx: &mut OrderContext,
    ) -> usize {
        let now = if let Hint::Wild(next) = hint { next } else { first.time() };
        let (slot, forgotten) =
            self.machines.add(first.sensor(), MachineClock::new(first.sensor().clone(), now));
        if let Some(clock) = forgotten {
            clock.count_pending(&mut cx.report);
            self.reorder.reset(slot, reordered);
        }
        slot
    }

    fn apply_reset(
        &mut self,
        slot: usize,
        machine: &str,
        reset: Reset,
        reordered: &mut Vec<Reading>,
        cx: &mut OrderContext,
    ) {
        let start = reordered.len();
        // After a jump forward, what is held is simply due.
        if !matches!(reset, Reset::Jump(from, to) if to > from) {
            self.reorder.reset(slot, reordered);
        }
        match reset {
            Reset::NextSeries => {}
            Reset::WasWild(wild) => {
                let now = self.machines.clock(slot).now();
                let held = reordered[start..].iter_mut().filter(|reading| reading.clock() == wild);
                held.for_each(|reading| reading.set_clock(now));
                self.last_out.take_if(|last| *last == wild);
            }
            Reset::Jump(from, to) => {
                cx.report.jumps += 1;
                if cx.report.jumps <= JUMP_WARNINGS {
                    (cx.warn)(&format!(
                        "the clock of machine {machine:?} jumped from {from} to {to}; \
                         going on from there"
                    ));
                }
            }
        }
    }

    fn check_order(&mut self, going: &[Reading], report: &mut OrderReport) {
        for reading in going.iter().filter(|reading| reading.clock() == reading.time()) {
            report.out_of_order |= self.last_out.replace(reading.time()) > Some(reading.time());
        }
    }
}
