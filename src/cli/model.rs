//! The flags that choose and tune the detector.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    event::{Sample, Sensor},
    format::debs::Metadata,
    learner::{Detector, Verdict},
    model::{Debs, Parameters, Window},
};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// The detector [default: debs with --metadata, else adaptive]
    #[arg(long)]
    model: Option<Kind>,

    /// The challenge's metadata: the sensors to model, each with its clusters and threshold
    #[arg(long, value_name = "FILE")]
    pub(super) metadata: Option<PathBuf>,

    /// How far back debs and incremental look: a number of readings, or a time [default: 10]
    #[arg(long, value_name = "10|30s")]
    window: Option<Window>,

    /// The most states for one sensor; overrides the metadata's [default: 3]
    #[arg(long, value_name = "K")]
    clusters: Option<usize>,

    /// The number of transitions in a sequence [default: 5]
    #[arg(long, value_name = "N")]
    transitions: Option<usize>,

    /// The most rounds of k-means for one reading [default: 50]
    #[arg(long, value_name = "M")]
    max_iterations: Option<usize>,

    /// A less probable sequence is an anomaly; overrides the metadata's [default: 0.005]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    threshold: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Kind {
    /// The DEBS 2017 challenge's rules, exactly
    Debs,
}

impl ModelArgs {
    /// Checks the flags, and reads the metadata.
    pub(super) fn load(&self) -> Result<Models> {
        let defaults = Parameters::default();
        let parameters = Parameters::builder()
            .window(self.window.unwrap_or(defaults.window()))
            .clusters(self.clusters.unwrap_or(defaults.clusters()))
            .transitions(self.transitions.unwrap_or(defaults.transitions()))
            .max_iterations(self.max_iterations.unwrap_or(defaults.max_iterations()))
            .threshold(self.threshold.unwrap_or(defaults.threshold()))
            .build()?;
        let metadata = self.metadata.as_ref().map(Metadata::open).transpose()?;
        let kind = self.model.unwrap_or(Kind::Debs);
        Ok(Models { kind, parameters, metadata, flags: self.clone() })
    }
}

/// Makes each sensor's detector.
#[derive(Clone, Debug)]
pub(super) struct Models {
    pub(super) kind: Kind,
    pub(super) metadata: Option<Metadata>,
    parameters: Parameters,
    flags: ModelArgs,
}

impl Models {
    pub(super) fn make(&self, sensor: &Sensor) -> Result<BuiltIn> {
        let mut parameters = self.parameters;
        if let Some(listed) = self.metadata.as_ref().and_then(|metadata| metadata.get(sensor)) {
            parameters = (parameters.to_builder())
                .clusters(self.flags.clusters.unwrap_or(listed.clusters()))
                .threshold(self.flags.threshold.unwrap_or(listed.threshold()))
                .build()?;
        }
        Ok(match self.kind {
            Kind::Debs => BuiltIn::Debs(Debs::new(parameters)),
        })
    }

    /// What a sensor needs before it is judged, in words.
    pub(super) fn warm_up(&self) -> String {
        match self.parameters.window() {
            Window::Count(count) => format!("{count} readings"),
            length => format!("{length} of readings"),
        }
    }
}

/// Any built-in detector, so that one compiled pipeline serves them all.
///
/// Checkpoints store a variant by its number: add new ones at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum BuiltIn {
    Debs(Debs),
}

impl Detector for BuiltIn {
    #[inline]
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        match self {
            Self::Debs(model) => model.observe(sample),
        }
    }
}
