//! A splitter and a merger of your own, each with its state.
//!
//! The splitter pools sensors by kind across machines, so that each kind shares one model. The
//! merger turns the stream of record values into a count for each minute.

use std::collections::HashMap;

use streamlearner::{Emitter, Merger, Order, Pipeline, Result, Timestamp, generate::Factory};

const MINUTE: i64 = 60_000_000_000;

/// The current minute, and how many results it has had.
struct PerMinute(Option<(Timestamp, u32)>);

impl Merger<Timestamp> for PerMinute {
    type Output = (Timestamp, u32);

    fn merge(&mut self, time: Timestamp, out: &mut Emitter<'_, Self::Output>) -> Result<()> {
        let minute = Timestamp::from_nanos(time.as_nanos() / MINUTE * MINUTE);
        // Results come in stream order, so a minute that has been left is complete.
        if let Some(complete) = self.0.take_if(|(current, _)| *current != minute) {
            out.emit(complete);
        }
        self.0.get_or_insert((minute, 0)).1 += 1;
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<'_, Self::Output>) -> Result<()> {
        if let Some(last) = self.0.take() {
            out.emit(last);
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let factory = Factory::builder().machines(5).sensors(8).rows(1200).build()?;

    let mut minutes = Vec::new();
    let summary = Pipeline::builder()
        .split_by(HashMap::new(), |kinds, reading| {
            let next = kinds.len();
            *kinds.entry(reading.sensor().name().to_owned()).or_insert(next)
        })
        .model(|_kind| f64::NEG_INFINITY)
        .train(|highest, reading| *highest = highest.max(reading.value()))
        .predict(|&highest, reading| (reading.value() > highest).then(|| reading.time()))
        .order(Order::PredictThenTrain)
        .merger(PerMinute(None))
        .threads(4)
        .run(factory, &mut minutes)?;

    println!("new record values among {} kinds of sensor:", summary.sensors());
    for (minute, records) in minutes {
        println!("{minute}  {records:3}");
    }
    Ok(())
}
