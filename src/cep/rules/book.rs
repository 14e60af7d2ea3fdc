//! The rules in force, and the groups that an event goes to.

use std::{fmt, sync::Arc, time::Duration};

use super::{
    file,
    rule::{Event, Grouping, HEARTBEAT, Rule},
};
use crate::{
    codec,
    error::Result,
    event::{Reading, Sensor, Timestamp},
};

/// What a group is sent. Its key is the machine and sensor that its results have.
#[derive(Debug)]
pub(crate) enum Input {
    Event(Arc<Rule>, Reading),
    /// Only moves its machine's clock.
    Pulse,
    /// To be passed on, under the name that it is sent to.
    Heartbeat(Timestamp),
}

impl Input {
    /// An announcement, at a `time` by the wall clock that must move none of the data's clocks.
    pub(crate) fn heartbeat(instance: &str, time: Timestamp) -> Reading<Sensor, Self> {
        let key = Sensor::new(&format!("instance:{instance}"), HEARTBEAT);
        Reading::new(key, Timestamp::MIN, Self::Heartbeat(time))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Book {
    text: String,
    /// In the file's order.
    rules: Vec<Arc<Rule>>,
    /// Their places, by serial.
    places: foldhash::HashMap<u64, usize>,
    serials: u64,
}

/// How a [`Book`] differs from the one before it.
#[derive(Debug, Default)]
pub(crate) struct Changes([Vec<String>; 4]);

impl Book {
    /// The book that `text` makes of this one. Unchanged rules keep their serials.
    pub(crate) fn revised(&self, text: &str) -> Result<(Self, Changes)> {
        let (mut rules, mut serials) = (file::parse(text)?, self.serials);
        let [mut added, mut changed, mut unchanged]: [Vec<_>; 3] = Default::default();
        for rule in &mut rules {
            let old = self.rules.iter().find(|old| old.name == rule.name);
            if let Some(same) = old.filter(|old| old.definition == rule.definition) {
                rule.serial = same.serial;
                unchanged.push(rule.name.clone());
            } else {
                serials += 1;
                rule.serial = serials;
                if old.is_some() { &mut changed } else { &mut added }.push(rule.name.clone());
            }
        }
        let names = self.rules.iter().map(|old| old.name.clone());
        let removed = names.filter(|name| rules.iter().all(|rule| rule.name != *name)).collect();
        Ok((Self::new(text, rules, serials), Changes([added, changed, removed, unchanged])))
    }

    fn new(text: &str, rules: Vec<Rule>, serials: u64) -> Self {
        let places = rules.iter().enumerate().map(|(at, rule)| (rule.serial, at)).collect();
        let rules = rules.into_iter().map(Arc::new).collect();
        Self { text: text.to_owned(), rules, places, serials }
    }

    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        let each: Vec<_> = self.rules.iter().map(|rule| rule.serial).collect();
        codec::encode(&(&self.text, each, self.serials))
    }

    pub(crate) fn restore(saved: &[u8]) -> Result<Self> {
        let (text, each, serials): (&str, Vec<u64>, u64) = codec::decode(saved)?;
        let mut rules = if each.is_empty() { Vec::new() } else { file::parse(text)? };
        rules.iter_mut().zip(each).for_each(|(rule, serial)| rule.serial = serial);
        Ok(Self::new(text, rules, serials))
    }

    pub(crate) fn len(&self) -> usize {
        self.rules.len()
    }

    pub(super) fn get(&self, serial: u64) -> Option<&Rule> {
        Some(&self.rules[*self.places.get(&serial)?])
    }

    /// The shortest time after which a rule can have a result with no further event.
    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.rules.iter().filter_map(|rule| rule.deadline()).min()
    }

    /// Sends `reading` to its group in each rule that takes it; `all` names the group of all.
    /// Says whether a rule had to leave it out because its machine has no label.
    pub(crate) fn deal(
        &self,
        reading: &Reading,
        all: &str,
        mut send: impl FnMut(Reading<Sensor, Input>),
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
            send(Reading::new(key, reading.clock(), Input::Event(rule.clone(), reading.clone())));
        }
        if pulse_due && !heard {
            send(Reading::new(Sensor::new(event.machine, ""), reading.clock(), Input::Pulse));
        }
        unlabelled
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = ["added", "changed", "removed", "unchanged"].into_iter().zip(&self.0);
        let some = kinds.filter(|(_, names)| !names.is_empty());
        let parts: Vec<_> =
            some.map(|(kind, names)| format!("{kind} {}", names.join(", "))).collect();
        f.write_str(&parts.join("; "))
    }
}
