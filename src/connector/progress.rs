use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// How far a source has got, and what it has left out.
///
/// It stays current while the source runs, and any thread can read a clone.
#[derive(Clone, Debug)]
pub struct Progress(pub(super) Arc<Counts>);

#[derive(Debug, Default)]
pub(super) struct Counts {
    pub(super) bytes_total: Option<u64>,
    pub(super) bytes_read: AtomicU64,
    pub(super) rejected: AtomicU64,
    pub(super) missing: AtomicU64,
    pub(super) unlisted: AtomicU64,
}

impl Progress {
    pub(super) fn new(bytes_total: Option<u64>) -> Self {
        Self(Arc::new(Counts { bytes_total, ..Counts::default() }))
    }

    /// Bytes read so far, as they are stored: before decompression.
    pub fn bytes_read(&self) -> u64 {
        self.0.bytes_read.load(Relaxed)
    }

    /// The size of all inputs together, unless one is a pipe.
    pub fn bytes_total(&self) -> Option<u64> {
        self.0.bytes_total
    }

    /// Malformed rows that were skipped.
    pub fn rejected(&self) -> u64 {
        self.0.rejected.load(Relaxed)
    }

    /// Values that were absent, empty, NaN or infinite.
    pub fn missing(&self) -> u64 {
        self.0.missing.load(Relaxed)
    }

    /// What the metadata does not list: a table's readings, and DEBS rows of unknown machines.
    pub fn unlisted(&self) -> u64 {
        self.0.unlisted.load(Relaxed)
    }
}
