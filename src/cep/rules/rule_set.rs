//! The rules in force, and the groups that an event goes to.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    file,
    rule::{Event, Grouping, HEARTBEAT, Rule},
};
use crate::{
    codec::{self, Found, Tag},
    error::{Error, ErrorKind, Result},
    event::{Reading, Sensor, Timestamp},
    learner::Ticks,
};

/// The rules' text, and each rule's serial. Version 1 adds a counter that serials were taken from.
const TAG: Tag = Tag { name: "rules", version: 2 };

/// What a group is sent. Its key is the machine and sensor that its results have.
#[derive(Debug)]
pub(crate) enum GroupInput {
    Event(Arc<Rule>, Reading),
    /// Stands for a reading that no rule takes, since it must still move its machine's clock.
    Pulse,
    /// An instance's announcement, which the group passes on as a result.
    Heartbeat(Timestamp),
}

impl GroupInput {
    /// An announcement, at a `time` by the wall clock that must move none of the data's clocks.
    pub(crate) fn heartbeat(instance: &str, time: Timestamp) -> Reading<Sensor, Self> {
        let key = Sensor::new(&format!("instance:{instance}"), HEARTBEAT);
        Reading::new(key, Timestamp::MIN, Self::Heartbeat(time))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RuleSet {
    text: String,
    /// In the file's order.
    rules: Vec<Arc<Rule>>,
    /// Their positions in `rules`, by serial.
    places: foldhash::HashMap<u64, usize>,
}

/// How a [`RuleSet`] differs from the one before it.
#[derive(Debug, Default)]
pub(crate) struct Changes([Vec<String>; 4]);

impl RuleSet {
    /// The rule set that `text` makes of this one. Unchanged rules keep their serials.
    pub(crate) fn revised(&self, text: &str) -> Result<(Self, Changes)> {
        let mut rules = file::parse(text)?;
        let (mut added, mut changed, mut unchanged) = (Vec::new(), Vec::new(), Vec::new());
        for rule in &mut rules {
            let old = self.rules.iter().find(|old| old.name == rule.name);
            if let Some(same) = old.filter(|old| old.definition == rule.definition) {
                rule.serial = same.serial;
                rule.has_matched = same.has_matched.load(Relaxed).into();
                unchanged.push(rule.name.clone());
            } else {
                // A hash, so that every instance of a Kafka group gives the rule the same.
                let name = xxh3_64(rule.name.as_bytes());
                rule.serial = xxh3_64_with_seed(rule.definition.as_bytes(), name);
                if old.is_some() { &mut changed } else { &mut added }.push(rule.name.clone());
            }
        }
        let names = self.rules.iter().map(|old| old.name.clone());
        let removed = names.filter(|name| rules.iter().all(|rule| rule.name != *name)).collect();
        Ok((Self::new(text, rules), Changes([added, changed, removed, unchanged])))
    }

    fn new(text: &str, rules: Vec<Rule>) -> Self {
        let places = rules.iter().enumerate().map(|(at, rule)| (rule.serial, at)).collect();
        let rules = rules.into_iter().map(Arc::new).collect();
        Self { text: text.to_owned(), rules, places }
    }

    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        let each: Vec<_> = self.rules.iter().map(|rule| rule.serial).collect();
        TAG.encode(&(&self.text, each))
    }

    pub(crate) fn restore(saved: &[u8]) -> Result<Self> {
        let (text, each): (&str, Vec<u64>) = match TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode(form)?,
            Found::Untagged => codec::decode::<(_, u64)>(saved)?.0,
            Found::Other { name } => {
                return Err(Error::new(
                    ErrorKind::State,
                    format!("expected rules, found {name:?}"),
                ));
            }
        };
        let mut rules = if each.is_empty() { Vec::new() } else { file::parse(text)? };
        rules.iter_mut().zip(each).for_each(|(rule, serial)| rule.serial = serial);
        Ok(Self::new(text, rules))
    }

    pub(crate) fn len(&self) -> usize {
        self.rules.len()
    }

    pub(super) fn get(&self, serial: u64) -> Option<&Rule> {
        Some(&self.rules[*self.places.get(&serial)?])
    }

    /// The rules whose machines, sensors and sources have matched no event.
    pub(super) fn unmatched(&self) -> Vec<String> {
        let unmatched = self.rules.iter().filter(|rule| !rule.has_matched.load(Relaxed));
        unmatched.map(|rule| rule.name.clone()).collect()
    }

    /// The name of a rule whose groups hold several machines, if there is one.
    pub(crate) fn across_machines(&self) -> Option<&str> {
        let across =
            |rule: &&Arc<Rule>| matches!(rule.grouping, Grouping::All | Grouping::Label(_));
        self.rules.iter().find(across).map(|rule| &rule.name[..])
    }

    /// The shortest time after which a rule can have a result with no further event.
    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.rules.iter().filter_map(|rule| rule.deadline()).min()
    }

    /// The ticks that a group has a use for. Its name is its rule's, or ends with it.
    pub(super) fn ticks(&self, group: &Sensor) -> Ticks {
        let fits = |rule: &&Arc<Rule>| match group.name().strip_suffix(&rule.name) {
            Some(sensor) if matches!(rule.grouping, Grouping::Sensor) => sensor.ends_with('.'),
            rest => rest == Some(""),
        };
        match self.rules.iter().filter(fits).map(|rule| rule.ticks()).all_equal_value() {
            Ok(ticks) => ticks,
            Err(None) => Ticks::Never,
            Err(Some(_)) => Ticks::Always,
        }
    }

    /// Sends `reading` to its group in each rule that takes it; `all` names the group of all.
    /// Says whether a rule had to leave it out because its machine has no label.
    pub(crate) fn route(
        &self,
        reading: &Reading,
        all: &str,
        mut send: impl FnMut(Reading<Sensor, GroupInput>),
    ) -> bool {
        let event = Event::of(reading);
        let (mut unlabelled, mut pulse_due, mut heard) = (false, false, false);
        for rule in &self.rules {
            pulse_due |= rule.deadline().is_some();
            if !rule.takes(&event) {
                continue;
            }
            let key = match &rule.grouping {
                Grouping::Sensor => {
                    Sensor::new(event.machine, &[event.sensor, &rule.name].join("."))
                }
                Grouping::Machine => Sensor::new(event.machine, &rule.name),
                Grouping::All => Sensor::new(all, &rule.name),
                Grouping::Label(values) => {
                    let Some((value, _)) = values.iter().find(|it| it.1.matches(event.machine))
                    else {
                        unlabelled = true;
                        continue;
                    };
                    Sensor::new(value, &rule.name)
                }
            };
            heard |= key.same_machine(reading.sensor());
            send(Reading::new(
                key,
                reading.clock(),
                GroupInput::Event(rule.clone(), reading.clone()),
            ));
        }
        if pulse_due && !heard {
            send(Reading::new(Sensor::new(event.machine, ""), reading.clock(), GroupInput::Pulse));
        }
        unlabelled
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = ["added", "changed", "removed", "unchanged"].into_iter().zip(&self.0);
        let some = kinds.filter(|(_, names)| !names.is_empty());
        f.write_str(&some.map(|(kind, names)| format!("{kind} {}", names.join(", "))).join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Kafka group's saved windows find their rule by it, also after an upgrade.
    #[test]
    fn a_rules_serial_never_changes() {
        let text = "labels.site.north = ['m*']\n[[rule]]\nname = 'a'\nby = 'site'\nsensor = ['x']\nwindow = 2";
        assert_eq!(
            RuleSet::default().revised(text).unwrap().0.rules[0].serial,
            16_845_228_200_223_537_729
        );
    }
}
