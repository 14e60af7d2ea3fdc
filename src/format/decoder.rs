//! What every format implements, and what it hands back.

use std::any::Any;

use crate::{error::Result, event::Reading};

/// Turns the text of one input into readings, however it is cut into pieces.
///
/// It does no I/O, so that files, pipes and brokers' messages can all feed it.
pub(crate) trait Decoder: Send {
    /// Decodes whole records from the front of `text`, and returns how many bytes it used.
    ///
    /// It may stop early once `out` is full. The caller offers the rest again, with more
    /// behind it if nothing was used. `end` says that nothing follows `text`; the input is
    /// finished when such a call uses nothing, and passes no line.
    ///
    /// An error carries its line; the caller adds the input's name.
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize>;

    /// A way for other threads to decode the following records, if the decoder is between two.
    ///
    /// Unless the text is known to be UTF-8, the first line that is not ASCII settles that.
    fn fast_path(&self, _is_utf8: bool) -> Option<Box<dyn FastPath>> {
        None
    }

    /// Moves past the next records, which a [`fast_path`](Self::fast_path) has decoded instead.
    /// Refuses if it might not have read them alike.
    fn skip(&mut self, _: &Passage) -> bool {
        false
    }

    /// How many lines it has used.
    fn lines(&self) -> u64;

    /// The position of its latest row, given that it has `used` the text up to there.
    ///
    /// A resumed run drops the rows up to a saved position. So positions must rise from row to row
    /// and never depend on which readings are wanted, and `decode` must not stop within a row.
    fn position(&self, used: u64) -> u64 {
        used
    }

    /// How much of its file it has read, from 0 to 1, if it reads that itself.
    fn share_read(&self) -> f64 {
        0.0
    }

    /// Whether each row has just one reading, so that readings at one time are not one row.
    fn is_long(&self) -> bool {
        false
    }

    /// Whether the settings of a [`Table`](crate::format::Table) apply to this format.
    fn is_table(&self) -> bool {
        false
    }
}

/// Decodes well-formed records that mean the same wherever they stand, so that several threads can
/// each take a part of one file. It leaves all other records to the [`Decoder`].
pub(crate) trait FastPath: Send {
    /// The offset at which a record seems to begin in `text`, which begins with a line.
    fn find(&self, _text: &[u8]) -> Option<usize> {
        Some(0)
    }

    /// Decodes one or more records from the front of `text`, or adds nothing to `out`. It takes
    /// none that begins after the first `wanted` bytes.
    ///
    /// If the caller `can_wait` for more text, one that is likely to be too short is not tried.
    fn take(
        &mut self,
        text: &[u8],
        wanted: usize,
        can_wait: bool,
        out: &mut Decoded<'_>,
    ) -> Attempt;

    /// Ends a run of consecutive records, which gave `out`. Returns what the decoder must know to
    /// [skip](Decoder::skip) them, or `None` if it must decode them itself after all.
    fn finish(&mut self, _out: &Decoded<'_>) -> Option<Box<dyn Any + Send>> {
        Some(Box::new(()))
    }
}

/// Consecutive records that a [`FastPath`] has decoded.
#[derive(Debug, Default)]
pub(crate) struct Passage {
    pub(crate) bytes: u64,
    pub(crate) lines: u64,
    pub(crate) trace: Option<Box<dyn Any + Send>>,
}

/// The outcome of [`FastPath::take`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Attempt {
    Taken {
        bytes: usize,
        lines: u64,
    },
    /// The text ends too soon to tell.
    Short,
    Declined,
}

/// What a [`Decoder`] found.
#[derive(Debug)]
pub(crate) struct Decoded<'a> {
    pub(crate) readings: &'a mut Vec<Reading>,
    /// The number of `readings` at which the decoder should return.
    pub(crate) limit: usize,
    /// No more text is at hand, so whatever can be decoded must be. Otherwise a decoder may
    /// leave whole records for later, if it works better with more in view.
    pub(crate) idle: bool,
    /// Malformed rows that were skipped, in order.
    pub(crate) rejects: Vec<Reject>,
    pub(crate) notes: Vec<Note>,
    /// Values that were empty, NaN or infinite.
    pub(crate) missing: u64,
    /// What the metadata does not list: a table's readings, and DEBS rows of unknown machines.
    pub(crate) unlisted: u64,
}

impl<'a> Decoded<'a> {
    pub(crate) fn new(readings: &'a mut Vec<Reading>, limit: usize) -> Self {
        let (rejects, notes) = (Vec::new(), Vec::new());
        Self { readings, limit, idle: true, rejects, notes, missing: 0, unlisted: 0 }
    }

    /// Whether the decoder should return. One reject is enough, since it may end a strict run.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.readings.len() >= self.limit || !self.rejects.is_empty()
    }

    pub(crate) fn reject(&mut self, line: u64, cause: String, text: &[u8]) {
        self.rejects.push(Reject { line, cause, text: text.to_vec(), after: self.readings.len() });
    }
}

/// A malformed row.
#[derive(Debug, PartialEq)]
pub(crate) struct Reject {
    pub(crate) line: u64,
    pub(crate) cause: String,
    pub(crate) text: Vec<u8>,
    /// How many `readings` came before it, so that a strict run can stop exactly there.
    pub(crate) after: usize,
}

/// A line for the user.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// How the input is being read.
    Understood(String),
    Warning(String),
}
