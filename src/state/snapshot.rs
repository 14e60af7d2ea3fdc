//! A paused run's parts as bytes, and back. Models are stored by key, never by thread.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    codec::{append, decode, encode, take},
    error::{Error, ErrorKind, Result, guard},
    learner::Operator,
    runtime::{BySensor, Entry, PassOn, Paused, Splitter, Stateful, blame},
};

/// A splitter or merger whose state can be saved.
#[diagnostic::on_unimplemented(
    message = "the state of this splitter or merger cannot be saved",
    note = "derive serde's `Serialize` and `Deserialize` for it"
)]
pub trait Saved {
    fn save(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        decode(saved)
    }
}

impl Saved for BySensor {}

impl Saved for PassOn {}

impl<T: Serialize + DeserializeOwned, F> Saved for Stateful<T, F> {
    fn save(&self) -> Result<Vec<u8>> {
        encode(&self.state)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        decode(saved).map(|state| self.state = state)
    }
}

/// Appends to each of the `parts` its keys, each with its state.
pub(crate) fn save_models<S, V, P, T, M, W>(
    paused: &mut Paused<'_, S, V, P, T, M, W>,
    parts: &mut BTreeMap<u32, Vec<u8>>,
) -> Result<()>
where
    P: Splitter<S, V, Key: Serialize>,
    T: Serialize,
{
    let mut bytes = Vec::new();
    paused.try_for_each(|entry, state| {
        let Some(out) = parts.get_mut(&entry.part) else { return Ok(()) };
        // With its length, so that a model of another shape cannot misread its neighbour.
        bytes.clear();
        append(state, &mut bytes).map_err(|error| blame(error, &entry.key))?;
        append(&(entry, bytes.len()), out)?;
        out.extend_from_slice(&bytes);
        Ok(())
    })
}

/// Adds the keys and states that [`save_models`] wrote, and says how many there were.
pub(crate) fn restore_models<S, V, P, O, M, W>(
    paused: &mut Paused<'_, S, V, P, O::State, M, W>,
    operator: &O,
    mut saved: &[u8],
) -> Result<u64>
where
    P: Splitter<S, V, Key: DeserializeOwned>,
    O: Operator<S, V, P::Key, State: DeserializeOwned>,
{
    let mut count = 0;
    while !saved.is_empty() {
        let (entry, length): (Entry<P::Key>, usize) = take(&mut saved)?;
        let mut state = decode(saved.split_off(..length).unwrap_or_default())?;
        guard("operator", || operator.resume(&entry.key, &mut state)).map_err(|cause| {
            Error::new(ErrorKind::State, format!("sensor {:?}: {cause}", entry.key))
        })?;
        paused.insert(entry, state)?;
        count += 1;
    }
    Ok(count)
}
