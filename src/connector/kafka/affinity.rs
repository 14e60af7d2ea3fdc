//! Notices a sensor or machine that is in two partitions, whose readings then have no sure order.

use foldhash::HashMap;

use crate::{
    connector::broker::Link,
    event::{Reading, Sensor},
};

/// Beyond this many names it starts afresh, so that one-off names cannot fill memory.
const REMEMBERED: usize = 1 << 20;
const WARNINGS: usize = 5;

#[derive(Default)]
pub(super) struct PartitionAffinity {
    /// Whether all of a machine's sensors must share a partition.
    pub(super) by_machine: bool,
    /// Where each was first seen; `None` once it has been warned of.
    partitions: HashMap<Sensor, Option<u32>>,
    warned: usize,
}

impl PartitionAffinity {
    pub(super) fn check(&mut self, readings: &[Reading], partition: u32, link: &Link) {
        if self.partitions.len() > REMEMBERED {
            self.partitions.clear();
        }
        let is_alike =
            |a: &Reading, b: &Reading| self.by_machine && a.sensor().same_machine(b.sensor());
        for sensor in readings.chunk_by(is_alike).map(|alike| alike[0].sensor()) {
            let machine = self.by_machine.then(|| Sensor::new(sensor.machine(), ""));
            let key = machine.as_ref().unwrap_or(sensor);
            let Some(first) = self.partitions.get_mut(key) else {
                self.partitions.insert(key.clone(), Some(partition));
                continue;
            };
            if let Some(other) = first.take_if(|it| *it != partition && self.warned < WARNINGS) {
                self.warned += 1;
                let (what, key) = match self.by_machine {
                    true => (format!("machine {}", sensor.machine().escape_debug()), "machine"),
                    false => (format!("sensor {sensor}"), "machine or sensor"),
                };
                link.warn(&format!(
                    "{what} is in partitions {other} and {partition}, so its results cannot be \
                     relied on; key messages by {key}"
                ));
            }
        }
    }
}
