//! Where and when a run saves its state.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::Path,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::{Duration, Instant},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    Event, Signature, Store,
    event::Listener,
    folder::{Folder, Folders},
};
use crate::{error::Result, event::Sensor, metrics::lock, runtime::Tally};

/// Where and when a run saves its state, for
/// [`Pipeline::run_with_state`](crate::Pipeline::run_with_state).
///
/// `K` is the pipeline's key.
#[must_use]
pub struct Checkpoints<K = Sensor> {
    pub(super) keeping: Keeping,
    pub(super) reset: Option<(String, Chooser<K>)>,
}

/// All of [`Checkpoints`] that does not depend on the key.
pub(crate) struct Keeping {
    pub(super) storage: Storage,
    /// `None` if the next checkpoint must be written in full, whatever has happened by then.
    pub(super) written: Option<Written>,
    /// The store, as errors name it.
    pub(super) place: String,
    pub(super) signature: Signature,
    pub(super) regroup: Option<Regroup>,
    pub(super) every: Duration,
    pub(super) stop: Arc<AtomicBool>,
    listener: Listener,
    /// `None` until the first checkpoint after a restore, which is due at once.
    pub(super) saved_at: Option<Instant>,
    /// The partitions that were restored, each with the position that its stored state has.
    pub(super) positions: BTreeMap<u32, Option<u64>>,
    /// The partitions in which this run has made its reset.
    pub(super) were_reset: BTreeSet<u32>,
    /// The source's state, kept as it was for a run that is pushed into.
    pub(super) source: Vec<u8>,
}

/// Only a folder has a journal.
pub(super) enum Storage {
    Folders(Folders),
    Other(Box<dyn Store>),
}

impl Storage {
    pub(super) fn store(&mut self) -> &mut dyn Store {
        match self {
            Self::Folders(folders) => folders,
            Self::Other(store) => &mut **store,
        }
    }

    pub(super) fn folder(&mut self) -> Option<&mut Folder> {
        match self {
            Self::Folders(folders) => folders.first(),
            Self::Other(_) => None,
        }
    }
}

/// What a folder holds of a run whose source has no partitions, by which to tell what is new.
#[derive(PartialEq)]
pub(super) struct Written {
    /// A hash of the latest checkpoint's header, and the reset that it names.
    header: u64,
    pub(super) reset: Option<String>,
    /// Whether the models have changed since that checkpoint.
    pub(super) is_behind: bool,
    /// How far the run had come at the journal's end, and a hash of the sink's state there.
    pub(super) journaled: Tally,
    pub(super) sink: u64,
}

impl Written {
    /// A checkpoint that no journal continues yet.
    pub(super) fn new(header: &[u8], reset: Option<&str>, sink: &[u8], tally: Tally) -> Self {
        let (header, reset, sink) = (xxh3_64(header), reset.map(String::from), xxh3_64(sink));
        Self { header, reset, is_behind: false, journaled: tally, sink }
    }
}

/// Rewrites a checkpoint's records for a run that has other keys; `None` if they fit as they are.
type Regroup = fn(&[u8]) -> Result<Option<Vec<u8>>>;

type Chooser<K> = Box<dyn Fn(&K) -> bool + Send>;

impl Keeping {
    pub(crate) fn of_chain(self, stages: usize) -> Self {
        Self { signature: self.signature.of_chain(stages), ..self }
    }

    pub(super) fn tell(&self, event: Event<'_>) {
        lock(&self.listener)(event);
    }
}

impl<K> Checkpoints<K> {
    /// Opens `folder`, or makes it, and holds it against other processes.
    ///
    /// `model` describes the model, and every setting that its state depends on. State that a
    /// program saved under another description is refused. The command's state has none, so it
    /// opens if its models fit the pipeline's.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written to, or another process holds it.
    pub fn open(folder: impl AsRef<Path>, model: &str) -> Result<Self> {
        Self::in_folder(folder.as_ref(), Signature::named(model))
    }

    /// Like [`open`](Self::open), with a store of your own.
    pub fn in_store(store: impl Store + 'static, model: &str) -> Self {
        Self::new(Box::new(store), "the store".into(), Signature::named(model))
    }

    pub(crate) fn in_folder(folder: &Path, signature: Signature) -> Result<Self> {
        let listener = warn_of_damage();
        let storage = Storage::Folders(Folders::open(folder, Arc::clone(&listener))?);
        let mut checkpoints = Self::with_storage(storage, folder.display().to_string(), signature);
        checkpoints.keeping.listener = listener;
        Ok(checkpoints)
    }

    pub(crate) fn new(store: Box<dyn Store>, place: String, signature: Signature) -> Self {
        Self::with_storage(Storage::Other(store), place, signature)
    }

    fn with_storage(storage: Storage, place: String, signature: Signature) -> Self {
        Self::from_keeping(Keeping {
            storage,
            written: None,
            place,
            signature,
            regroup: None,
            every: Duration::from_secs(10),
            stop: Arc::default(),
            listener: warn_of_damage(),
            saved_at: None,
            positions: BTreeMap::new(),
            were_reset: BTreeSet::new(),
            source: Vec::new(),
        })
    }

    /// The store, as messages name it.
    pub(crate) fn place(&self) -> &str {
        &self.keeping.place
    }

    pub(crate) fn from_keeping(keeping: Keeping) -> Self {
        Self { keeping, reset: None }
    }

    /// The same for another type of key, unless a reset ties it to this one.
    pub(crate) fn into_keeping(self) -> Option<Keeping> {
        self.reset.is_none().then_some(self.keeping)
    }

    /// The wall-clock time from one checkpoint to the next. Default: 10 s.
    ///
    /// For a source with a [journal](crate::Source::journal), such a checkpoint adds only what is new.
    pub fn every(mut self, every: Duration) -> Self {
        self.keeping.every = every;
        self
    }

    /// Once `stop` is set, the run finishes what it has taken from the source, saves and returns.
    pub fn stop_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.keeping.stop = stop;
        self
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
        *lock(&self.keeping.listener) = Box::new(listener);
        self
    }
}

fn warn_of_damage() -> Listener {
    Arc::new(Mutex::new(Box::new(|event| {
        if event.is_loss() {
            eprintln!("warning: {event}");
        }
    })))
}

impl<K> fmt::Debug for Checkpoints<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Keeping { place, signature, every, .. } = &self.keeping;
        let mut debug = f.debug_struct("Checkpoints");
        debug.field("store", place).field("model", signature).field("every", every);
        debug.finish_non_exhaustive()
    }
}
