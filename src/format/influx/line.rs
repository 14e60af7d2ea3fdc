//! Takes one line apart.

use crate::format::{number, printable::quoted, table::schema::normalise};

/// A line that is well formed. Its names are still escaped.
#[derive(Debug)]
pub(super) struct Line<'a> {
    /// The measurement and the tags.
    pub(super) series: &'a [u8],
    pub(super) fields: Vec<(&'a [u8], Value<'a>)>,
    pub(super) time: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Number(f64),
    Text(&'a [u8]),
}

impl<'a> Line<'a> {
    /// Parses a trimmed line, or says what is wrong with it.
    pub(super) fn parse(line: &'a [u8]) -> Result<Self, String> {
        let expected =
            |what: &str, found: &[u8]| format!("expected {what}, found {}", quoted(found));
        let (series, rest) =
            split(line, b' ').ok_or_else(|| expected("a name and fields", line))?;
        if series.starts_with(b",") || tags(series).any(|tag| tag.is_none()) {
            return Err(expected("a name, and tags such as pump=P1", series));
        }
        let (mut rest, mut fields) = (rest.trim_ascii_start(), Vec::new());
        loop {
            let field = split(rest, b'=').filter(|(key, _)| is_key(key));
            let (key, text) = field.ok_or_else(|| expected("a field such as oil=60.2", rest))?;
            let (value, after) = value(text).ok_or_else(|| expected("a field's value", text))?;
            fields.push((key, value));
            match after {
                [b',', next @ ..] => rest = next,
                [] => return Ok(Self { series, fields, time: None }),
                [b' ', time @ ..] if is_integer(time.trim_ascii_start()) => {
                    return Ok(Self { series, fields, time: Some(time.trim_ascii_start()) });
                }
                _ => return Err(expected("a whole number as the time", after.trim_ascii_start())),
            }
        }
    }
}

pub(super) fn measurement(series: &[u8]) -> &[u8] {
    split(series, b',').map_or(series, |(measurement, _)| measurement)
}

/// Each tag's key and value, or `None` for one that is malformed.
pub(super) fn tags(series: &[u8]) -> impl Iterator<Item = Option<(&[u8], &[u8])>> {
    let mut rest = split(series, b',').map(|(_, tags)| tags);
    std::iter::from_fn(move || {
        let tag;
        (tag, rest) = split(rest?, b',').map_or((rest?, None), |(tag, rest)| (tag, Some(rest)));
        Some(split(tag, b'=').filter(|(key, value)| !key.is_empty() && !value.is_empty()))
    })
}

pub(super) fn unescape(name: &[u8]) -> String {
    normalise(name).replace("\\,", ",").replace("\\ ", " ").replace("\\=", "=")
}

/// What comes before and after the first `mark` that has no backslash before it.
fn split(text: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr_iter(mark, text).find(|&at| !text[..at].ends_with(b"\\"))?;
    Some((&text[..at], &text[at + 1..]))
}

fn is_key(key: &[u8]) -> bool {
    !key.is_empty() && split(key, b' ').is_none() && split(key, b',').is_none()
}

fn is_integer(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// The value at the front of `text`, and what follows it.
fn value(text: &[u8]) -> Option<(Value<'_>, &[u8])> {
    if let [b'"', string @ ..] = text {
        let mut escaped = false;
        let length = string.iter().position(|&byte| {
            let closes = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        })?;
        return Some((Value::Text(&string[..length]), &string[length + 1..]));
    }
    let (word, rest) = text.split_at(memchr::memchr2(b',', b' ', text).unwrap_or(text.len()));
    let number = match word {
        b"t" | b"T" | b"true" | b"True" | b"TRUE" => 1.0,
        b"f" | b"F" | b"false" | b"False" | b"FALSE" => 0.0,
        [digits @ .., b'i' | b'u'] if is_integer(digits) => number::parse(digits)?,
        _ => number::parse(word)?,
    };
    Some((Value::Number(number), rest))
}
