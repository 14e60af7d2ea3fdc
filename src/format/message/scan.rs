//! Splits a plain line of JSON into its cells and its skeleton, which is all the rest.

use std::ops::Range;

use crate::format::table::Cell;

/// Stands for a cell in the skeleton. No UTF-8 text holds it.
const HOLE: u8 = 0xFF;

/// The line that was scanned last.
#[derive(Default)]
pub(super) struct Scan {
    pub(super) skeleton: Vec<u8>,
    /// Each cell's place in the line, and whether it is in quotes.
    cells: Vec<(Range<usize>, bool)>,
    /// Each cell's place in the skeleton.
    holes: Vec<usize>,
    /// Whether the line was split to its end.
    is_whole: bool,
}

impl Scan {
    /// Gives up at an array, an escape, an empty string or a word that is not JSON's own. It does
    /// not check the syntax: lines with one skeleton are all sound if one of them is.
    pub(super) fn split(&mut self, line: &[u8]) -> Option<()> {
        self.is_whole =
            (self.is_whole && self.split_alike(line).is_some()) || self.split_anew(line).is_some();
        self.is_whole.then_some(())
    }

    /// Splits a line that has the last one's skeleton, which is compared rather than scanned.
    fn split_alike(&mut self, line: &[u8]) -> Option<()> {
        let (mut rest, mut compared) = (line, 0);
        for ((span, quoted), &hole) in self.cells.iter_mut().zip(&self.holes) {
            rest = rest.strip_prefix(&self.skeleton[compared..hole])?;
            let (start, length) =
                (line.len() - rest.len(), if *quoted { string(rest)? } else { word(rest)? });
            (*span, rest, compared) = (start..start + length, &rest[length..], hole + 1);
        }
        (rest == &self.skeleton[compared..]).then_some(())
    }

    fn split_anew(&mut self, line: &[u8]) -> Option<()> {
        self.skeleton.clear();
        self.cells.clear();
        self.holes.clear();
        let (mut at, mut copied, mut after_colon) = (0, 0, false);
        while let Some(&byte) = line.get(at) {
            let (span, quoted) = match byte {
                b'"' => (at + 1..at + 1 + string(&line[at + 1..])?, true),
                b'{' | b'}' | b',' | b':' | b' ' => {
                    (at, after_colon) = (at + 1, byte == b':' || (byte == b' ' && after_colon));
                    continue;
                }
                _ => (at..at + word(&line[at..])?, false),
            };
            at = span.end + usize::from(quoted);
            if std::mem::take(&mut after_colon) {
                self.skeleton.extend_from_slice(&line[copied..span.start]);
                self.holes.push(self.skeleton.len());
                self.skeleton.push(HOLE);
                copied = span.end;
                self.cells.push((span, quoted));
            }
        }
        self.skeleton.extend_from_slice(&line[copied..]);
        (line.ends_with(b"}") && !self.cells.is_empty()).then_some(())
    }

    /// The cell at `position` of the `line` that was split.
    #[inline]
    pub(super) fn cell<'a>(&self, line: &'a [u8], position: usize) -> Cell<'a> {
        let (span, quoted) = &self.cells[position];
        match &line[span.clone()] {
            text if *quoted => Cell::Text(text),
            b"null" => Cell::Literal(b""),
            text => Cell::Literal(text),
        }
    }

    pub(super) fn cells<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = Cell<'a>> {
        (0..self.cells.len()).map(move |position| self.cell(line, position))
    }
}

/// The length of a string whose opening quote has been passed.
#[inline]
fn string(text: &[u8]) -> Option<usize> {
    let length = text.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    (length > 0 && text[length] == b'"').then_some(length)
}

/// The length of a number, `true`, `false` or `null`.
#[inline]
fn word(text: &[u8]) -> Option<usize> {
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
    let word = &text[..text.iter().take_while(in_word).count()];
    let is_number = matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]);
    (is_number || matches!(word, b"true" | b"false" | b"null")).then_some(word.len())
}
