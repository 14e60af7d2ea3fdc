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
        }
    }
}
