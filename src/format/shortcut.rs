//! Decoding stretches of one input side by side.

use super::Decoded;

/// Decodes the records that a [`Decoder`](super::Decoder) would find well formed and decode the
/// same way wherever they stood. It leaves all others to the decoder.
pub(crate) trait Shortcut: Send {
    /// Where a record seems to begin in `text`, which begins with a line.
    fn find(&self, text: &[u8]) -> Option<usize>;

    /// Decodes the record at the front of `text`, or adds nothing to `out`.
    ///
    /// If `patient`, it need not try a text that is likely to be too short.
    fn take(&mut self, text: &[u8], patient: bool, out: &mut Decoded<'_>) -> Attempt;
}

/// What came of [`Shortcut::take`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Attempt {
    Taken {
        bytes: usize,
        lines: u64,
    },
    /// It might succeed with more text.
    Short,
    Declined,
}
