//! What checkpoints tell their user.

use std::{
    fmt,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

/// Shared, since a folder tells of damage by itself.
pub(super) type Listener = Arc<Mutex<Box<dyn FnMut(Event<'_>) + Send>>>;

/// Something that happened to [`Checkpoints`](super::Checkpoints). It displays as one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A checkpoint is damaged, so the one before it is tried.
    #[non_exhaustive]
    Damaged {
        /// Its file.
        path: &'a Path,
        /// What is wrong with it.
        cause: &'a str,
    },
    /// The run goes on from a checkpoint with this many models.
    Restored(u64),
    /// This many models were dropped by [`Checkpoints::reset`](super::Checkpoints::reset).
    Reset(u64),
    /// The reset was not made, since the interrupted run before this one had made it.
    AlreadyReset,
    /// A checkpoint is safe. The stream was paused for this long.
    Saved(Duration),
    /// The last run was killed, and this many readings from its journal were learnt again. Their
    /// results are not written again.
    Replayed(u64),
    /// The journal's readings gave other results than they had in the last run.
    Diverged,
    /// This journal is damaged, so its readings from there on are lost to the models.
    JournalDamaged(&'a Path),
}

impl Event<'_> {
    /// Whether it tells of something that was lost.
    pub(crate) fn is_loss(&self) -> bool {
        matches!(self, Self::Damaged { .. } | Self::JournalDamaged(_) | Self::Diverged)
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let models = |count| if count == 1 { "1 model".into() } else { format!("{count} models") };
        match *self {
            Self::Damaged { path, cause } => {
                write!(
                    f,
                    "{} is damaged ({cause}); trying the checkpoint before it",
                    path.display()
                )
            }
            Self::Restored(count) => write!(f, "restored {}", models(count)),
            Self::Reset(count) => write!(f, "reset {}", models(count)),
            Self::AlreadyReset => write!(
                f,
                "the last run made this reset and was interrupted, so it is not made again; \
                 to repeat it, start once without it"
            ),
            Self::Saved(pause) => write!(f, "saved a checkpoint in {pause:.1?}"),
            Self::Replayed(1) => write!(f, "replayed 1 reading from the journal"),
            Self::Replayed(count) => write!(f, "replayed {count} readings from the journal"),
            Self::Diverged => write!(
                f,
                "the journal's readings give other results than in the run that was killed, as \
                 after a change of settings; some rows about them may be missing or repeated"
            ),
            Self::JournalDamaged(path) => write!(
                f,
                "{} is damaged; the readings in the rest of it are not learnt",
                path.display()
            ),
        }
    }
}
