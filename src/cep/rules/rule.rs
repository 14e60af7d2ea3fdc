//! A rule that has been checked, and the events that it sees.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use wildmatch::WildMatch;

use super::formula::Formula;
use crate::{
    cep::{Aggregate, Aggregator, Windowing},
    event::{Attributes, Reading},
    learner::Ticks,
    model::Window,
};

/// What an instance's announcements give as their rule and sensor.
pub(super) const HEARTBEAT: &str = "heartbeat";

/// A reading, or a result of `detect` or of a rule.
#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub(super) machine: &'a str,
    pub(super) sensor: &'a str,
    attributes: &'a Attributes,
    value: f64,
}

/// One of an event's numbers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Field {
    Value,
    Score,
}

impl<'a> Event<'a> {
    pub(super) fn of(reading: &'a Reading) -> Self {
        static NONE: Attributes =
            Attributes { status: String::new(), rule: String::new(), score: None };
        let (sensor, attributes) = (reading.sensor(), reading.attributes().unwrap_or(&NONE));
        Self {
            machine: sensor.machine(),
            sensor: sensor.name(),
            attributes,
            value: reading.value(),
        }
    }

    pub(super) fn get(&self, field: Field) -> f64 {
        match field {
            Field::Value => self.value,
            Field::Score => self.attributes.score.unwrap_or(f64::NAN),
        }
    }
}

/// Names with wildcards. With none, every name matches.
#[derive(Clone, Debug, Default)]
pub(super) struct Patterns(pub(super) Vec<WildMatch>);

impl Patterns {
    pub(super) fn matches(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| pattern.matches(name))
    }
}

#[derive(Debug, Default)]
pub(super) struct Filter {
    pub(super) machine: Patterns,
    pub(super) sensor: Patterns,
    pub(super) status: Option<String>,
    pub(super) from: Patterns,
    pub(super) test: Option<Formula<Field>>,
}

impl Filter {
    pub(super) fn passes(&self, event: &Event<'_>) -> bool {
        self.names(event)
            && self.status.as_ref().is_none_or(|wanted| *wanted == event.attributes.status)
            && self.test.as_ref().is_none_or(|it| it.value(|field| event.get(field)).abs() > 0.0)
    }

    /// Whether the filter's patterns match the event's names, whatever its status and numbers.
    fn names(&self, event: &Event<'_>) -> bool {
        let rule = &event.attributes.rule;
        self.sensor.matches(event.sensor)
            && self.machine.matches(event.machine)
            && (self.from.0.is_empty() || (!rule.is_empty() && self.from.matches(rule)))
    }
}

#[derive(Debug)]
pub(super) enum Grouping {
    Sensor,
    Machine,
    /// Each value of a label with its machines. The first that matches holds.
    Label(Vec<(String, Patterns)>),
    All,
}

/// The numbers that one of a rule's windows takes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Series {
    Values,
    /// A hash of the event's sensor, or of its machine, for counting distinct ones.
    Sensors,
    Machines,
    Stream(usize),
}

/// What a name in a formula or condition stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    /// The latest event's number, or in a condition the result.
    Value,
    /// How many events the window holds.
    Count,
    Latest(usize),
    /// An aggregate of the rule's window with this index.
    Aggregate(usize, Aggregate),
}

#[derive(Debug)]
pub(super) enum Output {
    /// A result for each, named by what it adds to the rule's name.
    Terms(Vec<(String, Term)>),
    Formula(Box<Formula<Term>>),
    Silence(Duration),
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(super) name: String,
    /// All that its results depend on: a rule with the same is unchanged.
    pub(super) definition: String,
    /// Ties a group's state to this rule, so that a changed rule starts afresh.
    pub(super) serial: u64,
    pub(super) filter: Filter,
    pub(super) grouping: Grouping,
    /// The number that it takes from an event, if not the value.
    pub(super) number: Option<Formula<Field>>,
    pub(super) streams: Vec<Filter>,
    pub(super) windowing: Windowing,
    /// Empty windows: one that counts events and says when a result is due, and one for each
    /// series of numbers that the formulas need.
    pub(super) trigger: Aggregator,
    pub(super) windows: Vec<(Series, Aggregator)>,
    pub(super) output: Output,
    pub(super) condition: Option<Formula<Term>>,
    pub(super) every: Duration,
    /// Whether its names have matched an event. Only a warning depends on it, never a result.
    pub(super) has_matched: AtomicBool,
}

impl Rule {
    pub(super) fn takes(&self, event: &Event<'_>) -> bool {
        if !self.has_matched.load(Relaxed)
            && self.filter.names(event)
            && (self.streams.is_empty() || self.streams.iter().any(|stream| stream.names(event)))
        {
            self.has_matched.store(true, Relaxed);
        }
        (event.attributes.rule != HEARTBEAT || !self.filter.from.0.is_empty())
            && self.filter.passes(event)
            && (self.streams.is_empty() || self.streams.iter().any(|stream| stream.passes(event)))
    }

    /// When it can have a result with no further event.
    pub(super) fn ticks(&self) -> Ticks {
        match (&self.output, self.windowing) {
            (Output::Silence(length), _) => Ticks::AfterSilence(*length),
            (_, Windowing::Tumbling(Window::Time(length))) => Ticks::AtWindowEnd(length),
            _ => Ticks::Never,
        }
    }

    /// The time after which it can have a result with no further event.
    pub(super) fn deadline(&self) -> Option<Duration> {
        match self.ticks() {
            Ticks::AfterSilence(length) | Ticks::AtWindowEnd(length) => Some(length),
            _ => None,
        }
    }
}
