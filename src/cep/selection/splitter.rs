//! The stage that opens and closes selections, and sends each reading to their workers.

use std::time::{Duration, Instant};

use super::{
    Selection, SelectionSummary, Selections, Split, length,
    open::{OpenSelection, OpenSelections, Outbox},
    worker::{Reorder, Worker, WorkerMessage},
};
use crate::{
    error::Result,
    event::{Patience, Reading, Streak, Timestamp},
    model::Window,
    runtime::{FanOut, Flow, Pipeline, Sink, Source},
};

impl<'a, S: Clone + Send + Sync + 'a, V: Clone + Send + Sync + 'a> Selections<'a, S, V> {
    /// Runs until the source ends. `evaluate` sees every selection once, also those that are
    /// not [complete](Selection::is_complete), and `None` reports nothing.
    ///
    /// # Errors
    ///
    /// If a setting is impossible, or if the source, a closure or the sink fails or panics.
    pub fn run<T: Send>(
        self,
        source: impl Source<S, V>,
        sink: impl Sink<T> + Send,
        evaluate: impl Fn(Selection<'_, S, V>) -> Option<T> + Sync,
    ) -> Result<SelectionSummary> {
        self.check()?;
        let pipeline = Pipeline::builder_for::<usize, WorkerMessage<S, V>>()
            .operator(Worker(evaluate))
            .merger(Reorder::new())
            .threads(self.threads);
        let mut splitter = Splitter {
            open: OpenSelections::new(self.threads, self.batch),
            plan: self,
            now: Timestamp::MIN,
            lag: Streak::default(),
            next_start: Timestamp::MIN,
            closed: Vec::new(),
        };
        pipeline.run(splitter.after(source), sink)?;
        Ok(splitter.open.summary)
    }
}

struct Splitter<'a, S, V> {
    plan: Selections<'a, S, V>,
    open: OpenSelections,
    /// The latest time. A late reading counts as coming now.
    now: Timestamp,
    lag: Streak,
    /// When the next window starts, if windows slide by time.
    next_start: Timestamp,
    /// The selections that the reading at hand closes.
    closed: Vec<u64>,
}

impl<S: Clone, V: Clone> FanOut<S, V> for Splitter<'_, S, V> {
    type Key = usize;
    type Value = WorkerMessage<S, V>;

    fn begin(&mut self) -> Result<usize> {
        Ok(self.plan.threads)
    }

    fn process(&mut self, reading: &Reading<S, V>, out: &mut Outbox<S, V>) {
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

    fn end(&mut self, idle_for: Duration, flow: Flow, out: &mut Outbox<S, V>) -> Result<Flow> {
        self.pass(self.now.saturating_add(idle_for), out);
        if flow == Flow::End {
            self.close_oldest(false, |_| true, out);
        }
        Ok(flow)
    }
}

impl<S: Clone, V: Clone> Splitter<'_, S, V> {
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
        let holds =
            |count: usize| move |oldest: OpenSelection| sent - oldest.position >= count as u64;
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
                let earliest = self.now.saturating_sub(reach).next_multiple(slide);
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
        let aged = |age: Duration| move |oldest: OpenSelection| now.since(oldest.start) >= age;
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
        due: impl Fn(OpenSelection) -> bool,
        out: &mut Outbox<S, V>,
    ) {
        while self.open.oldest().is_some_and(&due) {
            self.open.close(self.open.oldest_number(), complete, out);
        }
    }

    fn cut_oldest(&mut self, due: impl Fn(OpenSelection) -> bool, out: &mut Outbox<S, V>) {
        let before = self.open.count;
        self.close_oldest(false, due, out);
        self.open.summary.cut += (before - self.open.count) as u64;
    }
}

/// Starts saturate at the last instant, so none may open there.
const LAST_START: Timestamp = Timestamp::from_nanos(i64::MAX - 1);
