//! Where and when a run saves its state.

use std::{
    fmt,
    path::Path,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use super::folder::Folder;
use crate::{error::Result, event::Sensor};

/// A folder of checkpoints, for [`Pipeline::run_with_state`](crate::Pipeline::run_with_state).
///
/// `K` is the pipeline's key.
#[must_use]
pub struct Checkpoints<K = Sensor> {
    pub(super) folder: Folder,
    pub(super) model: String,
    pub(super) every: Duration,
    pub(super) stop: Arc<AtomicBool>,
    pub(super) reset: Option<(String, Chooser<K>)>,
    pub(super) listener: Listener,
}

type Chooser<K> = Box<dyn Fn(&K) -> bool + Send>;
type Listener = Box<dyn FnMut(Event<'_>) + Send>;

impl<K> Checkpoints<K> {
    /// Opens `folder`, or makes it, and holds it against other processes.
    ///
    /// `model` describes the model, and every setting that its state depends on. State that was
    /// saved under another description is refused.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written to, or another process holds it.
    pub fn open(folder: impl AsRef<Path>, model: &str) -> Result<Self> {
        Ok(Self {
            folder: Folder::open(folder.as_ref())?,
            model: model.to_owned(),
            every: Duration::from_secs(10),
            stop: Arc::default(),
            reset: None,
            listener: Box::new(|event| {
                if let Event::Damaged { .. } = event {
                    eprintln!("warning: {event}");
                }
            }),
        })
    }

    /// The wall-clock time from one checkpoint to the next. Default: 10 s.
    pub fn every(self, every: Duration) -> Self {
        Self { every, ..self }
    }

    /// Once `stop` is set, the run finishes what it has taken from the source, saves and returns.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Drops the saved models of the `chosen` keys before the first reading, as after a repair.
    ///
    /// If the last run had a reset of the same `name` and did not reach the end of its input,
    /// this run is taken to go on with that one, and the reset is not made twice.
    pub fn reset(self, name: &str, chosen: impl Fn(&K) -> bool + Send + 'static) -> Self {
        Self { reset: Some((name.to_owned(), Box::new(chosen))), ..self }
    }

    /// Calls `listener` with all that happens. By default, damage is told on standard error.
    pub fn on_event(self, listener: impl FnMut(Event<'_>) + Send + 'static) -> Self {
        Self { listener: Box::new(listener), ..self }
    }
}

impl<K> fmt::Debug for Checkpoints<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, model, every, .. } = self;
        let mut debug = f.debug_struct("Checkpoints");
        debug.field("folder", &folder.path).field("model", model).field("every", every);
        debug.finish_non_exhaustive()
    }
}

/// Something that happened to [`Checkpoints`]. It displays as one line.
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
    /// This many models were dropped by [`Checkpoints::reset`].
    Reset(u64),
    /// The reset was not made, since the interrupted run before this one had made it.
    AlreadyReset,
    /// A checkpoint is safe on disk. The stream was paused for this long.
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
