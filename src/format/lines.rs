//! Cuts bytes into lines, which end with LF, CRLF or CR.

use std::{
    io::{self, Read},
    ops::Range,
};

use memchr::{memchr, memchr2, memrchr, memrchr2};

use crate::error::{Error, Result};

/// The default limit on a line's length: room for a table of 100,000 columns.
pub(crate) const MAX_LINE_BYTES: usize = 4 << 20;

/// The size of one read: few enough bytes to stay in the cache until they are decoded.
const READ_BYTES: usize = 128 << 10;

/// Counts lines as they are taken from the front of a text that comes in pieces.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    count: u64,
    /// The last piece ended with a CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl Lines {
    /// How many lines were taken, which is also the number of the last one.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Counts lines that were taken by other means.
    pub(crate) fn skip(&mut self, lines: u64) {
        *self = Self { count: self.count + lines, after_cr: false };
    }

    /// Takes the next line without its ending, which it may lack only at the `end`.
    #[inline]
    pub(crate) fn take<'a>(&mut self, text: &mut &'a [u8], end: bool) -> Option<&'a [u8]> {
        if self.after_cr && !text.is_empty() {
            self.after_cr = false;
            *text = text.strip_prefix(b"\n").unwrap_or(text);
        }
        let (line, rest) = match memchr2(b'\n', b'\r', text) {
            Some(at) if text[at..].starts_with(b"\r\n") => (&text[..at], &text[at + 2..]),
            Some(at) => {
                self.after_cr = text[at..] == *b"\r";
                (&text[..at], &text[at + 1..])
            }
            None if end && !text.is_empty() => text.split_at(text.len()),
            None => return None,
        };
        *text = rest;
        self.count += 1;
        Some(line)
    }
}

/// The lines of `text` that are not blank, trimmed.
pub(super) fn non_blank_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut lines = Lines::default();
    std::iter::from_fn(move || lines.take(&mut text, true))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

/// The lines that begin within the first `bytes` of `text`, as far as they end with an LF.
pub(super) fn whole_lines(text: &[u8], bytes: usize) -> &[u8] {
    let last = bytes.saturating_sub(1).min(text.len());
    let end = memchr(b'\n', &text[last..]).map(|at| last + at).or_else(|| memrchr(b'\n', text));
    &text[..end.map_or(0, |end| end + 1)]
}

/// Trims both ends, since a piece of text may begin with the second half of a CRLF.
pub(super) fn trim_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\n' | b'\r', rest @ ..] | [rest @ .., b'\n' | b'\r'] = text {
        text = rest;
    }
    text
}

/// Text that was read and is not yet used, with no line longer than a limit.
#[derive(Debug)]
pub(crate) struct LineBuffer {
    bytes: Vec<u8>,
    /// `start..whole` are whole lines, and `whole..filled` is the beginning of the next.
    start: usize,
    whole: usize,
    filled: usize,
    /// How many bytes of the input have been read.
    position: u64,
    max_line: usize,
    ended: bool,
}

impl LineBuffer {
    pub(crate) fn new(max_line: usize) -> Self {
        Self {
            bytes: Vec::new(),
            start: 0,
            whole: 0,
            filled: 0,
            position: 0,
            max_line,
            ended: false,
        }
    }

    /// The whole lines; once the input has ended, also a last one with no ending.
    pub(crate) fn lines(&self) -> &[u8] {
        &self.bytes[self.start..self.whole]
    }

    /// All that is not yet used, whole lines or not.
    pub(crate) fn unused(&self) -> &[u8] {
        &self.bytes[self.start..self.filled]
    }

    /// The first lines, up to the one that reaches `bytes`. The size of the reads does not matter.
    pub(crate) fn head(&self, bytes: usize) -> &[u8] {
        let lines = self.lines();
        let end = lines.get(bytes - 1..).and_then(|rest| memchr2(b'\n', b'\r', rest));
        end.map_or(lines, |end| &lines[..bytes + end])
    }

    /// Where in the input the [`unused`](Self::unused) text is.
    pub(crate) fn span(&self) -> Range<u64> {
        self.position - self.unused().len() as u64..self.position
    }

    /// Drops the unused text, since reading goes on at `position`.
    pub(crate) fn skip_to(&mut self, position: u64) {
        *self =
            Self { bytes: std::mem::take(&mut self.bytes), position, ..Self::new(self.max_line) };
    }

    pub(crate) fn max_line(&self) -> usize {
        self.max_line
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    pub(crate) fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }

    /// The number of the line after [`lines`](Self::lines), given how many were `used` before them.
    pub(crate) fn next_line(&self, used: u64) -> u64 {
        let (mut lines, mut text) = (Lines { count: used, after_cr: false }, self.lines());
        while lines.take(&mut text, false).is_some() {}
        lines.count + 1
    }

    /// Reads once. After an error, the lines before the faulty one can still be used.
    pub(crate) fn read_from(&mut self, reader: &mut (impl Read + ?Sized)) -> Result<()> {
        self.make_room();
        let count = loop {
            match reader.read(&mut self.bytes[self.filled..][..READ_BYTES]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(Error::input(error));
                }
                result => break result?,
            }
        };
        if count == 0 {
            (self.whole, self.ended) = (self.filled, true);
        }
        let mut searched = self.filled;
        self.filled += count;
        self.position += count as u64;
        // Each step jumps ahead by the limit and looks back for a line end, so that checking the
        // lengths touches few bytes.
        while searched < self.filled {
            let reach = self.filled.min((self.whole + 1).saturating_add(self.max_line));
            if let Some(at) = memrchr2(b'\n', b'\r', &self.bytes[searched..reach]) {
                self.whole = searched + at + 1;
            } else if reach - self.whole > self.max_line {
                return Err(Error::input(format!(
                    "the line is longer than {} bytes; --max-line-bytes raises the limit",
                    self.max_line
                )));
            }
            searched = reach;
        }
        Ok(())
    }

    fn make_room(&mut self) {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.filled, 0);
            (self.whole, self.filled) = (self.whole - self.start, self.filled - self.start);
            self.start = 0;
        }
        if self.bytes.len() < self.filled + READ_BYTES {
            self.bytes.resize(self.filled + READ_BYTES, 0);
        }
    }
}
