//! Notices a sensor that is in two partitions, whose readings then have no certain order.

use foldhash::HashMap;

use crate::{
    connector::broker::Link,
    event::{Reading, Sensor},
};

/// Beyond this many sensors it starts afresh, so that one-off names cannot fill memory.
const REMEMBERED: usize = 1 << 20;
const WARNINGS: usize = 5;

/// Each sensor's partition; `None` once it has been warned of.
#[derive(Default)]
pub(super) struct Homes {
    partitions: HashMap<Sensor, Option<i32>>,
    warned: usize,
}

impl Homes {
    pub(super) fn check(&mut self, readings: &[Reading], partition: i32, link: &Link) {
        if self.partitions.len() > REMEMBERED {
            self.partitions.clear();
        }
        for sensor in readings.iter().map(Reading::sensor) {
            let home = self.partitions.entry(sensor.clone()).or_insert(Some(partition));
            if let Some(other) = home.take_if(|home| *home != partition && self.warned < WARNINGS) {
                self.warned += 1;
                link.warn(&format!(
                    "sensor {sensor} is in partitions {other} and {partition}, so its results \
                     cannot be relied on; key messages by machine or sensor"
                ));
            }
        }
    }
}
