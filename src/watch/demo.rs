//! A simulated plant that has a past, and goes on live.

use std::time::Duration;

use super::action::now;
use crate::{
    error::Result,
    event::{Reading, Sensor, Timestamp},
    generate::Factory,
    runtime::{Source, inspect, pace::paced_by},
};

/// The seconds of the past, in whose last part faults have begun to come, and those of all of it.
const PAST: u64 = 11_400;
const ROWS: u64 = 20_000;
const MACHINES: usize = 12;
const FAULTS: u64 = 30;

/// Pumps with a row a second. One has fallen silent, and one has only just been installed.
pub(crate) fn demo() -> Result<impl Source> {
    let factory =
        Factory::builder().pumps().machines(MACHINES).rows(ROWS).faults(FAULTS).build()?;
    let first = factory.readings().next().map_or_else(Timestamp::default, |it| it.time());
    let present = now().next_multiple(Duration::from_secs(1));
    let begun = present.saturating_sub(Duration::from_secs(PAST));
    let plant = inspect(factory, move |batch, _| {
        for reading in &mut batch.readings {
            let (sensor, time) =
                (reading.sensor(), begun.saturating_add(reading.time().since(first)));
            let machine = sensor.machine().replace('m', "pump-");
            let sensor = Sensor::new(&machine, sensor.name().trim_end_matches("_1"));
            *reading = Reading::new(sensor, time, reading.value());
        }
        batch.retain(|reading| {
            match (reading.sensor().machine(), present.since(reading.time()).as_secs()) {
                ("pump-11", ago) => ago > 600,
                ("pump-12", ago) => ago < 30,
                _ => true,
            }
        });
    });
    Ok(paced_by(plant, move |reading: &Reading| reading.time().since(present)))
}
