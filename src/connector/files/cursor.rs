//! Where a decoder stands in a file, and which rows earlier runs have had.
//!
//! A run goes back into a file by decoding it again and dropping those rows, which works for every
//! format and compression. A row is known by its [`position`](crate::format::Decoder::position),
//! which does not depend on what the flags let through.

use crate::format::Decoded;

/// The rows of a file that have been read.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Covered {
    /// Those whose position is after the first number of a pair, and not after the second. There
    /// is more than one pair only if rows were added above those that had been read.
    Rows(Vec<(u64, u64)>),
    /// Those that gave this many readings, which is how earlier versions counted.
    Readings(u64),
}

impl Default for Covered {
    fn default() -> Self {
        Self::Rows(Vec::new())
    }
}

impl Covered {
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Rows(spans) => spans.is_empty(),
            Self::Readings(count) => *count == 0,
        }
    }

    /// The same rows in a file where the text that began at `from` now begins at `to`.
    pub(super) fn moved(self, from: u64, to: u64) -> Self {
        match self {
            Self::Rows(spans) if from != to => {
                let moved = |position: u64| position.saturating_sub(from).saturating_add(to);
                Self::Rows(
                    spans.into_iter().map(|(after, last)| (moved(after), moved(last))).collect(),
                )
            }
            same => same,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Cursor {
    earlier: Covered,
    /// How much of the text an earlier version has surely read, if that is known. Its count of
    /// readings depends on the flags, and this does not.
    finished_bytes: Option<u64>,
    position: u64,
    /// How many readings have been decoded, dropped ones included.
    pub(super) decoded: u64,
    /// Where in the text the first row that gave anything ends.
    pub(super) first_row: Option<FirstRow>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FirstRow {
    pub(super) end: u64,
    /// Whether positions are offsets in the text, so that they can move with it.
    pub(super) is_movable: bool,
}

impl Cursor {
    pub(super) fn after(earlier: Covered, finished_bytes: Option<u64>) -> Self {
        Self { earlier, finished_bytes, ..Self::default() }
    }

    /// Whether an earlier run has had some of the file.
    pub(super) fn is_resumed(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Whether the decoder must return after each row, so that [`advance`](Self::advance) can
    /// tell them apart.
    pub(super) fn needs_single_rows(&self) -> bool {
        self.first_row.is_none()
            || match &self.earlier {
                Covered::Rows(spans) => spans.last().is_some_and(|it| self.position < it.1),
                Covered::Readings(_) => true,
            }
    }

    /// Takes what `out` has gained since it held `before` readings, by which the decoder has used
    /// the text up to `offset` and come to `position`. Drops it if an earlier run has had it.
    pub(super) fn advance(&mut self, offset: u64, position: u64, before: usize, out: &mut Decoded) {
        let new = (out.readings.len() - before) as u64;
        if new > 0 || !out.rejects.is_empty() {
            self.first_row.get_or_insert(FirstRow { end: offset, is_movable: offset == position });
        }
        let repeated = match &self.earlier {
            Covered::Rows(spans) => spans
                .iter()
                .any(|&(after, last)| after < position && position <= last)
                .then_some(new),
            Covered::Readings(_) if Some(offset) <= self.finished_bytes => Some(new),
            &Covered::Readings(count) => {
                // A few readings past those bytes were written while the earlier run was reading.
                // Many mean that this run makes fewer of each row.
                let left = count.saturating_sub(self.decoded);
                let is_repeated = left > 0 && (self.finished_bytes.is_none() || left <= count / 10);
                if !is_repeated {
                    self.earlier = Covered::Rows(vec![(0, self.position)]);
                }
                is_repeated.then(|| new.min(left))
            }
        };
        if let Some(repeated) = repeated {
            out.readings.drain(before..before + repeated as usize);
            out.rejects.clear();
            (out.missing, out.unlisted) = (0, 0);
        }
        (self.position, self.decoded) = (position, self.decoded + new);
    }

    /// The file has been decoded to its end, so an earlier version's count is used up.
    pub(super) fn finish(&mut self) {
        if self.first_row.is_some() && matches!(self.earlier, Covered::Readings(_)) {
            self.earlier = Covered::Rows(vec![(0, self.position)]);
        }
    }

    /// What this run and the earlier ones have had.
    pub(super) fn covered(&self) -> Covered {
        let (Covered::Rows(ahead), Some(_)) = (&self.earlier, self.first_row) else {
            return self.earlier.clone();
        };
        let ahead = ahead.iter().filter(|&&(_, last)| last > self.position);
        Covered::Rows([(0, self.position)].into_iter().chain(ahead.copied()).collect())
    }
}
