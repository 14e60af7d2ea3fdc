//! The triples of one group that lead to its readings, in whatever order they come.

use std::{cell::Cell, collections::hash_map::Entry};

use foldhash::HashMap;

use crate::{
    error::{Error, Result},
    format::debs::triple::{Namespace, Node, Term, Triple},
};

/// The bound on one group's facts. It leaves room for all 65,535 dimensions.
const MAX_BYTES: usize = 32 << 20;

/// The predicates that matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Link {
    /// The `type` of a group.
    Group,
    Machine,
    Time,
    Cycle,
    /// `contains` with subject and object swapped, so that a subject has one object for every link.
    PartOf,
    Property,
    Output,
    Value,
    Literal,
}

impl Link {
    fn of(triple: &Triple<'_>) -> Option<Self> {
        const GROUP: Term<'_> = Term(Namespace::I40, b"MoldingMachineObservationGroup");
        Some(match triple.predicate {
            Term(Namespace::Rdf, b"type") if triple.object == GROUP => Self::Group,
            Term(Namespace::I40, b"machine") => Self::Machine,
            Term(Namespace::Ssn, b"observationResultTime") => Self::Time,
            Term(Namespace::I40, b"observedCycle") => Self::Cycle,
            Term(Namespace::I40, b"contains") => Self::PartOf,
            Term(Namespace::Ssn, b"observedProperty") => Self::Property,
            Term(Namespace::Ssn, b"observationResult") => Self::Output,
            Term(Namespace::Ssn, b"hasValue") => Self::Value,
            Term(Namespace::Iot, b"valueLiteral") if triple.object.0 == Namespace::Literal => {
                Self::Literal
            }
            _ => return None,
        })
    }

    fn predicate(self) -> &'static str {
        match self {
            Self::Group => "type",
            Self::Machine => "machine",
            Self::Time => "observationResultTime",
            Self::Cycle => "observedCycle",
            Self::PartOf => "contains",
            Self::Property => "observedProperty",
            Self::Output => "observationResult",
            Self::Value => "hasValue",
            Self::Literal => "valueLiteral",
        }
    }
}

/// A triple whose predicate matters.
#[derive(Debug)]
pub(super) struct Fact {
    pub(super) subject: Node,
    link: Link,
    pub(super) object: Node,
    /// The object as it is written, where that matters: a literal, machine or property.
    name: (Namespace, Box<[u8]>),
    pub(super) line: u64,
    /// Whether a chain of links from the current group has led to this fact.
    reached: Cell<bool>,
}

impl Fact {
    pub(super) fn new(triple: Triple<'_>, line: u64) -> Option<Self> {
        let link = Link::of(&triple)?;
        let (subject, object) = (triple.subject.node(), triple.object.node());
        let (subject, object) =
            if link == Link::PartOf { (object, subject) } else { (subject, object) };
        let named = matches!(link, Link::Literal | Link::Machine | Link::Property);
        let name = (triple.object.0, if named { triple.object.1.into() } else { Box::default() });
        Some(Self { subject, link, object, name, line, reached: Cell::new(false) })
    }

    pub(super) fn term(&self) -> Term<'_> {
        Term(self.name.0, &self.name.1)
    }

    /// The group that this fact names, if any.
    pub(super) fn group(&self) -> Option<Node> {
        match self.link {
            Link::Group | Link::Machine | Link::Time | Link::Cycle => Some(self.subject),
            Link::PartOf => Some(self.object),
            _ => None,
        }
    }
}

/// A link that a node lacks, and the line that named the node.
#[derive(Clone, Copy, Debug)]
pub(super) struct MissingLink(Link, u64);

impl From<MissingLink> for Error {
    fn from(MissingLink(link, line): MissingLink) -> Self {
        let predicate = link.predicate();
        Self::input(format!("truncated or incomplete observation group: no {predicate} follows"))
            .on_line(line)
    }
}

/// The facts since the last group was closed.
///
/// Most facts do not name their group. Those after the last one that does may belong to the next
/// group, which may even use the same node names again.
#[derive(Debug, Default)]
pub(super) struct Facts {
    all: Vec<Fact>,
    /// Where the first object of each subject and link is in `all`.
    first: HashMap<(Node, Link), usize>,
    /// How many of `all` are surely this group's.
    own: usize,
    /// The first fact that contradicts an earlier one. That is an error only if both prove to be
    /// in one group.
    conflict: Option<usize>,
    bytes: usize,
}

impl Facts {
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn add(&mut self, fact: Fact) -> Result<()> {
        self.bytes += size_of::<Fact>() + fact.name.1.len();
        if self.bytes > MAX_BYTES {
            return Err(Error::input("the observation group is too large, or does not end"));
        }
        match self.first.entry((fact.subject, fact.link)) {
            Entry::Vacant(entry) => _ = entry.insert(self.all.len()),
            Entry::Occupied(entry) if self.all[*entry.get()].object == fact.object => {}
            Entry::Occupied(_) => _ = self.conflict.get_or_insert(self.all.len()),
        }
        let names_group = fact.group().is_some();
        self.all.push(fact);
        if names_group {
            self.own = self.all.len();
            self.refuse_conflict()?;
        }
        Ok(())
    }

    pub(super) fn refuse_conflict(&self) -> Result<()> {
        let Some(fact) = self.conflict.map(|at| &self.all[at]) else { return Ok(()) };
        let cause = format!("a second, different {} for one subject", fact.link.predicate());
        Err(Error::input(cause).on_line(fact.line))
    }

    /// The `link` of `subject`, which was named on `line`.
    pub(super) fn get(&self, subject: Node, link: Link, line: u64) -> Result<&Fact, MissingLink> {
        let fact = &self.all[*self.first.get(&(subject, link)).ok_or(MissingLink(link, line))?];
        fact.reached.set(true);
        Ok(fact)
    }

    /// The `link` of the object of `fact`.
    pub(super) fn follow(&self, fact: &Fact, link: Link) -> Result<&Fact, MissingLink> {
        self.get(fact.object, link, fact.line)
    }

    /// The facts that put an observation in the group, without repeats.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Fact> {
        let is_first = |at, fact: &Fact| self.first[&(fact.subject, fact.link)] == at;
        let all = self.all.iter().enumerate();
        all.filter(move |&(at, it)| it.link == Link::PartOf && is_first(at, it)).map(|(_, it)| it)
    }

    /// Whether a fact at the end belongs to no link of this group, and so begins another.
    pub(super) fn has_unreached(&self) -> bool {
        let first = |fact: &Fact| &self.all[self.first[&(fact.subject, fact.link)]];
        self.all[self.own..].iter().any(|fact| !first(fact).reached.get())
    }

    /// Forgets the group, and keeps what may belong to the next.
    pub(super) fn start_over(&mut self) -> Result<()> {
        let kept: Vec<_> = self.all.drain(self.own..).filter(|it| !it.reached.get()).collect();
        self.all.clear();
        self.first.clear();
        (self.own, self.conflict, self.bytes) = (0, None, 0);
        kept.into_iter().try_for_each(|fact| self.add(fact))
    }
}
