//! Cuts delimited text into cells.
//!
//! A CSV library would let one stray quote swallow the rows after it, and knows no padding around
//! quotes. Here a bad quote costs its own line only.

use memchr::memchr;

use super::record::{Limits, Parsed, Record};
use crate::{
    error::Result,
    format::lines::{Lines, MAX_LINE_BYTES},
};

/// Takes the next row from `text`; `None` if it is not all there yet. Columns are positions.
pub(crate) fn cut(
    text: &mut &[u8],
    end: bool,
    lines: &mut Lines,
    (delimiter, limits): (u8, Limits),
    row: &mut Record,
) -> Result<Option<Parsed>> {
    row.clear();
    let (mut rest, mut count) = (*text, lines.clone());
    let Some(line) = count.take(&mut rest, end) else { return Ok(None) };
    // Files that were joined end to end keep their byte-order marks.
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    // Parted at its spaces, `# time value` would have a cell too many.
    let line = match line {
        [b'#', b' ', first, ..] if delimiter == b' ' && first.is_ascii_alphabetic() => &line[2..],
        _ => line,
    };
    let mut outcome = Parsed::Row;
    if delimiter != b' ' && memchr(b'"', line).is_none() {
        cut_plain(line, delimiter, limits, row)?;
    } else {
        let mut quoted = Quoted { line, rest, end, lines: count.clone(), left: limits.row_lines };
        match quoted.cut(delimiter, limits, row)? {
            None => return Ok(None),
            Some(Parsed::Row) => (rest, count) = (quoted.rest, quoted.lines),
            Some(bad) => outcome = bad,
        }
    }
    (*text, *lines) = (rest, count);
    Ok(Some(outcome))
}

#[inline]
fn cut_plain(line: &[u8], delimiter: u8, limits: Limits, row: &mut Record) -> Result<()> {
    row.text.extend_from_slice(line);
    let mut start = 0;
    for cell in line.split(|&byte| byte == delimiter) {
        row.push(row.fields.len(), start..start + cell.len(), false);
        limits.check_columns(row.fields.len())?;
        start += cell.len() + 1;
    }
    Ok(())
}

/// A row that may run over several lines.
struct Quoted<'a> {
    /// What is left of the current line.
    line: &'a [u8],
    rest: &'a [u8],
    end: bool,
    lines: Lines,
    /// How many lines the row may still take, the current one included.
    left: usize,
}

impl Quoted<'_> {
    fn cut(&mut self, delimiter: u8, limits: Limits, row: &mut Record) -> Result<Option<Parsed>> {
        loop {
            let start = row.text.len();
            self.skip_padding(delimiter);
            let quoted = self.line.first() == Some(&b'"');
            if quoted {
                match self.unquote(&mut row.text) {
                    None => return Ok(None),
                    Some(true) => {}
                    Some(false) => return Ok(Some(unclosed(limits))),
                }
            }
            let length = memchr(delimiter, self.line).unwrap_or(self.line.len());
            let (cell, after) = self.line.split_at(length);
            if !quoted {
                row.text.extend_from_slice(cell);
            } else if !cell.trim_ascii().is_empty() {
                let stray = || Parsed::Bad("there is text after a closing quote".to_owned());
                let one_line = self.left == limits.row_lines;
                return Ok(Some(if one_line { stray() } else { unclosed(limits) }));
            }
            row.push(row.fields.len(), start..row.text.len(), false);
            limits.check_columns(row.fields.len())?;
            match after.split_first() {
                Some((_, next)) => self.line = next,
                None => return Ok(Some(Parsed::Row)),
            }
        }
    }

    fn skip_padding(&mut self, delimiter: u8) {
        let padding = |&&byte: &&u8| byte == b' ' || (byte == b'\t' && delimiter != b'\t');
        self.line = &self.line[self.line.iter().take_while(padding).count()..];
    }

    /// Copies a quoted cell, and says whether it was closed; `None` if that is not known yet.
    fn unquote(&mut self, text: &mut Vec<u8>) -> Option<bool> {
        self.line = &self.line[1..];
        loop {
            let quote = memchr(b'"', self.line);
            text.extend_from_slice(&self.line[..quote.unwrap_or(self.line.len())]);
            match quote.map(|at| &self.line[at + 1..]) {
                Some([b'"', after @ ..]) => {
                    text.push(b'"');
                    self.line = after;
                }
                Some(after) => {
                    self.line = after;
                    return Some(true);
                }
                None if self.left <= 1 || text.len() > MAX_LINE_BYTES => return Some(false),
                None => {
                    let Some(line) = self.lines.take(&mut self.rest, self.end) else {
                        return self.end.then_some(false);
                    };
                    text.push(b'\n');
                    (self.line, self.left) = (line, self.left - 1);
                }
            }
        }
    }
}

fn unclosed(limits: Limits) -> Parsed {
    Parsed::Bad(format!(
        "a quote is not closed (a row may span {} lines; --max-row-lines raises the limit)",
        limits.row_lines
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::format::Table;

    /// Each row's cells, or `None` for a bad one.
    fn rows(mut text: &[u8], delimiter: u8) -> Vec<Option<Vec<String>>> {
        let (mut lines, mut row, mut rows) = (Lines::default(), Record::default(), Vec::new());
        let syntax = (delimiter, Limits::of(&Table::new()));
        while let Some(outcome) = cut(&mut text, true, &mut lines, syntax, &mut row).unwrap() {
            let cells = row.texts().map(|cell| String::from_utf8_lossy(cell).into_owned());
            rows.push(matches!(outcome, Parsed::Row).then(|| cells.collect()));
        }
        rows
    }

    fn good(cells: &[&str]) -> Option<Vec<String>> {
        Some(cells.iter().map(|&cell| cell.to_owned()).collect())
    }

    #[test]
    fn a_bad_quote_costs_only_its_line() {
        let text = b"1,\"a\n2, \"b,c\" ,5\" pipe\n\"3\"x,d\n4,\"e\n5,f";
        let expected = [None, good(&["2", "b,c", "5\" pipe"]), None, None, good(&["5", "f"])];
        assert_eq!(rows(text, b','), expected);
    }

    #[test]
    fn a_run_of_spaces_is_one_delimiter() {
        assert_eq!(rows(b"  1   \"a b\"  c", b' '), [good(&["1", "a b", "c"])]);
    }

    proptest! {
        #![proptest_config(crate::format::seeded(500))]

        #[test]
        fn what_the_csv_crate_writes_is_read_back(
            table in prop::collection::vec(prop::collection::vec("[aé,;\t\"\n ]{0,5}", 3), 1..5),
            delimiter in prop::sample::select(&b",;\t"[..]),
            ending in prop::sample::select(&[csv::Terminator::CRLF, csv::Terminator::Any(b'\r')][..]),
            quotes in prop::sample::select(&[csv::QuoteStyle::Always, csv::QuoteStyle::Necessary][..]),
        ) {
            let mut writer = csv::WriterBuilder::new();
            let mut writer = writer.delimiter(delimiter).terminator(ending).quote_style(quotes).from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let trimmed = |row: &Vec<String>| Some(row.iter().map(|cell| cell.trim().to_owned()).collect());
            let expected: Vec<_> = table.iter().map(trimmed).collect();
            prop_assert_eq!(rows(&writer.into_inner().unwrap(), delimiter), expected);
        }
    }
}
