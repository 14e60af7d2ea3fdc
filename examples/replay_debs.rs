//! Replays data of the DEBS 2017 Grand Challenge under the challenge's rules.
//!
//! With no arguments it takes the synthetic sample. For other data, CSV or N-Triples:
//! `cargo run --release --example replay_debs DATA METADATA`

use streamlearner::{
    Error, Pipeline, Result,
    connector::Files,
    format::debs::Metadata,
    model::{Debs, Detect, Finding, Parameters},
    sink,
};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/sample.csv");
const METADATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/sample.metadata.nt");

fn main() -> Result<()> {
    let argument = |number, default: &str| std::env::args().nth(number).unwrap_or(default.into());
    let metadata = Metadata::open(argument(2, METADATA))?;
    let files = Files::builder().path(argument(1, DATA)).metadata(metadata.clone()).open()?;

    let detect = Detect::new(|sensor| {
        let listed = metadata.get(sensor).ok_or_else(|| Error::other("not in the metadata"))?;
        let parameters =
            Parameters::builder().clusters(listed.clusters()).threshold(listed.threshold());
        Ok(Debs::new(parameters.build()?))
    });
    let print = sink::for_each(|anomaly: Finding| {
        if let Some(probability) = anomaly.verdict().and_then(|verdict| verdict.probability()) {
            println!("{}  {:6}  {probability:.6}", anomaly.reading().time(), anomaly.sensor());
        }
    });
    let summary = Pipeline::builder().operator(detect).threads(2).run(files, print)?;

    println!("{} anomalies in {} readings", summary.results(), summary.readings());
    Ok(())
}
