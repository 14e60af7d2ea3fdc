//! Puts observation groups together from their triples, and emits their readings.

use super::{
    facts::{Fact, Facts, Link, MissingLink},
    template::Template,
};
use crate::{
    error::{Error, Result},
    event::Reading,
    format::{
        Decoded,
        debs::{
            dimension::USUAL_WIDTH,
            literal,
            sensors::SensorSet,
            triple::{Node, Triple},
        },
        printable::quoted,
    },
};

#[derive(Debug)]
pub(super) struct Groups {
    sensors: SensorSet,
    facts: Facts,
    /// The group being read, and the line that first named it.
    current: Option<(Node, u64)>,
    /// The current group's dimensions below this one have been emitted.
    emitted: usize,
    /// The size of the first group, which shows when a later one is complete or cut short.
    usual: Option<GroupSize>,
}

#[derive(Clone, Copy, Debug)]
struct GroupSize {
    observations: usize,
    /// One more than the highest dimension.
    width: usize,
}

/// What is known of a group.
struct Group<'a> {
    machine: &'a Fact,
    time: &'a Fact,
    /// The complete observations of numbered properties, sorted by dimension and then by line.
    observations: Vec<Observation<'a>>,
    /// The link that the first incomplete observation lacks.
    missing: Option<MissingLink>,
}

struct Observation<'a> {
    machine: u64,
    dimension: usize,
    literal: &'a Fact,
    /// The line of the last of its triples.
    line: u64,
}

impl Groups {
    pub(super) fn new(sensors: SensorSet) -> Self {
        Self { sensors, facts: Facts::default(), current: None, emitted: 0, usual: None }
    }

    pub(super) fn sensors(&self) -> &SensorSet {
        &self.sensors
    }

    /// Whether nothing of the next group has been seen.
    pub(super) fn is_between(&self) -> bool {
        self.facts.is_empty()
    }

    /// Whether the group that is being read has been emitted already.
    pub(super) fn is_emitted(&self) -> bool {
        self.emitted > 0
    }

    pub(super) fn template(&self) -> Option<Template> {
        Some(Template::new(self.sensors.clone(), self.usual?.width))
    }

    /// Adds a triple. Returns false if it names another group, so this one must be closed first.
    pub(super) fn add(&mut self, triple: Triple<'_>, line: u64) -> Result<bool> {
        let Some(fact) = Fact::new(triple, line) else { return Ok(true) };
        if fact.group().is_some_and(|id| self.current.get_or_insert((id, line)).0 != id) {
            return Ok(false);
        }
        self.facts.add(fact).map(|()| true)
    }

    /// Emits the group if its machine, time and modelled dimensions are known.
    pub(super) fn emit_if_known(&mut self, out: &mut Decoded<'_>) {
        let Some(Ok(group)) = self.current.map(|id| Group::of(&self.facts, id)) else { return };
        let Some(machine) = group.machine.term().machine() else { return };
        let width = self.usual.map_or(USUAL_WIDTH, |usual| usual.width);
        let dimensions = self.sensors.of(machine, width).unwrap_or_default();
        let known = dimensions.iter().all(|it| group.get(machine, it.number).is_some());
        if known && self.emitted == 0 {
            self.emitted = group.emit(machine, &mut self.sensors, 0..width, out);
        }
    }

    /// Emits what is left of the group, because the next has begun.
    pub(super) fn close(&mut self, out: &mut Decoded<'_>) -> Result<()> {
        self.emit_rest(None, out)?;
        (self.current, self.emitted) = (None, 0);
        self.facts.start_over()
    }

    /// Emits what is left of the last group, unless it was cut short on `line`.
    pub(super) fn end(&mut self, line: u64, out: &mut Decoded<'_>) -> Result<()> {
        self.emit_rest(Some(line), out)?;
        self.facts.refuse_conflict()?;
        if self.facts.has_unreached() {
            return Err(truncated(line));
        }
        (self.current, self.facts) = (None, Facts::default());
        Ok(())
    }

    fn emit_rest(&mut self, last_line: Option<u64>, out: &mut Decoded<'_>) -> Result<()> {
        let Some(id) = self.current else { return Ok(()) };
        self.emit_if_known(out);
        let lacking = |missing: MissingLink| last_line.map_or_else(|| missing.into(), truncated);
        let group = Group::of(&self.facts, id).map_err(lacking)?;
        group.missing.map_or(Ok(()), |missing| Err(lacking(missing)))?;
        let machine = group.check()?;

        let width = group.observations.last().map_or(0, |last| last.dimension + 1);
        let size = GroupSize { observations: group.observations.len(), width };
        let listed = matches!(self.sensors, SensorSet::Listed(_));
        let small = self.usual.map_or(listed, |usual| size.observations < usual.observations);
        if let Some(line) = last_line.filter(|_| small && self.emitted == 0) {
            return Err(truncated(line));
        }
        let width = width.max(self.usual.get_or_insert(size).width);
        if self.emitted < width.max(1) {
            self.emitted = group.emit(machine, &mut self.sensors, self.emitted..width, out);
        }
        Ok(())
    }
}

fn truncated(line: u64) -> Error {
    Error::input("the input ends in a truncated or incomplete observation group").on_line(line)
}

impl<'a> Group<'a> {
    fn of(facts: &'a Facts, (id, line): (Node, u64)) -> Result<Self, MissingLink> {
        let machine = facts.get(id, Link::Machine, line)?;
        let time = facts.follow(facts.get(id, Link::Time, line)?, Link::Literal)?;
        // The cycle is not needed, but its literal must not be taken for the next group's.
        let _ = facts.get(id, Link::Cycle, line).and_then(|it| facts.follow(it, Link::Literal));

        let mut group = Self { machine, time, observations: Vec::new(), missing: None };
        for part in facts.parts() {
            match Observation::of(facts, part) {
                Ok(observation) => group.observations.extend(observation),
                Err(missing) => _ = group.missing.get_or_insert(missing),
            }
        }
        group.observations.sort_by_key(|it| (it.dimension, it.machine, it.line));
        Ok(group)
    }

    fn get(&self, machine: u64, dimension: usize) -> Option<&'a Fact> {
        let key = |it: &Observation<'_>| (it.dimension, it.machine);
        let at = self.observations.partition_point(|it| key(it) < (dimension, machine));
        self.observations.get(at).filter(|it| key(it) == (dimension, machine)).map(|it| it.literal)
    }

    /// The machine, if the observations are all its own and all different.
    fn check(&self) -> Result<u64> {
        let refuse = |cause: String, line| Err(Error::input(cause).on_line(line));
        let Some(machine) = self.machine.term().machine() else {
            let found = quoted(self.machine.term().1);
            let cause = format!("expected a machine such as Machine_59, found {found}");
            return refuse(cause, self.machine.line);
        };
        let mut previous = None;
        for &Observation { machine: other, dimension, line, .. } in &self.observations {
            if other != machine {
                return refuse(format!("machine {machine} observes _{other}_{dimension}"), line);
            }
            if previous.replace(dimension) == Some(dimension) {
                return refuse(format!("a second observation of _{machine}_{dimension}"), line);
            }
        }
        Ok(machine)
    }

    /// Adds the readings to `out`, or rejects them all, and returns the first dimension that is
    /// still to be emitted. With metadata, all listed dimensions go out, even those past `range`.
    fn emit(
        &self,
        machine: u64,
        sensors: &mut SensorSet,
        range: std::ops::Range<usize>,
        out: &mut Decoded<'_>,
    ) -> usize {
        const ALL: usize = usize::MAX;
        let next = if matches!(sensors, SensorSet::Listed(_)) { ALL } else { range.end.max(1) };
        let before = out.readings.len();
        let reject = |out: &mut Decoded<'_>, fact: &Fact, expected: &str| {
            let text = fact.term().1;
            out.readings.truncate(before);
            out.reject(fact.line, format!("expected {expected}, found {}", quoted(text)), text);
            ALL
        };
        let Some(time) = literal::time(self.time.term().1) else {
            return reject(out, self.time, "a time such as 2017-01-01T01:00:01+01:00");
        };
        let Some(dimensions) = sensors.of(machine, range.end) else {
            out.unlisted += 1;
            return ALL;
        };
        let dimensions = &dimensions[dimensions.partition_point(|it| it.number < range.start)..];
        for dimension in dimensions {
            let Some(fact) = self.get(machine, dimension.number) else { continue };
            let Some(value) = literal::value(fact.term().1) else {
                return reject(out, fact, &format!("a number for dimension {}", dimension.number));
            };
            if value.is_finite() {
                out.readings.push(Reading::new(dimension.sensor.clone(), time, value));
            }
        }
        out.missing += (dimensions.len() - (out.readings.len() - before)) as u64;
        next
    }
}

impl<'a> Observation<'a> {
    fn of(facts: &'a Facts, part: &Fact) -> Result<Option<Self>, MissingLink> {
        let property = facts.get(part.subject, Link::Property, part.line)?;
        let output = facts.get(part.subject, Link::Output, part.line)?;
        let value = facts.follow(output, Link::Value)?;
        let literal = facts.follow(value, Link::Literal)?;
        let line =
            [property, output, value, literal].iter().fold(part.line, |at, it| at.max(it.line));
        let property = property.term().property();
        Ok(property.map(|(machine, dimension)| Self { machine, dimension, literal, line }))
    }
}
