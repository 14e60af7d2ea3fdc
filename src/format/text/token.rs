//! The smallest parts of JSON: punctuation, strings and bare words.
//!
//! serde_json would refuse the `NaN` and `Infinity` that many loggers write, and with them the
//! row's other values; nor would it keep every digit of a time such as `1706733000.123456789`.

use super::record::Limits;
use crate::{error::Error, format::numeral::Numeral};

pub(super) enum JsonError {
    /// The text ran out.
    Short,
    Expected(&'static str),
    Limit(Error),
    /// The object cannot be held in memory as a whole.
    TooLarge,
}

pub(super) fn too_deep(limits: Limits) -> JsonError {
    let most = limits.json_depth;
    let cause = format!("JSON nests more than {most} deep; --max-json-depth raises the limit");
    JsonError::Limit(Error::input(cause))
}

#[inline]
pub(super) fn peek(text: &mut &[u8]) -> Result<u8, JsonError> {
    *text = text.trim_ascii_start();
    text.first().copied().ok_or(JsonError::Short)
}

#[inline]
pub(super) fn eat(text: &mut &[u8], byte: u8) -> Result<bool, JsonError> {
    let found = peek(text)? == byte;
    *text = &text[usize::from(found)..];
    Ok(found)
}

/// Copies a member's key, and passes the colon after it.
#[inline]
pub(super) fn member_key(text: &mut &[u8], out: &mut Vec<u8>) -> Result<(), JsonError> {
    if !eat(text, b'"')? {
        return Err(JsonError::Expected("a key in quotes"));
    }
    unescape(text, out)?;
    if eat(text, b':')? { Ok(()) } else { Err(JsonError::Expected("a colon")) }
}

/// Copies a string or a bare word, and says whether it was bare.
pub(super) fn scalar(text: &mut &[u8], out: &mut Vec<u8>) -> Result<bool, JsonError> {
    if eat(text, b'"')? {
        return unescape(text, out).map(|()| false);
    }
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
    let (word, rest) = text.split_at(text.iter().take_while(in_word).count());
    match word {
        b"null" => {}
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => out.extend_from_slice(word),
        [_, ..] if Numeral::parse(word) != Numeral::Text => out.extend_from_slice(word),
        _ => return Err(JsonError::Expected("a JSON value")),
    }
    *text = rest;
    Ok(true)
}

/// Copies a string whose opening quote has been passed.
#[inline(always)]
fn unescape(text: &mut &[u8], out: &mut Vec<u8>) -> Result<(), JsonError> {
    loop {
        let stop = text.iter().position(|byte| matches!(byte, b'"' | b'\\' | b'\n' | b'\r'));
        let (plain, rest) = text.split_at(stop.unwrap_or(text.len()));
        out.extend_from_slice(plain);
        *text = rest;
        let (character, length) = match rest {
            [b'"', ..] => {
                *text = &rest[1..];
                return Ok(());
            }
            [b'\\', ..] => {
                escape(rest).ok_or(JsonError::Expected("an escape such as \\n or \\u00e9"))?
            }
            _ => return Err(JsonError::Expected("a closing quote")),
        };
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        *text = &rest[length..];
    }
}

/// The character that the escape at the front of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)? as u16))
    };
    if let Some(at) = b"\"\\/bfnrt".iter().position(|letter| Some(letter) == text.get(1)) {
        return Some((b"\"\\/\x08\x0c\n\r\t"[at].into(), 2));
    }
    let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}
