//! One line of N-Triples, in the challenge's vocabulary.

use oxttl::NTriplesParser;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{
    error::{Error, Result},
    format::{lines::Lines, number},
};

/// The namespaces of the challenge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Space {
    Debs,
    Rdf,
    Ssn,
    I40,
    Iot,
    Plant,
    Xsd,
    /// Any other: the name is the whole IRI.
    Other,
    /// Not an IRI but a blank node.
    Blank,
    /// Not an IRI but a literal, whose datatype is not kept.
    Literal,
}

const SPACES: [(Space, &str); 7] = [
    (Space::Debs, "http://project-hobbit.eu/resources/debs2017#"),
    (Space::Plant, "http://www.agtinternational.com/ontologies/WeidmullerMetadata#"),
    (Space::Rdf, "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    (Space::Ssn, "http://purl.oclc.org/NET/ssnx/ssn#"),
    (Space::I40, "http://www.agtinternational.com/ontologies/I4.0#"),
    (Space::Iot, "http://www.agtinternational.com/ontologies/IoTCore#"),
    (Space::Xsd, "http://www.w3.org/2001/XMLSchema#"),
];

/// A subject, predicate or object, the same however it was spelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Term<'a>(pub(super) Space, pub(super) &'a [u8]);

/// A term's identity, in a size that does not depend on the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node(u64, u64);

impl<'a> Term<'a> {
    fn iri(iri: &'a str) -> Self {
        let known = |&(space, prefix)| Some(Self(space, iri.strip_prefix(prefix)?.as_bytes()));
        SPACES.iter().find_map(known).unwrap_or(Self(Space::Other, iri.as_bytes()))
    }

    pub(super) fn node(self) -> Node {
        let hash = xxh3_128_with_seed(self.1, self.0 as u64);
        Node(hash as u64, (hash >> 64) as u64)
    }

    /// 59, for `Machine_59`.
    pub(super) fn machine(self) -> Option<u64> {
        let Self(Space::Plant, name) = self else { return None };
        number::whole(name.strip_prefix(b"Machine_")?)
    }

    /// Machine 59 and dimension 31, for the property `_59_31`.
    pub(super) fn property(self) -> Option<(u64, usize)> {
        let Self(Space::Plant, [b'_', name @ ..]) = self else { return None };
        let split = name.iter().position(|&byte| byte == b'_')?;
        let dimension = u16::try_from(number::whole(&name[split + 1..])?).ok()?;
        Some((number::whole(&name[..split])?, dimension.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Triple<'a> {
    pub(super) subject: Term<'a>,
    pub(super) predicate: Term<'a>,
    pub(super) object: Term<'a>,
}

/// Takes triples from the front of a text that comes in pieces.
#[derive(Clone, Debug, Default)]
pub(super) struct Triples {
    pub(super) lines: Lines,
}

impl Triples {
    /// Takes one line, and calls `each` with its triple and number unless it is blank or a
    /// comment. Returns whether there was a line.
    #[inline]
    pub(super) fn take(
        &mut self,
        text: &mut &[u8],
        end: bool,
        each: impl FnOnce(Triple<'_>, u64) -> Result<()>,
    ) -> Result<bool> {
        let outcome = if let Some((triple, rest)) = plain(text) {
            *text = rest;
            self.lines.skip(1);
            each(triple, self.lines.count())
        } else if let Some(line) = self.lines.take(text, end) {
            general(line, |triple| each(triple, self.lines.count()))
        } else {
            return Ok(false);
        };
        outcome.map(|()| true).map_err(|error| error.on_line(self.lines.count()))
    }
}

/// Parses any line.
pub(super) fn general(line: &[u8], each: impl FnOnce(Triple<'_>) -> Result<()>) -> Result<()> {
    use oxrdf::TermRef;

    fn term(term: TermRef<'_>) -> Term<'_> {
        match term {
            TermRef::NamedNode(node) => Term::iri(node.as_str()),
            TermRef::BlankNode(node) => Term(Space::Blank, node.as_str().as_bytes()),
            TermRef::Literal(literal) => Term(Space::Literal, literal.value().as_bytes()),
        }
    }

    let parsed: Result<Vec<_>, _> = NTriplesParser::new().for_slice(line).collect();
    let parsed = parsed.map_err(|error| {
        let cause: String = error.message().chars().take(200).collect();
        let cause = cause.replace(char::is_control, "\u{fffd}");
        let column = error.location().start.column + 1;
        Error::input(format!("malformed or truncated triple, at column {column}: {cause}"))
    })?;
    // The parser refuses a second triple on the line.
    let Some(triple) = parsed.first().map(oxrdf::Triple::as_ref) else { return Ok(()) };
    each(Triple {
        subject: term(triple.subject.into()),
        predicate: term(triple.predicate.into()),
        object: term(triple.object),
    })
}

/// Parses a whole line, if it has only known namespaces, simple names and no escapes.
#[inline]
fn plain(mut text: &[u8]) -> Option<(Triple<'_>, &[u8])> {
    let subject = plain_iri(&mut text)?;
    let predicate = plain_iri(&mut text)?;
    let object = plain_iri(&mut text).or_else(|| plain_literal(&mut text))?;
    match skip_blanks(text.strip_prefix(b".")?) {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => {
            Some((Triple { subject, predicate, object }, rest))
        }
        _ => None,
    }
}

#[inline]
fn plain_iri<'a>(text: &mut &'a [u8]) -> Option<Term<'a>> {
    let iri = text.strip_prefix(b"<")?;
    let known = |&(space, prefix): &(_, &str)| Some((space, iri.strip_prefix(prefix.as_bytes())?));
    let (space, name) = SPACES.iter().find_map(known)?;
    let length = name.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    *text = skip_blanks(name[length..].strip_prefix(b">")?);
    Some(Term(space, &name[..length]))
}

#[inline]
fn plain_literal<'a>(text: &mut &'a [u8]) -> Option<Term<'a>> {
    let value = text.strip_prefix(b"\"")?;
    let length = value.iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\' | 0x7f..))?;
    *text = value[length..].strip_prefix(b"\"^^")?;
    (plain_iri(text)?.0 == Space::Xsd).then_some(Term(Space::Literal, &value[..length]))
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}
