//! Lets other threads decode parts of a table, each with a copy of its decoder.
//!
//! A decoder learns as it goes: of new columns and sensors, of decimal marks, of what it has warned
//! about. A copy's work counts only if it has learnt nothing and had nothing to say, and if the
//! original still knows just what the copy did. Then both would have read those rows alike.

use std::any::Any;

use crate::format::{Attempt, Decoded, Decoder, FastPath, table::Tally, whole_lines};

/// A decoder of which copies are made.
pub(super) trait Forked: Decoder {
    /// A hash of all that it has learnt; `None` unless it is between two rows with nothing pending.
    fn knowledge(&self) -> Option<u64>;

    /// What a copy has counted since it had the counts of `start`, to which it goes back.
    fn take_tally(&mut self, start: &Tally) -> Option<Tally>;
}

/// What a copy has to pass on, besides the readings.
pub(super) struct Trace {
    pub(super) knowledge: u64,
    pub(super) tally: Tally,
}

pub(super) struct Fork<D> {
    decoder: D,
    start: Tally,
    /// What the original knew; `None` once the copy has known anything else.
    knowledge: Option<u64>,
    /// Whether the encoding is settled. If not, only ASCII means the same wherever it stands.
    is_utf8: bool,
    has_failed: bool,
}

impl<D> Fork<D> {
    pub(super) fn new(decoder: D, (knowledge, start): (u64, Tally), is_utf8: bool) -> Self {
        Self { decoder, start, knowledge: Some(knowledge), is_utf8, has_failed: false }
    }
}

impl<D: Forked> FastPath for Fork<D> {
    fn take(&mut self, text: &[u8], wanted: usize, _: bool, out: &mut Decoded<'_>) -> Attempt {
        let (text, before) = (whole_lines(text, wanted), self.decoder.lines());
        if self.knowledge.is_none() || !(self.is_utf8 || text.is_ascii()) {
            return Attempt::Declined;
        }
        match self.decoder.decode(text, false, out) {
            Ok(bytes @ 1..) => Attempt::Taken { bytes, lines: self.decoder.lines() - before },
            Ok(_) if text.len() < wanted => Attempt::Short,
            Ok(_) => Attempt::Declined,
            Err(_) => {
                self.has_failed = true;
                Attempt::Declined
            }
        }
    }

    fn finish(&mut self, out: &Decoded<'_>) -> Option<Box<dyn Any + Send>> {
        self.knowledge.take_if(|known| self.has_failed || self.decoder.knowledge() != Some(*known));
        let (knowledge, tally) = (self.knowledge?, self.decoder.take_tally(&self.start)?);
        let is_quiet = out.notes.is_empty() && out.rejects.is_empty();
        is_quiet.then(|| Box::new(Trace { knowledge, tally }) as _)
    }
}
