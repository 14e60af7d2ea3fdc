//! What one rule keeps for one group: windows, latest values, and when it last spoke.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::rule::{Event, Field, Output, Rule, Tap, Term};
use crate::{
    cep::{Aggregate, Aggregator, Totals, Windowing},
    event::Timestamp,
    model::Window,
};

/// What became of a result that was due.
pub(super) enum Outcome<'a> {
    /// With what it adds to the group's name.
    Result(Timestamp, &'a str, f64),
    NotFinite,
    /// A stream or window that it needs has no value.
    Incomplete,
    TooSoon,
}

pub(super) type Report<'a> = &'a mut dyn FnMut(Outcome<'_>);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) serial: u64,
    pace: Aggregator,
    taps: Vec<Aggregator>,
    /// The latest event's number, and each stream's.
    value: f64,
    latest: Vec<Option<f64>>,
    spoke: Option<Timestamp>,
    /// When it was last heard, unless the input has been cut off since.
    pub(super) heard: Option<Timestamp>,
    silent: bool,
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
            pace: rule.pace.clone(),
            taps: rule.taps.iter().map(|(_, window)| window.clone()).collect(),
            value: f64::NAN,
            latest: vec![None; rule.streams.len()],
            spoke: None,
            heard: None,
            silent: false,
        }
    }

    /// How many events came late for their window, and how many numbers a window had to drop.
    pub(super) fn losses(&self) -> (u64, u64) {
        let dropped = self.taps.iter().chain([&self.pace]).map(Aggregator::dropped).max();
        (self.pace.late(), dropped.unwrap_or(0))
    }

    pub(super) fn take(
        &mut self,
        rule: &Rule,
        time: Timestamp,
        event: &Event<'_>,
        out: Report<'_>,
    ) {
        if let Output::Silence(length) = rule.output {
            self.listen(rule, length, time, out);
            self.heard = self.heard.max(Some(time));
            if std::mem::take(&mut self.silent) {
                self.value = 0.0;
                self.conclude(rule, (time, 0.0), out);
            }
            return;
        }
        let mut ended = None;
        self.pace.push(time, 0.0, |totals| ended = due(totals));
        // An event that ends a window by time belongs to the next.
        if let Windowing::Tumbling(Window::Time(_)) = rule.windowing {
            ended.take().into_iter().for_each(|due| self.conclude(rule, due, out));
        }
        self.keep(rule, time, event);
        ended.into_iter().for_each(|due| self.conclude(rule, due, out));
    }

    pub(super) fn advance(&mut self, rule: &Rule, now: Timestamp, out: Report<'_>) {
        if let Output::Silence(length) = rule.output {
            // A clock may be set back.
            self.heard = Some(self.heard.map_or(now, |heard| heard.min(now)));
            self.listen(rule, length, now, out);
        } else if rule.deadline().is_some() && self.is_over(now) {
            let mut ended = None;
            self.pace.advance(now, |totals| ended = due(totals));
            ended.into_iter().for_each(|due| self.conclude(rule, due, out));
        }
    }

    /// An empty window stays where it is, so that a clock that is only carried along makes no
    /// event late without need.
    fn is_over(&self, now: Timestamp) -> bool {
        due(self.pace.totals()).is_some_and(|(end, count)| count > 0.0 && now >= end)
    }

    pub(super) fn finish(&mut self, rule: &Rule, out: Report<'_>) {
        let mut ended = None;
        self.pace.finish(|totals| ended = due(totals));
        ended.into_iter().for_each(|due| self.conclude(rule, due, out));
    }

    fn listen(&mut self, rule: &Rule, length: Duration, now: Timestamp, out: Report<'_>) {
        if let Some(heard) = self.heard.filter(|&heard| !self.silent && now.since(heard) > length) {
            (self.silent, self.value) = (true, 1.0);
            self.conclude(rule, (heard.saturating_add(length), 0.0), out);
        }
    }

    fn keep(&mut self, rule: &Rule, time: Timestamp, event: &Event<'_>) {
        let number = rule.number.as_ref().map(|formula| formula.value(|field| event.get(field)));
        self.value = number.unwrap_or(event.get(Field::Value));
        for (stream, latest) in rule.streams.iter().zip(&mut self.latest) {
            if stream.passes(event) {
                *latest = Some(self.value);
            }
        }
        let machine = || xxh3_64(event.machine.as_bytes());
        for ((tap, _), window) in rule.taps.iter().zip(&mut self.taps) {
            let number = match *tap {
                Tap::Stream(at) if !rule.streams[at].passes(event) => continue,
                Tap::Values | Tap::Stream(_) => self.value,
                Tap::Sensors => xxh3_64_with_seed(event.sensor.as_bytes(), machine()) as f64,
                Tap::Machines => machine() as f64,
            };
            window.push(time, number, |_| {});
        }
    }

    fn conclude(&mut self, rule: &Rule, (time, count): Due, out: Report<'_>) {
        self.taps.iter_mut().for_each(|window| window.advance(time, |_| {}));
        let apart = |spoke: Timestamp| time.since(spoke).max(spoke.since(time));
        match self.results(rule, count) {
            Err(outcome) => out(outcome),
            Ok(results) if results.is_empty() => {}
            Ok(_) if self.spoke.is_some_and(|spoke| apart(spoke) < rule.every) => {
                out(Outcome::TooSoon);
            }
            Ok(results) => {
                self.spoke = Some(time);
                results
                    .into_iter()
                    .for_each(|(name, value)| out(Outcome::Result(time, name, value)));
            }
        }
        if let Windowing::Tumbling(_) = rule.windowing {
            self.taps.iter_mut().for_each(|window| window.finish(|_| {}));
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
                Term::Aggregate(at, aggregate) => self.taps[at].totals().get(aggregate),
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
        // An incident of silence has no value, and is passed on all the same.
        let passes_on = rule.number.is_none()
            && matches!(&rule.output, Output::Terms(all) if matches!(all[..], [(_, Term::Value)]));
        let finite = passes_on || results.iter().all(|(_, value)| value.is_finite());
        match () {
            () if holds == 0.0 => Ok(Vec::new()),
            () if finite && !holds.is_nan() => Ok(results),
            () if complete => Err(Outcome::NotFinite),
            () => Err(Outcome::Incomplete),
        }
    }
}
