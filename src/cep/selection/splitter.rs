//! The splitter, as a source that turns readings into messages for the workers.

use std::time::{Duration, Instant};

use super::{
    SelectionSummary, Selections, Split,
    open::{Entry, Open, Outbox},
    worker::Message,
};
use crate::{
    cep::windowing::next_multiple,
    error::{Result, guard},
    event::{Patience, Reading, Streak, Timestamp},
    model::Window,
    runtime::{Batch, Flow, Source},
};

/// A source of readings, and the splitter behind it.
pub(super) struct Splitting<'a, S, V, I> {
    source: I,
    input: Option<Batch<S, V>>,
    splitter: Splitter<'a, S, V>,
}

impl<'a, S, V, I> Splitting<'a, S, V, I> {
    pub(super) fn new(source: I, plan: Selections<'a, S, V>) -> Self {
        let splitter = Splitter {
            open: Open::new(plan.threads, plan.batch),
            plan,
            now: Timestamp::MIN,
            lag: Streak::default(),
            next_start: Timestamp::MIN,
            closed: Vec::new(),
        };
        Self { source, input: None, splitter }
    }

    pub(super) fn summary(self) -> SelectionSummary {
        self.splitter.open.summary
    }
}

impl<S: Clone, V: Clone, I: Source<S, V>> Source<usize, Message<S, V>> for Splitting<'_, S, V, I> {
    fn fill(&mut self, out: &mut Outbox<S, V>) -> Result<Flow> {
        let splitter = &mut self.splitter;
        let input =
            self.input.get_or_insert_with(|| Batch::new(out.room() / splitter.plan.threads));
        let flow = self.source.fill(input);
        guard("splitter", || {
            input.drain().for_each(|reading| splitter.split_and_report(&reading, out));
            splitter.pass(splitter.now.saturating_add(std::mem::take(&mut input.quiet)), out);
            if matches!(flow, Ok(Flow::End)) {
                splitter.close_oldest(false, |_| true, out);
            }
            flow
        })
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }
}

struct Splitter<'a, S, V> {
    plan: Selections<'a, S, V>,
    open: Open,
    /// The latest time. A late reading counts as coming now.
    now: Timestamp,
    lag: Streak,
    /// Of the next window, if they slide by time.
    next_start: Timestamp,
    /// The selections that the reading at hand closes.
    closed: Vec<u64>,
}

impl<S: Clone, V: Clone> Splitter<'_, S, V> {
    fn split_and_report(&mut self, reading: &Reading<S, V>, out: &mut Outbox<S, V>) {
        let (before, selections) = (self.open.count, self.open.summary.selections);
        let began = self.plan.observer.is_some().then(Instant::now);
        self.split(reading, out);
        if let Some((observer, began)) = self.plan.observer.as_mut().zip(began) {
            observer(Split {
                latency: began.elapsed(),
                time: self.now,
                open: (before, self.open.count),
                opened: self.open.summary.selections - selections,
                ended: &self.open.ended,
                oldest: self.open.oldest().map(|oldest| oldest.start),
            });
        }
        self.open.ended.clear();
    }

    fn split(&mut self, reading: &Reading<S, V>, out: &mut Outbox<S, V>) {
        self.follow(reading.clock(), out);

        // Asked first, so that a reading never closes the selection that it opens.
        self.plan.rule.forget_before(self.open.oldest_number());
        self.plan.rule.closes(reading, &mut self.closed);
        match self.plan.slide {
            Some(slide) => self.open_windows(slide),
            None if self.plan.rule.opens(reading, self.open.summary.selections) => {
                self.open.open(self.now);
            }
            None => {}
        }
        self.open.send(reading, out);
        self.closed.drain(..).for_each(|number| self.open.close(number, true, out));

        let sent = self.open.summary.readings;
        let holds = |count: usize| move |oldest: Entry| sent - oldest.position >= count as u64;
        if let Some(Window::Count(size)) = self.plan.size {
            self.close_oldest(true, holds(size), out);
        }
        self.cut_oldest(holds(self.plan.max_length), out);
        while self.open.count > self.plan.max_open {
            self.open.close(self.open.oldest_number(), false, out);
            self.open.summary.cut += 1;
        }
    }

    fn open_windows(&mut self, slide: Window) {
        match slide {
            Window::Count(slide) => {
                if self.open.summary.readings.is_multiple_of(slide as u64) {
                    self.open.open(self.now);
                }
            }
            Window::Time(_) if self.now < self.next_start => {}
            Window::Time(slide) => {
                // After a gap, every window that reaches to now, but none that would be empty.
                let reach = self.plan.size.and_then(length).unwrap_or(slide);
                let earliest = next_multiple(self.now.saturating_sub(reach), slide);
                self.next_start = self.next_start.max(earliest);
                while self.next_start <= self.now.min(LAST_START) {
                    self.open.open(self.next_start);
                    self.next_start = self.next_start.saturating_add(slide);
                }
            }
        }
    }

    /// Moves to a reading's time. Ages mean nothing on a clock that was set back.
    fn follow(&mut self, time: Timestamp, out: &mut Outbox<S, V>) {
        let behind = self.now.since(time);
        let Selections { size, slide, max_age, .. } = self.plan;
        let span = || size.and_then(length).or(slide.and_then(length)).or(max_age);
        let far_behind = !behind.is_zero() && span().is_none_or(|span| behind >= span);
        if self.lag.sets_back(time, far_behind, Patience::USUAL) {
            if span().is_some() {
                self.cut_oldest(|_| true, out);
            }
            (self.now, self.next_start) = (time, Timestamp::MIN);
        }
        self.pass(time.max(self.now), out);
    }

    /// Ends the selections whose time is up.
    fn pass(&mut self, now: Timestamp, out: &mut Outbox<S, V>) {
        self.now = now;
        let aged = |age: Duration| move |oldest: Entry| now.since(oldest.start) >= age;
        let (size, max_age) = (self.plan.size.and_then(length), self.plan.max_age);
        match (size, max_age) {
            (Some(size), _) if max_age.is_none_or(|max_age| size <= max_age) => {
                self.close_oldest(true, aged(size), out);
            }
            (_, Some(max_age)) => self.cut_oldest(aged(max_age), out),
            _ => {}
        }
    }

    /// Counts and times run out in opening order, so only the oldest need be looked at.
    fn close_oldest(
        &mut self,
        complete: bool,
        due: impl Fn(Entry) -> bool,
        out: &mut Outbox<S, V>,
    ) {
        while self.open.oldest().is_some_and(&due) {
            self.open.close(self.open.oldest_number(), complete, out);
        }
    }

    fn cut_oldest(&mut self, due: impl Fn(Entry) -> bool, out: &mut Outbox<S, V>) {
        let before = self.open.count;
        self.close_oldest(false, due, out);
        self.open.summary.cut += (before - self.open.count) as u64;
    }
}

/// Starts saturate at the last instant, so none may open there.
const LAST_START: Timestamp = Timestamp::from_nanos(i64::MAX - 1);

pub(super) fn length(window: Window) -> Option<Duration> {
    match window {
        Window::Count(_) => None,
        Window::Time(length) => Some(length),
    }
}
