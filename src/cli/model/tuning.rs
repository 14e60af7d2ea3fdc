//! The settings that can differ from sensor to sensor.

use std::time::Duration;

use super::Kind;
use crate::{
    cli::values,
    error::Result,
    model::{AdaptiveSettings, Parameters, Window},
};

/// Flags for all sensors, or an entry of the overrides for some.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(super) struct Tuning {
    /// How readily adaptive raises an alarm: at 2, half the evidence is enough [default: 1]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    pub(super) sensitivity: Option<f64>,

    /// Adaptive stops learning after a sensor's first so many readings, or first so long
    #[arg(long, value_name = "1000|7d", value_parser = period)]
    pub(super) train_for: Option<Window>,

    /// Open an incident when a sensor has been silent for longer than this
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    pub(super) silence: Option<Duration>,

    /// How far back debs and incremental look: a number of readings, or a time [default: 10]
    #[arg(long, value_name = "10|30s")]
    pub(super) window: Option<Window>,

    /// The most states for one sensor; overrides the metadata's [default: 3]
    #[arg(long, value_name = "K")]
    pub(super) clusters: Option<usize>,

    /// The number of transitions in a sequence [default: 5]
    #[arg(long, value_name = "N")]
    pub(super) transitions: Option<usize>,

    /// The most rounds of k-means for one reading [default: 50]
    #[arg(long, value_name = "M")]
    pub(super) max_iterations: Option<usize>,

    /// A less probable sequence is an anomaly; overrides the metadata's [default: 0.005]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    pub(super) threshold: Option<f64>,
}

impl Tuning {
    /// These settings, and those of `other` where these are silent.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            sensitivity: self.sensitivity.or(other.sensitivity),
            train_for: self.train_for.or(other.train_for),
            silence: self.silence.or(other.silence),
            window: self.window.or(other.window),
            clusters: self.clusters.or(other.clusters),
            transitions: self.transitions.or(other.transitions),
            max_iterations: self.max_iterations.or(other.max_iterations),
            threshold: self.threshold.or(other.threshold),
        }
    }

    /// Sets `key`, which is a flag's name, from the `text` of its value.
    pub(super) fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let number = || text.parse().map_err(|_| "expected a number");
        let count = || text.parse().map_err(|_| "expected a whole number");
        match key.replace('_', "-").as_str() {
            "sensitivity" => self.sensitivity = Some(number()?),
            "train-for" => self.train_for = Some(period(text)?),
            "silence" => self.silence = Some(values::positive_duration(text)?),
            "window" => self.window = Some(period(text)?),
            "clusters" => self.clusters = Some(count()?),
            "transitions" => self.transitions = Some(count()?),
            "max-iterations" => self.max_iterations = Some(count()?),
            "threshold" => self.threshold = Some(number()?),
            _ => {
                let known = "sensitivity, train-for, silence, window, clusters, transitions, \
                             max-iterations or threshold";
                return Err(format!("unknown key; expected {known}"));
            }
        }
        Ok(())
    }

    /// The settings that are given, but that a model of this `kind` does not have.
    pub(super) fn unused_by(&self, kind: Kind) -> impl Iterator<Item = &'static str> + use<> {
        let adaptive = kind == Kind::Adaptive;
        [
            ("sensitivity", self.sensitivity.is_some() && !adaptive),
            ("train-for", self.train_for.is_some() && !adaptive),
            ("window", self.window.is_some() && adaptive),
            ("clusters", self.clusters.is_some() && adaptive),
            ("transitions", self.transitions.is_some() && adaptive),
            ("max-iterations", self.max_iterations.is_some() && adaptive),
            ("threshold", self.threshold.is_some() && adaptive),
        ]
        .into_iter()
        .filter_map(|(name, unused)| unused.then_some(name))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.parameters().and(self.adaptive()).map(drop)
    }

    pub(super) fn parameters(&self) -> Result<Parameters> {
        let defaults = Parameters::default();
        Parameters::builder()
            .window(self.window.unwrap_or(defaults.window()))
            .clusters(self.clusters.unwrap_or(defaults.clusters()))
            .transitions(self.transitions.unwrap_or(defaults.transitions()))
            .max_iterations(self.max_iterations.unwrap_or(defaults.max_iterations()))
            .threshold(self.threshold.unwrap_or(defaults.threshold()))
            .build()
    }

    pub(super) fn adaptive(&self) -> Result<AdaptiveSettings> {
        let defaults = AdaptiveSettings::default();
        let settings = self.sensitivity.map_or(Ok(defaults), |it| defaults.with_sensitivity(it))?;
        self.train_for.map_or(Ok(settings), |period| settings.with_training(period))
    }
}

fn period(text: &str) -> Result<Window, &'static str> {
    text.parse().map_err(|_| "expected a number of readings, or a time such as 30s, 2h or 7d")
}
