//! The state of a user's splitter or merger, as a checkpoint keeps it.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    codec::{decode, encode},
    error::Result,
    model::ByMachine,
    runtime::{BySensor, PassOn, Stateful},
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

impl Saved for ByMachine {}

impl Saved for PassOn {}

impl<T: Serialize + DeserializeOwned, F> Saved for Stateful<T, F> {
    fn save(&self) -> Result<Vec<u8>> {
        encode(&self.state)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        decode(saved).map(|state| self.state = state)
    }
}
