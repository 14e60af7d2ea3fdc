//! A run of alerts as the [`Fleet`] that its supervisor sees.

use std::mem;

use super::{supervision::Fleet, training::Pretrained};
use crate::{
    error::Result,
    event::Sensor,
    learner::{Detector, Ending, Operator},
    model::{Alerts, ByMachine, Control, Knowledge, Overview},
    runtime::Run,
};

impl<D, F> Fleet for Run<'_, Sensor, f64, ByMachine, Pretrained<'_, Alerts<F>>>
where
    D: Detector + serde::de::DeserializeOwned,
    F: Fn(&Sensor) -> Result<D>,
{
    fn overviews(&mut self) -> Result<Vec<(String, Overview)>> {
        let mut all = Vec::new();
        self.try_for_each(|entry, state| {
            all.push((entry.key.machine().to_owned(), state.overview(&entry.key)));
            Ok(())
        })?;
        Ok(all)
    }

    fn knowledge(&mut self, machine: &str) -> Result<Option<Knowledge>> {
        self.query(&Sensor::new(machine, ""), |state| state.knowledge())
    }

    fn control(&mut self, machine: &str, control: Control) -> Result<Option<Result<()>>> {
        let key = Sensor::new(machine, "");
        self.update(&key, |alerts, state, out| alerts.operator.control(&key, state, control, out))
    }

    fn reset(&mut self, machine: &str) -> Result<Option<Result<()>>> {
        let key = Sensor::new(machine, "");
        self.update(&key, |alerts, state, out| {
            let mut fresh = alerts.init(&key)?;
            fresh.keep_mutes_of(state);
            alerts.finish(&key, mem::replace(state, fresh), Ending::Reset, out)
        })
    }
}
