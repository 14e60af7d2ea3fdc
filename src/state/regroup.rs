//! Turns the stored models of sensors into those of their machines.

use indexmap::IndexMap;
use serde::{Serialize, de::DeserializeOwned};

use super::{Checkpoints, stored::KeyRecord};
use crate::{
    codec,
    error::Result,
    event::Sensor,
    model::{MachineState, SensorState},
    runtime::KeyEntry,
};

impl Checkpoints {
    /// Lets a run that judges machines go on from one that judged their sensors with `D`.
    pub(crate) fn adopt_sensors<D: Serialize + DeserializeOwned>(mut self) -> Self {
        self.keeping.regroup = Some(by_machine::<D>);
        self
    }
}

fn by_machine<D: Serialize + DeserializeOwned>(records: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut machines = IndexMap::new();
    for record in KeyRecord::<Sensor>::all(records) {
        let record = record?;
        let (model, entry) = (record.model, record.into_entry());
        if entry.key.name().is_empty() {
            return Ok(None);
        }
        let key = Sensor::new(entry.key.machine(), "");
        let new = (KeyEntry { key: key.clone(), ..entry }, Vec::new());
        let (machine, sensors) = machines.entry(key).or_insert(new);
        machine.seen = machine.seen.max(entry.seen);
        sensors.push((entry.key, codec::decode::<SensorState<D>>(model)?));
    }
    let mut regrouped = Vec::new();
    for (entry, sensors) in machines.into_values() {
        let model = codec::encode(&MachineState::<D>::new(sensors))?;
        codec::append(&KeyRecord::new(&entry, &model), &mut regrouped)?;
    }
    Ok(Some(regrouped))
}
