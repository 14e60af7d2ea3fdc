//! How a source lets a checkpoint keep its latest batches, in place of all the models.

use std::fmt;

use crate::error::Result;

/// A broker's record of its latest batches, as [`Source::journal`](crate::Source::journal) gives it.
///
/// There is nothing to do with it but to pass it on. The [commit](crate::Source::commit) that
/// follows an entry may then come before the entry is on disk: the broker's source waits for that.
pub struct Journal<'a>(pub(crate) &'a mut dyn Journaling);

impl fmt::Debug for Journal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").finish_non_exhaustive()
    }
}

/// What to call once an entry of the journal is on disk.
pub(crate) type OnSafe = Box<dyn FnOnce() + Send>;

pub(crate) trait Journaling {
    /// Whether [`take`](Self::take) would describe all that the source has done. If not, the next
    /// checkpoint is written in full.
    fn is_complete(&mut self) -> bool;

    /// What the source has done since it was last saved or this was last called.
    ///
    /// If it has only waited, that is kept for the next call, unless the wait `had_effects`.
    fn take(&mut self, had_effects: bool) -> Result<Option<Recording>>;

    /// Holds back the acknowledgements of the next commit, and all later ones, until the result is
    /// called. If it is dropped instead, they are never sent.
    fn hold_commit(&mut self) -> OnSafe;

    /// Has the source fill the batches of a [`Recording`] again before it reads anything. The last
    /// is followed by [`Flow::Commit`](crate::Flow::Commit).
    fn replay(&mut self, recording: &[u8]) -> Result<()>;
}

/// Some batches of a source, and its position after them.
pub(crate) struct Recording {
    pub(crate) bytes: Vec<u8>,
    pub(crate) has_readings: bool,
}
