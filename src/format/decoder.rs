use crate::{error::Result, event::Reading};

/// Turns the text of one input into readings, however it is cut into pieces.
///
/// It does no I/O, so that files, pipes and brokers' messages can all feed it.
pub(crate) trait Decoder: Send {
    /// Decodes whole records from the front of `text`, and returns how many bytes it used.
    ///
    /// It may stop early once `out` is full. The caller offers the rest again, with more
    /// behind it if nothing was used. `end` says that nothing follows `text`.
    ///
    /// An error carries its line; the caller adds the input's name.
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize>;
}

/// What a [`Decoder`] found.
#[derive(Debug)]
pub(crate) struct Decoded<'a> {
    pub(crate) readings: &'a mut Vec<Reading>,
    /// The number of `readings` at which it is full.
    pub(crate) limit: usize,
    /// Malformed rows that were skipped, in order.
    pub(crate) rejects: Vec<Reject>,
    /// Values that were empty, NaN or infinite.
    pub(crate) missing: u64,
}

/// A malformed row.
#[derive(Debug)]
pub(crate) struct Reject {
    pub(crate) line: u64,
    pub(crate) cause: String,
    pub(crate) text: Vec<u8>,
    /// How many `readings` came before it, so that a strict run can stop exactly there.
    pub(crate) after: usize,
}
