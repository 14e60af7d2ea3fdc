//! Every key's state as it was at one place in the stream, collected while the stream goes on.
//!
//! It is copy-on-write: a state that has not been collected yet is copied just before a round
//! changes it.

use std::{fmt::Debug, mem, vec};

use super::{
    executor::Executor,
    keys::{KeyEntry, Slot},
    route::Route,
    shard::blame,
};
use crate::error::Result;

/// Turns a key's state into bytes.
pub(super) type Encode<T> = fn(&T) -> Result<Vec<u8>>;

/// A key, and its state as bytes.
pub(super) type Encoded<K> = (KeyEntry<K>, Vec<u8>);

#[derive(Clone)]
enum Progress {
    Unchanged,
    Copied(Vec<u8>),
    /// It has been collected, or the slot was free when the snapshot began.
    Done,
}

/// `T` is the state of a key.
pub(super) struct Snapshot<K, T> {
    /// The keys that are still to be collected, in order of first sight.
    keys: vec::IntoIter<(Slot, KeyEntry<K>)>,
    by_slot: Vec<Progress>,
    encode: Encode<T>,
}

impl<K: Debug, T> Snapshot<K, T> {
    pub(super) fn new(keys: Vec<(Slot, KeyEntry<K>)>, encode: Encode<T>) -> Self {
        let slots = keys.iter().map(|&(slot, _)| slot as usize);
        let mut by_slot = vec![Progress::Done; slots.clone().max().map_or(0, |last| last + 1)];
        slots.for_each(|slot| by_slot[slot] = Progress::Unchanged);
        Self { keys: keys.into_iter(), by_slot, encode }
    }

    /// Copies the states that the round on `route` is about to change.
    pub(super) fn copy_before<S, V>(
        &mut self,
        route: &Route<K>,
        executor: &mut dyn Executor<S, V, K, State = T>,
    ) -> Result<()> {
        let signalled = route.signals.iter().map(|&(_, slot, _)| slot);
        for slot in route.slots.iter().copied().chain(signalled) {
            if let Some(Progress::Unchanged) = self.by_slot.get(slot as usize) {
                self.by_slot[slot as usize] = Progress::Copied(self.copy(slot, executor)?);
            }
        }
        Ok(())
    }

    /// The next key, and its state as it was when the snapshot began.
    pub(super) fn next<S, V>(
        &mut self,
        executor: &mut dyn Executor<S, V, K, State = T>,
    ) -> Result<Option<Encoded<K>>> {
        let Some((slot, entry)) = self.keys.next() else { return Ok(None) };
        let state = match mem::replace(&mut self.by_slot[slot as usize], Progress::Done) {
            Progress::Copied(state) => state,
            _ => self.copy(slot, executor)?,
        };
        Ok(Some((entry, state)))
    }

    fn copy<S, V>(
        &self,
        slot: Slot,
        executor: &mut dyn Executor<S, V, K, State = T>,
    ) -> Result<Vec<u8>> {
        executor.settle()?;
        let mut copy = None;
        executor.with_cell(slot, &mut |cell| {
            let encode = |(key, state): &(K, T)| (self.encode)(state).map_err(|it| blame(it, key));
            copy = cell.as_ref().map(encode);
        });
        copy.expect("a slot is copied before it is closed")
    }
}
