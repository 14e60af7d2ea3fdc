//! Where checkpoints are kept.

use crate::error::Result;

/// Keeps the latest checkpoint of each partition. A source with no partitions has only number 0.
///
/// [`Checkpoints::open`](super::Checkpoints::open) uses a folder, and a Kafka group a topic. For a
/// database or an object store, implement this and use
/// [`Checkpoints::in_store`](super::Checkpoints::in_store).
pub trait Store: Send {
    /// The bytes of each partition's latest checkpoint, in the order of `partitions`.
    fn load(&mut self, partitions: &[u32]) -> Result<Vec<Option<Vec<u8>>>>;

    /// Returns once the checkpoints are safe. Each must be kept whole or not at all.
    fn save(&mut self, checkpoints: Vec<Checkpoint>) -> Result<()>;
}

/// One partition's state, on its way to a [`Store`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The partition's number.
    pub partition: u32,
    /// How far the partition had been read. If two processes save it, the further one is better.
    pub position: u64,
    /// The state, with its format's version and a checksum.
    pub bytes: Vec<u8>,
}
