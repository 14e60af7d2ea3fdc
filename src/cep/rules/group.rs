//! What one rule keeps for one group: windows, latest values, and when it last had a result.

use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::rule::{Event, Field, Output, Rule, Series, Term};
use crate::{
    cep::{Aggregate, Aggregator, Totals, Windowing},
    event::{LONGEST_BACKFILL, Timestamp},
    model::Window,
};

/// What became of a result that was due.
pub(super) enum Outcome<'a> {
    /// A result's time, the suffix for the group's name, and its value.
    Result(Timestamp, &'a str, f64),
    NotFinite,
    /// A stream or window that it needs has no value.
    Incomplete,
    TooSoon,
}

pub(super) type OnOutcome<'a> = &'a mut dyn FnMut(Outcome<'_>);

#[derive(Debug)]
pub(super) struct Group {
    pub(super) serial: u64,
    /// The window that counts events, and says when a result is due.
    pub(super) trigger: Aggregator,
    pub(super) windows: Vec<Aggregator>,
    /// The number that the rule took from the latest event.
    pub(super) value: f64,
    /// The latest number of each of the rule's streams.
    pub(super) latest: Vec<Option<f64>>,
    pub(super) emitted_at: Option<Timestamp>,
    /// The time of the group's latest event, unless the input has been cut off since.
    pub(super) last_event: Option<Timestamp>,
    pub(super) silent: bool,
    /// How many events from before the silence have come since it began.
    pub(super) backfilled: u64,
}

/// When a result is due, and how many events the window then has.
type Due = (Timestamp, f64);

fn due(totals: Totals<'_>) -> Option<Due> {
    Some((totals.time(), totals.get(Aggregate::Count)?))
}

impl Group {
    pub(super) fn new(rule: &Rule) -> Self {
        Self {
            serial: rule.serial,
            trigger: rule.trigger.clone(),
            windows: rule.windows.iter().map(|(_, window)| window.clone()).collect(),
            value: f64::NAN,
            latest: vec![None; rule.streams.len()],
            emitted_at: None,
            last_event: None,
            silent: false,
            backfilled: 0,
        }
    }

    /// How many events came late for their window, and how many numbers a window had to drop.
    pub(super) fn losses(&self) -> (u64, u64) {
        let dropped = self.windows.iter().chain([&self.trigger]).map(Aggregator::dropped).max();
        (self.trigger.late(), dropped.unwrap_or(0))
    }

    pub(super) fn process(
        &mut self,
        rule: &Rule,
        time: Timestamp,
        event: &Event<'_>,
        out: OnOutcome<'_>,
    ) {
        if let Output::Silence(length) = rule.output {
            self.check_silence(rule, length, time, out);
            if !self.silent {
                self.last_event = self.last_event.max(Some(time));
            } else if Some(time) < self.last_event && self.backfilled < LONGEST_BACKFILL {
                self.backfilled += 1;
            } else {
                (self.silent, self.backfilled, self.value) = (false, 0, 0.0);
                self.last_event = Some(time);
                self.emit(rule, Some((time, 0.0)), out);
            }
            return;
        }
        let mut ended = None;
        self.trigger.push(time, 0.0, |totals| ended = due(totals));
        // An event that ends a window by time belongs to the next.
        if let Windowing::Tumbling(Window::Time(_)) = rule.windowing {
            self.emit(rule, ended.take(), out);
        }
        self.record(rule, time, event);
        self.emit(rule, ended, out);
    }

    pub(super) fn advance(&mut self, rule: &Rule, now: Timestamp, out: OnOutcome<'_>) {
        if let Output::Silence(length) = rule.output {
            // After the machine's clock was set back, a silence counts from the new time.
            if !self.silent {
                self.last_event = Some(self.last_event.map_or(now, |heard| heard.min(now)));
            }
            self.check_silence(rule, length, now, out);
        } else if rule.deadline().is_some() && self.is_over(now) {
            let mut ended = None;
            self.trigger.advance(now, |totals| ended = due(totals));
            self.emit(rule, ended, out);
        }
    }

    /// Whether the window's time is up. An empty window never is: a silent machine's clock is only
    /// estimated, and moving the window by it could make the machine's next event late.
    fn is_over(&self, now: Timestamp) -> bool {
        due(self.trigger.totals()).is_some_and(|(end, count)| count > 0.0 && now >= end)
    }

    pub(super) fn finish(&mut self, rule: &Rule, out: OnOutcome<'_>) {
        let mut ended = None;
        self.trigger.finish(|totals| ended = due(totals));
        self.emit(rule, ended, out);
    }

    fn check_silence(&mut self, rule: &Rule, length: Duration, now: Timestamp, out: OnOutcome<'_>) {
        if let Some(heard) =
            self.last_event.filter(|&heard| !self.silent && now.since(heard) > length)
        {
            (self.silent, self.value) = (true, 1.0);
            self.emit(rule, Some((heard.saturating_add(length), 0.0)), out);
        }
    }

    fn record(&mut self, rule: &Rule, time: Timestamp, event: &Event<'_>) {
        let number = rule.number.as_ref().map(|formula| formula.value(|field| event.get(field)));
        self.value = number.unwrap_or(event.get(Field::Value));
        for (stream, latest) in rule.streams.iter().zip(&mut self.latest) {
            if stream.passes(event) {
                *latest = Some(self.value);
            }
        }
        let machine = || xxh3_64(event.machine.as_bytes());
        for ((series, _), window) in rule.windows.iter().zip(&mut self.windows) {
            let number = match *series {
                Series::Stream(at) if !rule.streams[at].passes(event) => continue,
                Series::Values | Series::Stream(_) => self.value,
                Series::Sensors => xxh3_64_with_seed(event.sensor.as_bytes(), machine()) as f64,
                Series::Machines => machine() as f64,
            };
            window.push(time, number, |_| {});
        }
    }

    /// Works out the rule's results, if any are `due`.
    fn emit(&mut self, rule: &Rule, due: Option<Due>, out: OnOutcome<'_>) {
        let Some((time, count)) = due else { return };
        self.windows.iter_mut().for_each(|window| window.advance(time, |_| {}));
        let apart = |emitted_at: Timestamp| time.since(emitted_at).max(emitted_at.since(time));
        match self.results(rule, count) {
            Err(outcome) => out(outcome),
            Ok(results) if results.is_empty() => {}
            Ok(_) if self.emitted_at.is_some_and(|emitted_at| apart(emitted_at) < rule.every) => {
                out(Outcome::TooSoon);
            }
            Ok(results) => {
                self.emitted_at = Some(time);
                for (name, value) in results {
                    out(Outcome::Result(time, name, value));
                }
            }
        }
        if let Windowing::Tumbling(_) = rule.windowing {
            self.windows.iter_mut().for_each(|window| window.finish(|_| {}));
        }
    }

    /// The rule's results as things stand; none if its condition does not hold.
    fn results<'a>(&self, rule: &'a Rule, count: f64) -> Result<Vec<(&'a str, f64)>, Outcome<'a>> {
        let mut complete = true;
        let mut get = |term, value| {
            let found = match term {
                Term::Value => Some(value),
                Term::Count => Some(count),
                Term::Latest(at) => self.latest[at],
                Term::Aggregate(at, aggregate) => self.windows[at].totals().get(aggregate),
            };
            complete &= found.is_some();
            found.unwrap_or(f64::NAN)
        };
        let results: Vec<_> = match &rule.output {
            Output::Terms(all) => all.iter().map(|it| (&*it.0, get(it.1, self.value))).collect(),
            Output::Formula(formula) => vec![("", formula.value(|term| get(term, self.value)))],
            Output::Silence(_) => vec![("", self.value)],
        };
        let holds =
            rule.condition.as_ref().map_or(1.0, |it| it.value(|term| get(term, results[0].1)));
        // A rule that only passes events on keeps those with no value, such as a sensor's silence.
        let passes_on = rule.number.is_none()
            && matches!(&rule.output, Output::Terms(all) if matches!(all[..], [(_, Term::Value)]));
        let finite = passes_on || results.iter().all(|(_, value)| value.is_finite());
        if holds == 0.0 {
            Ok(Vec::new())
        } else if finite && !holds.is_nan() {
            Ok(results)
        } else {
            Err(if complete { Outcome::NotFinite } else { Outcome::Incomplete })
        }
    }
}
