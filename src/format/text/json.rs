//! Flattens JSON objects into rows: `{"a":{"b":1},"c":[2]}` has the columns `a.b` and `c[0]`.

use std::{ops::Range, sync::Arc};

use memchr::memchr2;

use super::{
    document::Document,
    record::{Limits, Parsed, Record},
    token::{JsonError, eat, member_key, peek, scalar, too_deep},
    tree::Tree,
};
use crate::{
    error::{Error, Result},
    format::{
        lines::{Lines, MAX_LINE_BYTES},
        printable::quoted,
        table::schema::{MAX_NAME_BYTES, Schema},
    },
};

/// The longest object on several lines that may hold many rows.
const MAX_DOCUMENT_BYTES: usize = 32 << 20;

/// Reads objects that stand one after another, or in one array.
#[derive(Clone, Debug, Default)]
pub(crate) struct Json {
    /// The column name of the value being read, such as `a.b[2]`.
    path: Vec<u8>,
    /// For each open object or array: its path's length, and for an array the next index.
    open: Vec<(usize, Option<usize>)>,
    /// Whether arrays of objects or arrays hold rows. The first object that has an array decides.
    arrays_hold_rows: Option<bool>,
    /// The object whose rows are being given out. Its text is taken with its last row.
    cursor: Option<Cursor>,
    /// A long object that was not all there is parsed again once this much text is.
    retry_at: usize,
}

#[derive(Clone, Debug)]
struct Cursor {
    document: Arc<Document>,
    next: usize,
    /// Where the document is in the text.
    span: Range<usize>,
    /// The last row's place in the text, and how many line ends come before it.
    row: (Range<usize>, u64),
}

impl Json {
    /// Whether a text that begins with `line` is JSON.
    pub(crate) fn begins(line: &[u8]) -> bool {
        let inner = line.strip_prefix(b"[").map(<[u8]>::trim_ascii);
        line.starts_with(b"{") || matches!(inner, Some([] | [b'{' | b'[', ..] | b"]"))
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
        self.cursor.take_if(|cursor| cursor.next == cursor.document.rows());
        if self.cursor.is_some() {
            return self.next_of_document(text, lines, (schema, limits), row);
        }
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
            Some(b'{') if text.len() < self.retry_at && !end => return Ok(None),
            Some(b'{') => {
                let (start, columns) = (text.len() - rest.len(), schema.names().len());
                match self.object(&mut rest, schema, limits, row) {
                    Ok(Some(document)) => {
                        let (document, span) = (Arc::new(document), start..text.len() - rest.len());
                        self.cursor = Some(Cursor { document, next: 0, span, row: (0..0, 0) });
                        schema.truncate(columns);
                        row.clear();
                        return self.next_of_document(text, lines, (schema, limits), row);
                    }
                    outcome => outcome.map(drop),
                }
            }
            Some(_) => Err(JsonError::Expected("a JSON object")),
        };
        let mut read = &text[..text.len() - rest.len()];
        let one_line = memchr2(b'\n', b'\r', read).is_none();
        let too_long = read.len() > MAX_LINE_BYTES && !one_line;
        let cause = match outcome {
            Err(JsonError::Limit(error)) => return Err(error),
            Err(JsonError::TooLarge) => {
                return Err(Error::input(
                    "the JSON object has more than 32 MiB or 2,000,000 values; write its rows as \
                     JSON Lines, or in a bare array",
                ));
            }
            Err(JsonError::Short) if !end && self.retry_at > 0 => return Ok(None),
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

    /// Takes an object as one `row`, or else returns it as a document of many.
    fn object(
        &mut self,
        text: &mut &[u8],
        schema: &mut Schema,
        limits: Limits,
        row: &mut Record,
    ) -> Result<Option<Document>, JsonError> {
        let (start, columns) = (*text, schema.names().len());
        self.retry_at = 0;
        if self.flatten(text, schema, limits, row, self.arrays_hold_rows == Some(false))? {
            return Ok(None);
        }
        *text = start;
        let tree = Tree::parse(text, limits);
        let length = start.len() - text.len();
        match tree.map(Document::new) {
            _ if length > MAX_DOCUMENT_BYTES => return Err(JsonError::TooLarge),
            Ok(Some(document)) => {
                self.arrays_hold_rows = Some(true);
                return Ok(Some(document));
            }
            Ok(None) => _ = self.arrays_hold_rows.get_or_insert(false),
            Err(JsonError::Expected(_)) => {}
            Err(error) => {
                self.retry_at = if length > MAX_LINE_BYTES / 4 { length + length / 4 } else { 0 };
                return Err(error);
            }
        }
        *text = start;
        schema.truncate(columns);
        row.clear();
        self.flatten(text, schema, limits, row, true).map(|_| None)
    }

    fn next_of_document(
        &mut self,
        text: &mut &[u8],
        lines: &mut Lines,
        (schema, limits): (&mut Schema, Limits),
        row: &mut Record,
    ) -> Result<Option<Parsed>> {
        // A second reader of the same file may not have got to the document's end yet.
        let cursor = self.cursor.as_mut().filter(|cursor| cursor.span.end <= text.len());
        let Some(cursor) = cursor else { return Ok(None) };
        let (node, start) = (cursor.document.row(cursor.next, schema, row), cursor.span.start);
        cursor.row = (start + node.source.start..start + node.source.end, node.lines);
        cursor.next += 1;
        limits.check_columns(schema.names().len())?;
        if cursor.next == cursor.document.rows() {
            let mut read;
            (read, *text) = text.split_at(cursor.span.end);
            while lines.take(&mut read, false).is_some() {}
        }
        Ok(Some(Parsed::Row))
    }

    /// If the last row was one of a document's: where it is in the text that [`cut`](Self::cut) was
    /// given, and how many line ends come before it.
    pub(super) fn place_in_document(&self) -> Option<(Range<usize>, u64)> {
        self.cursor.as_ref().map(|cursor| cursor.row.clone())
    }

    /// Whether some of a document's rows have been taken, and others not.
    pub(super) fn is_within_document(&self) -> bool {
        self.cursor.as_ref().is_some_and(|it| (1..it.document.rows()).contains(&it.next))
    }

    /// What earlier objects have settled; `None` within an object.
    pub(super) fn knowledge(&self) -> Option<Option<bool>> {
        let is_between = self.cursor.as_ref().is_none_or(|it| it.next == it.document.rows());
        (is_between && self.retry_at == 0).then_some(self.arrays_hold_rows)
    }

    /// Lets the last row come again, if its text is offered again.
    pub(super) fn step_back(&mut self) {
        if let Some(cursor) = &mut self.cursor {
            cursor.next -= 1;
        }
    }

    /// Takes an object as one `row`. Unless it may have `arrays`, stops at one, or at a key that
    /// may be a time or an index, and returns false.
    fn flatten(
        &mut self,
        text: &mut &[u8],
        schema: &mut Schema,
        limits: Limits,
        row: &mut Record,
        arrays: bool,
    ) -> Result<bool, JsonError> {
        self.path.clear();
        self.open.clear();
        loop {
            let mut first = false;
            match peek(text)? {
                _ if !arrays && self.key_is_number() => return Ok(false),
                b'[' if !arrays && !text[1..].trim_ascii_start().starts_with(b"]") => {
                    return Ok(false);
                }
                bracket @ (b'{' | b'[') => {
                    if self.open.len() >= limits.json_depth {
                        return Err(too_deep(limits));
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
                return Ok(true);
            }
        }
    }

    fn key_is_number(&self) -> bool {
        let start = self.open.last().map_or(0, |&(length, _)| length + usize::from(length > 0));
        self.path.get(start).is_some_and(u8::is_ascii_digit)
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
            return member_key(text, &mut self.path).map(|()| true);
        }
        Ok(false)
    }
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
        let cut = Json { arrays_hold_rows: Some(false), ..Json::default() }.cut(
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
