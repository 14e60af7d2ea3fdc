//! One line of N-Triples, in the challenge's vocabulary.

use oxttl::NTriplesParser;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{
    error::{Error, Result},
    format::{
        lines::Lines,
        number::{self, each},
    },
};

/// The namespaces of the challenge.
#[derive(Clone, Copy, Debug, PartialEq)]
// As a single byte, it would make the processor stall whenever a `Term` is copied.
#[repr(u64)]
pub(super) enum Namespace {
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

/// A namespace's IRI, as a literal that `concat!` takes.
#[rustfmt::skip]
macro_rules! namespace {
    (Debs) => { "http://project-hobbit.eu/resources/debs2017#" };
    (Rdf) => { "http://www.w3.org/1999/02/22-rdf-syntax-ns#" };
    (Ssn) => { "http://purl.oclc.org/NET/ssnx/ssn#" };
    (I40) => { "http://www.agtinternational.com/ontologies/I4.0#" };
    (Iot) => { "http://www.agtinternational.com/ontologies/IoTCore#" };
    (Plant) => { "http://www.agtinternational.com/ontologies/WeidmullerMetadata#" };
    (Xsd) => { "http://www.w3.org/2001/XMLSchema#" };
}
pub(super) use namespace;

/// The known namespace that `iri` begins with, and the rest of it.
#[inline(always)]
fn split_namespace(iri: &[u8]) -> Option<(Namespace, &[u8])> {
    // Spelled out, so that each comparison has a constant length and needs no call.
    macro_rules! first_of {
        ($($name:ident),*) => {$(
            if let Some(rest) = after(iri, namespace!($name)) {
                return Some((Namespace::$name, rest));
            }
        )*};
    }
    first_of!(Debs, Plant, Rdf, Ssn, I40, Iot, Xsd);
    None
}

/// `strip_prefix`, in a form that compiles to a few vector comparisons for a constant `prefix`.
#[inline(always)]
pub(super) fn after<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (prefix, (front, rest)) = (prefix.as_bytes(), text.split_at_checked(prefix.len())?);
    // An iterator here is not reliably inlined, and then the length is no longer constant.
    let mut at = 0;
    while at + 32 < prefix.len() {
        if front[at..at + 32] != prefix[at..at + 32] {
            return None;
        }
        at += 32;
    }
    let last = prefix.len().saturating_sub(32);
    (front[last..] == prefix[last..]).then_some(rest)
}

/// A subject, predicate or object, the same however it was spelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Term<'a>(pub(super) Namespace, pub(super) &'a [u8]);

/// A 128-bit hash of a term, so that a long name takes no more memory than a short one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node(u64, u64);

impl<'a> Term<'a> {
    fn iri(iri: &'a str) -> Self {
        let (space, name) =
            split_namespace(iri.as_bytes()).unwrap_or((Namespace::Other, iri.as_bytes()));
        Self(space, name)
    }

    pub(super) fn node(self) -> Node {
        let hash = xxh3_128_with_seed(self.1, self.0 as u64);
        Node(hash as u64, (hash >> 64) as u64)
    }

    /// The machine's number: 59 for `Machine_59`.
    pub(super) fn machine(self) -> Option<u64> {
        let Self(Namespace::Plant, name) = self else { return None };
        number::whole(name.strip_prefix(b"Machine_")?)
    }

    /// Machine 59 and dimension 31, for the property `_59_31`.
    pub(super) fn property(self) -> Option<(u64, usize)> {
        let Self(Namespace::Plant, [b'_', name @ ..]) = self else { return None };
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

/// Takes a line from `text`, and calls `then` with its triple and number unless it is blank or a
/// comment. Returns whether there was a line.
#[inline]
pub(super) fn take(
    lines: &mut Lines,
    text: &mut &[u8],
    end: bool,
    then: impl FnOnce(Triple<'_>, u64) -> Result<()>,
) -> Result<bool> {
    let outcome = if let Some((triple, rest)) = plain(text) {
        *text = rest;
        lines.skip(1);
        then(triple, lines.count())
    } else if let Some(line) = lines.take(text, end) {
        general(line, |triple| then(triple, lines.count()))
    } else {
        return Ok(false);
    };
    outcome.map(|()| true).map_err(|error| error.on_line(lines.count()))
}

/// Parses any line, and calls `then` with its triple if it has one.
pub(super) fn general(line: &[u8], then: impl FnOnce(Triple<'_>) -> Result<()>) -> Result<()> {
    use oxrdf::TermRef;

    fn term(term: TermRef<'_>) -> Term<'_> {
        match term {
            TermRef::NamedNode(node) => Term::iri(node.as_str()),
            TermRef::BlankNode(node) => Term(Namespace::Blank, node.as_str().as_bytes()),
            TermRef::Literal(literal) => Term(Namespace::Literal, literal.value().as_bytes()),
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
    then(Triple {
        subject: term(triple.subject.into()),
        predicate: term(triple.predicate.into()),
        object: term(triple.object),
    })
}

/// The fast path: parses a line that has only known namespaces, simple names and no escapes.
#[inline]
pub(super) fn plain(mut text: &[u8]) -> Option<(Triple<'_>, &[u8])> {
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

/// How many letters, digits and underscores `text` begins with. It reads eight bytes at a time, so
/// it gives `None` if the name is too near the end of `text`.
#[inline(always)]
fn name_length(text: &[u8]) -> Option<usize> {
    // Sets the top bit of each byte that is in the range; all must be below 0x80.
    let within =
        |word: u64, low: u8, high: u8| (word + each(0x80 - low)) & !(word + each(0x7f - high));
    let mut length = 0;
    loop {
        let word = u64::from_le_bytes(*text[length..].first_chunk()?);
        let ascii = word & each(0x7f);
        let letters = within(ascii | each(0x20), b'a', b'z');
        let in_name = letters | within(ascii, b'0', b'9') | within(ascii, b'_', b'_');
        match (!in_name | word) & each(0x80) {
            0 => length += 8,
            others => return Some(length + others.trailing_zeros() as usize / 8),
        }
    }
}

#[inline(always)]
fn plain_iri<'a>(text: &mut &'a [u8]) -> Option<Term<'a>> {
    let (space, name) = split_namespace(text.strip_prefix(b"<")?)?;
    let length = name_length(name)?;
    *text = skip_blanks(name[length..].strip_prefix(b">")?);
    Some(Term(space, &name[..length]))
}

#[inline]
fn plain_literal<'a>(text: &mut &'a [u8]) -> Option<Term<'a>> {
    let value = text.strip_prefix(b"\"")?;
    let length = value.iter().position(|&byte| !is_plain(byte))?;
    *text = value[length..].strip_prefix(b"\"^^")?;
    (plain_iri(text)?.0 == Namespace::Xsd).then_some(Term(Namespace::Literal, &value[..length]))
}

/// Whether `byte` simply stands for itself in a literal.
#[inline]
pub(super) fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\'
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}
