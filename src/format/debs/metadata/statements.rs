//! Collects what the metadata's triples say, in whatever order they come.

use super::Settings;
use crate::{
    error::{Error, Result},
    format::{
        debs::{
            dimension::FIRST_DIMENSION,
            triple::{Namespace::*, Node, Term, Triple},
        },
        number,
        printable::quoted,
    },
};

/// Keeps entries in the file's order, so that most look-ups hit the processor's cache.
type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

/// A machine and a dimension.
type Key = (u64, usize);

#[derive(Default)]
pub(super) struct Statements {
    properties: Map<Key, Property>,
    /// Each node's `valueLiteral` (NaN if it is no number), and its line.
    values: Map<Node, (f64, u64)>,
}

#[derive(Default)]
struct Property {
    /// The line that makes it a `StatefulProperty`.
    stateful: Option<u64>,
    clusters: Option<u32>,
    threshold: Option<Node>,
}

impl Statements {
    #[inline]
    pub(super) fn add(&mut self, triple: Triple<'_>, line: u64) -> Result<()> {
        let Triple { subject, predicate, object } = triple;
        match predicate {
            Term(Rdf, b"type") if object == Term(Plant, b"StatefulProperty") => {
                self.property(subject)?.stateful.get_or_insert(line);
            }
            Term(Plant, b"hasNumberOfClusters") => {
                let digits = object.1.trim_ascii();
                let clusters = number::whole(digits.strip_prefix(b"+").unwrap_or(digits))
                    .and_then(|clusters| u32::try_from(clusters).ok())
                    .filter(|&clusters| clusters > 0 && object.0 == Literal)
                    .ok_or_else(|| expected("a number of clusters of at least 1", object))?;
                if *self.property(subject)?.clusters.get_or_insert(clusters) != clusters {
                    return Err(second("number of clusters", subject));
                }
            }
            Term(Plant, b"isThresholdForProperty") => {
                let node = subject.node();
                if *self.property(object)?.threshold.get_or_insert(node) != node {
                    return Err(second("threshold", object));
                }
            }
            Term(Iot, b"valueLiteral") => {
                let value = number::parse(object.1.trim_ascii()).unwrap_or(f64::NAN);
                let (first, _) = self.values.entry(subject.node()).or_insert((value, line));
                if first.to_bits() != value.to_bits() {
                    return Err(second("value", subject));
                }
            }
            Term(Ssn, b"observationResultTime" | b"observedProperty") => {
                return Err(data_as_metadata());
            }
            _ => {}
        }
        Ok(())
    }

    fn property(&mut self, term: Term<'_>) -> Result<&mut Property> {
        let key = term.property().filter(|&(_, dimension)| dimension >= FIRST_DIMENSION);
        let key = key.ok_or_else(|| {
            expected("a property such as _59_31 (machine 59, dimension 31 of 4 to 65535)", term)
        })?;
        Ok(self.properties.entry(key).or_default())
    }

    /// The modelled sensors, in order.
    pub(super) fn sensors(self) -> Result<Vec<(Key, Settings)>> {
        let mut stateful: Vec<_> =
            self.properties.iter().filter_map(|(&key, it)| Some((key, it.stateful?, it))).collect();
        if stateful.is_empty() {
            return Err(Error::input("expected DEBS metadata, found no StatefulProperty"));
        }
        stateful.sort_unstable_by_key(|&(key, ..)| key);
        let settle = |(key @ (machine, dimension), line, property): (Key, u64, &Property)| {
            let lacks = |what, line| {
                Error::input(format!("property _{machine}_{dimension} {what}")).on_line(line)
            };
            let clusters =
                property.clusters.ok_or_else(|| lacks("has no number of clusters", line))? as usize;
            match property.threshold.and_then(|node| self.values.get(&node)) {
                Some(&(threshold, _)) if threshold >= 0.0 && threshold.is_finite() => {
                    Ok((key, Settings { clusters, threshold }))
                }
                Some(&(_, line)) => Err(lacks("has a threshold that is not a probability", line)),
                None => Err(lacks("has no threshold", line)),
            }
        };
        stateful.into_iter().map(settle).collect()
    }
}

pub(super) fn data_as_metadata() -> Error {
    Error::input("expected metadata, found DEBS data; give this file as an input")
}

fn expected(what: &str, found: Term<'_>) -> Error {
    Error::input(format!("expected {what}, found {}", quoted(found.1)))
}

fn second(what: &str, of: Term<'_>) -> Error {
    Error::input(format!("{} has a second, different {what}", quoted(of.1)))
}
