//! The built-in trainer with a predictor of your own, on DEBS data with its per-sensor metadata.
//!
//! The predictor ignores the Markov chain. It reports a reading that has a state all to itself,
//! far from the others: a spike, which the challenge's rules pass over.

use streamlearner::{
    Pipeline, Reading, Result,
    connector::Files,
    format::debs::Metadata,
    model::{Incremental, Parameters},
    sink,
};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/sample.csv");
const METADATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/sample.metadata.nt");

fn lone_spike(model: &Incremental, reading: &Reading) -> Option<String> {
    let clustering = model.is_ready().then(|| model.clustering())?;
    let (&latest, earlier) = clustering.states().split_last()?;
    let others = earlier.iter().map(|&state| clustering.centres()[state]);
    let (low, high) = (others.clone().reduce(f64::min)?, others.reduce(f64::max)?);
    let beyond = (reading.value() - high).max(low - reading.value());
    (!earlier.contains(&latest) && high > low && beyond > 2.0 * (high - low)).then(|| {
        let (time, sensor, value) = (reading.time(), reading.sensor(), reading.value());
        format!("{time}  {sensor:6}  {value}, while the other states span {low:.2} to {high:.2}")
    })
}

fn main() -> Result<()> {
    let metadata = Metadata::open(METADATA)?;
    let files = Files::builder().path(DATA).metadata(metadata.clone()).open()?;

    // Check every sensor's parameters before the run.
    let parameters = (metadata.sensors())
        .map(|(sensor, listed)| {
            let parameters =
                Parameters::builder().window(60).clusters(listed.clusters()).build()?;
            Ok((sensor.clone(), parameters))
        })
        .collect::<Result<std::collections::HashMap<_, _>>>()?;

    let summary = Pipeline::builder()
        .model(|sensor| Incremental::new(parameters[sensor]))
        .shape_training(|reading| Some(reading.sample()))
        .train(|model, &sample| model.train(sample))
        .predict(lone_spike)
        .threads(2)
        .run(files, sink::for_each(|line| println!("{line}")))?;

    println!("{} spikes in {} readings", summary.results(), summary.readings());
    Ok(())
}
