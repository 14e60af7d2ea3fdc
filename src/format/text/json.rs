//! Flattens JSON objects into rows: `{"a":{"b":1},"c":[2]}` has the columns `a.b` and `c[0]`.
//!
//! serde_json would refuse the `NaN` and `Infinity` that many loggers write, and with them the
//! row's other values; nor would it keep every digit of a time such as `1706733000.123456789`.

use memchr::memchr2;

use super::record::{Limits, Parsed, Record};
use crate::{
    error::{Error, Result},
    format::{
        lines::{Lines, MAX_LINE_BYTES},
        numeral::Numeral,
        printable::quoted,
        table::schema::{MAX_NAME_BYTES, Schema},
    },
};

/// Reads objects that stand one after another, or in one array.
#[derive(Clone, Debug, Default)]
pub(crate) struct Json {
    /// The column name of the value being read, such as `a.b[2]`.
    path: Vec<u8>,
    /// For each open object or array: its path's length, and for an array the next index.
    open: Vec<(usize, Option<usize>)>,
}

enum JsonError {
    /// The text ran out.
    Short,
    Expected(&'static str),
    Limit(Error),
}

impl Json {
    /// Whether a text that begins with `line` is JSON.
    pub(crate) fn begins(line: &[u8]) -> bool {
        let inner = line.strip_prefix(b"[").map(<[u8]>::trim_ascii);
        line.starts_with(b"{") || matches!(inner, Some([] | [b'{', ..] | b"]"))
    }

    /// Takes the next object from `text`; `None` if it is not all there yet.
    pub(super) fn cut(
        &mut self,
        text: &mut &[u8],
        end: bool,
        lines: &mut Lines,
        (schema, limits): (&mut Schema, Limits),
        row: &mut Record,
    ) -> Result<Option<Parsed>> {
        row.clear();
        let between = |byte: &&u8| b" \t,[]\xef\xbb\xbf".contains(byte);
        let mut rest = &text[text.iter().take_while(between).count()..];
        let outcome = match rest.first() {
            None => return Ok(lines.take(text, end).map(|_| Parsed::Row)),
            Some(b'\n' | b'\r') => {
                // Only this byte is taken: it may be the LF of a CRLF, and end no line of its own.
                lines.take(&mut &text[..=text.len() - rest.len()], false);
                *text = &rest[1..];
                return Ok(Some(Parsed::Row));
            }
            Some(b'{') => self.flatten(&mut rest, schema, limits, row),
            Some(_) => Err(JsonError::Expected("a JSON object")),
        };
        let mut read = &text[..text.len() - rest.len()];
        let one_line = memchr2(b'\n', b'\r', read).is_none();
        let too_long = read.len() > MAX_LINE_BYTES && !one_line;
        let cause = match outcome {
            Err(JsonError::Limit(error)) => return Err(error),
            Ok(()) if !too_long => {
                while lines.take(&mut read, false).is_some() {}
                // Taking the usual line end here spares a call for an empty record.
                if rest.starts_with(b"\n") {
                    lines.skip(1);
                    rest = &rest[1..];
                }
                *text = rest;
                return Ok(Some(Parsed::Row));
            }
            Err(JsonError::Short) if !end && !too_long => return Ok(None),
            Err(JsonError::Expected(what)) if one_line => {
                let found = &rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
                format!("expected {what}, found {}", quoted(found))
            }
            _ => "the JSON object is not complete".to_owned(),
        };
        Ok(lines.take(text, end).map(|_| Parsed::Bad(cause)))
    }

    fn flatten(
        &mut self,
        text: &mut &[u8],
        schema: &mut Schema,
        limits: Limits,
        row: &mut Record,
    ) -> Result<(), JsonError> {
        self.path.clear();
        self.open.clear();
        loop {
            let mut first = false;
            match peek(text)? {
                bracket @ (b'{' | b'[') => {
                    if self.open.len() >= limits.json_depth {
                        return Err(JsonError::Limit(too_deep(limits)));
                    }
                    self.open.push((self.path.len(), (bracket == b'[').then_some(0)));
                    (*text, first) = (&text[1..], true);
                }
                _ if self.path.len() > MAX_NAME_BYTES => {
                    return Err(JsonError::Expected("a key of at most 512 bytes before the value"));
                }
                _ => {
                    let start = row.text.len();
                    let literal = scalar(text, &mut row.text)?;
                    let column = schema.column_of_key(&self.path, row.fields.len());
                    row.push(column, start..row.text.len(), literal);
                    let columns = schema.names().len().max(row.fields.len());
                    limits.check_columns(columns).map_err(JsonError::Limit)?;
                }
            }
            if !self.step_to_next_value(text, first)? {
                return Ok(());
            }
        }
    }

    /// Passes closing brackets, a comma and a key; false once the outermost object is closed.
    fn step_to_next_value(&mut self, text: &mut &[u8], mut first: bool) -> Result<bool, JsonError> {
        while let Some((length, index)) = self.open.last_mut() {
            let close = if index.is_some() { b']' } else { b'}' };
            let separated = first || eat(text, b',')?;
            if eat(text, close)? {
                self.open.pop();
                first = false;
                continue;
            }
            if !separated {
                return Err(JsonError::Expected("a comma or a closing bracket"));
            }
            self.path.truncate(*length);
            if let Some(index) = index {
                let mut digits = itoa::Buffer::new();
                self.path
                    .extend([b"[", digits.format(*index).as_bytes(), b"]"].into_iter().flatten());
                *index += 1;
                return Ok(true);
            }
            if *length > 0 {
                self.path.push(b'.');
            }
            if !eat(text, b'"')? {
                return Err(JsonError::Expected("a key in quotes"));
            }
            unescape(text, &mut self.path)?;
            return if eat(text, b':')? { Ok(true) } else { Err(JsonError::Expected("a colon")) };
        }
        Ok(false)
    }
}

fn too_deep(limits: Limits) -> Error {
    let most = limits.json_depth;
    Error::input(format!("JSON nests more than {most} deep; --max-json-depth raises the limit"))
}

#[inline]
fn peek(text: &mut &[u8]) -> Result<u8, JsonError> {
    *text = text.trim_ascii_start();
    text.first().copied().ok_or(JsonError::Short)
}

#[inline]
fn eat(text: &mut &[u8], byte: u8) -> Result<bool, JsonError> {
    let found = peek(text)? == byte;
    *text = &text[usize::from(found)..];
    Ok(found)
}

/// Copies a string or a bare word, and says whether it was bare.
fn scalar(text: &mut &[u8], out: &mut Vec<u8>) -> Result<bool, JsonError> {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::format::Table;

    fn cells(text: &str) -> Option<Vec<(String, String)>> {
        let (mut schema, mut row) = (Schema::default(), Record::default());
        let context = (&mut schema, Limits::of(&Table::new()));
        let cut = Json::default().cut(
            &mut text.as_bytes(),
            true,
            &mut Lines::default(),
            context,
            &mut row,
        );
        let cells = row.fields.iter().map(|cell| {
            (
                schema.names()[cell.column].clone(),
                String::from_utf8_lossy(row.text_of(cell)).into_owned(),
            )
        });
        matches!(cut, Ok(Some(Parsed::Row))).then(|| cells.collect())
    }

    #[test]
    fn takes_what_loggers_write_and_no_more() {
        let found = cells(r#"{"a":NaN,"b":-Infinity,"\u00e9":"\ud83d\ude00\/",}"#).unwrap();
        let expected = [("a", "NaN"), ("b", "-Infinity"), ("é", "😀/")];
        assert_eq!(found, expected.map(|(key, text)| (key.to_owned(), text.to_owned())));
        for bad in [
            r#"{"a":}"#,
            r#"{"a":1 2}"#,
            r#"{"a":[1}}"#,
            r#"{a:1}"#,
            r#"{"a":"\ud83d"}"#,
            r#"{"a":oops}"#,
            r#"{"a":1"#,
            "[1]",
        ] {
            assert_eq!(cells(bad), None, "{bad}");
        }
    }

    fn flatten(path: String, value: &Value) -> Vec<(String, String)> {
        let dot = if path.is_empty() { "" } else { "." };
        match value {
            Value::Object(map) => {
                map.iter().flat_map(|(key, v)| flatten(format!("{path}{dot}{key}"), v)).collect()
            }
            Value::Array(items) => items
                .iter()
                .zip(0..)
                .flat_map(|(v, at)| flatten(format!("{path}[{at}]"), v))
                .collect(),
            Value::String(text) => vec![(path, text.trim().to_owned())],
            Value::Null => vec![(path, String::new())],
            other => vec![(path, other.to_string())],
        }
    }

    fn object() -> impl Strategy<Value = Value> {
        const TEXT: &str = "[aé😀\"\\\\\n\r\u{1}{},:]{1,4}";
        let scalar = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            TEXT.prop_map(Value::from),
        ];
        let members = |value| prop::collection::vec((TEXT, value), 0..4).prop_map(Value::from_iter);
        let nested = scalar.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                members(inner)
            ]
        });
        members(nested.boxed())
    }

    proptest! {
        #![proptest_config(crate::format::seeded(300))]

        #[test]
        fn what_serde_json_writes_is_read_back(object in object()) {
            for text in [object.to_string(), format!("{object:#}")] {
                prop_assert_eq!(cells(&text), Some(flatten(String::new(), &object)));
            }
        }
    }
}
