//! Takes the stream row by row past its machines' clocks, and through the reordering.

use std::mem;

use serde::{Deserialize, Serialize};

use super::{
    OrderReport, Run,
    clock::{Clock, LEAP, Outlook, Reset, Timing, distance},
    lookahead::{Lookahead, Sight},
    machines::Machines,
    reorder::Reorder,
    same_moment,
};
use crate::{
    error::Result,
    event::{Reading, Timestamp},
};

/// Jumps past this many are only counted.
const JUMP_WARNINGS: u64 = 10;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Timekeeper {
    machines: Machines,
    lookahead: Lookahead,
    /// The stream from a row that cannot be judged until more has been read.
    waiting: Vec<Reading>,
    reorder: Reorder,
    /// The clock of the last row that came, and the time of the last sound one that went.
    last_in: Option<Timestamp>,
    last_out: Option<Timestamp>,
}

impl Timekeeper {
    /// Replaces `readings` by what may go on. With no lateness, that happens in place.
    pub(super) fn pass(
        &mut self,
        readings: &mut Vec<Reading>,
        sight: Sight,
        run: &mut Run,
    ) -> Result<()> {
        if !self.waiting.is_empty() {
            self.waiting.append(readings);
            *readings = mem::take(&mut self.waiting);
        }
        let (mut at, mut reordered, mut outcome) = (0, Vec::new(), Ok(()));
        while at < readings.len() && outcome.is_ok() {
            let ahead = &mut readings[at..];
            let slot = self.machines.find(ahead[0].sensor());
            let Some(outlook) = self.outlook(ahead, slot, sight, run) else {
                self.waiting = readings.split_off(at);
                break;
            };
            let length = 1 + ahead[1..].iter().take_while(|it| same_moment(&ahead[0], it)).count();
            outcome = self.row(&mut ahead[..length], slot, outlook, &mut reordered, run);
            self.lookahead.passed(length);
            at += length;
        }
        if !run.lateness().is_zero() {
            self.check_order(&reordered, &mut run.report);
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

    /// Adds the rows that are still in doubt to `report`.
    pub(super) fn count_doubts(&self, report: &mut OrderReport) {
        self.machines.clocks().for_each(|clock| clock.count_doubt(report));
    }

    fn outlook(
        &mut self,
        ahead: &[Reading],
        slot: Option<usize>,
        sight: Sight,
        run: &Run,
    ) -> Option<Outlook> {
        let (time, clock) = (ahead[0].time(), slot.map(|slot| self.machines.clock(slot)));
        let surprising = || match clock {
            Some(clock) => clock.wonders_at(time, run.lateness()),
            None => self.last_in.is_none_or(|last| distance(last, time) > LEAP),
        };
        if sight == Sight::None || !surprising() {
            return Some(Outlook::Unknown);
        }
        self.lookahead.outlook(ahead, sight, clock, run.lateness())
    }

    fn row(
        &mut self,
        row: &mut [Reading],
        slot: Option<usize>,
        outlook: Outlook,
        reordered: &mut Vec<Reading>,
        run: &mut Run,
    ) -> Result<()> {
        let (time, lateness) = (row[0].time(), run.lateness());
        let slot = slot.unwrap_or_else(|| self.add_machine(&row[0], outlook, reordered, run));
        let clock = self.machines.hear(slot, time);
        let (timing, reset) = clock.judge(row, outlook, run);
        let now = clock.now();
        self.last_in = Some(now);
        if timing == Timing::Wild {
            row.iter_mut().for_each(|reading| reading.set_clock(now));
        }
        if let Some(reset) = reset {
            self.reset(slot, row[0].sensor().machine(), reset, reordered, run);
        }
        if lateness.is_zero() {
            self.check_order(&row[..1], &mut run.report);
            return Ok(());
        }
        let missed = timing == Timing::OnTime && self.reorder.has_passed(slot, time);
        if missed {
            run.report.count_late(row.len() as u64, now.since(time));
        }
        // At `now`, it goes after all of its machine that came before it.
        let place = if timing == Timing::OnTime && !missed { time } else { now };
        self.reorder.push(slot, (place, row), now, lateness, reordered);
        run.check_held(self.reorder.held())
    }

    fn add_machine(
        &mut self,
        first: &Reading,
        outlook: Outlook,
        reordered: &mut Vec<Reading>,
        run: &mut Run,
    ) -> usize {
        let now = if let Outlook::Wild(next) = outlook { next } else { first.time() };
        let (slot, forgotten) =
            self.machines.add(first.sensor(), Clock::new(first.sensor().clone(), now));
        if let Some(clock) = forgotten {
            clock.count_doubt(&mut run.report);
            self.reorder.reset(slot, reordered);
        }
        slot
    }

    fn reset(
        &mut self,
        slot: usize,
        machine: &str,
        reset: Reset,
        reordered: &mut Vec<Reading>,
        run: &mut Run,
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
                run.report.jumps += 1;
                if run.report.jumps <= JUMP_WARNINGS {
                    (run.warn)(&format!(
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
