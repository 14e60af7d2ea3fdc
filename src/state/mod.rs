//! Checkpoints: a run's models and positions, kept so that the next run goes on.
//!
//! ```
//! use streamlearner::{Pipeline, Reading, Sensor, Timestamp, source, state::Checkpoints};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut totals = Vec::new();
//! for (day, value) in [(0, 2.0), (1, 3.0)] {
//!     let reading = Reading::new(Sensor::new("press", "energy"), Timestamp::from_secs(day), value);
//!     Pipeline::builder()
//!         .model(|_sensor| 0.0)
//!         .train(|total, reading| *total += reading.value())
//!         .predict(|&total, _| Some(total))
//!         .run_with_state(source::iter([reading]), &mut totals, Checkpoints::open(&folder, "total")?)?;
//! }
//! assert_eq!(totals, [2.0, 5.0]);
//! # Ok::<(), streamlearner::Error>(())
//! ```

mod appender;
mod background;
mod checkpointer;
mod checkpoints;
mod entry;
pub(crate) mod envelope;
mod event;
mod folder;
mod journal;
mod layout;
mod regroup;
mod restore;
mod run;
mod signature;
mod stages;
mod store;
mod stored;
#[cfg(test)]
mod tests;
pub(crate) mod v1;

pub use self::{
    checkpoints::Checkpoints,
    event::Event,
    store::{Checkpoint, Store},
};
pub(crate) use self::{
    checkpoints::Keeping, layout::sync_names, signature::Signature, stages::Saved,
};
