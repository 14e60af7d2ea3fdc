//! The built-in detectors by name, and the settings that can differ from sensor to sensor.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    MissingValues,
    text::{self, period, positive_duration},
};
use crate::{
    error::Result,
    model::{AdaptiveSettings, Direction, Parameters, Window, window_text},
};

/// A built-in detector. It displays, and serialises, in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ModelKind {
    /// [`Adaptive`](crate::model::Adaptive).
    Adaptive,
    /// [`Debs`](crate::model::Debs).
    Debs,
    /// [`Incremental`](crate::model::Incremental).
    Incremental,
}

impl fmt::Display for ModelKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A detector's settings, each of which may be left to its default.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Tuning {
    /// How readily `adaptive` raises an alarm.
    pub sensitivity: Option<f64>,
    /// The period after which `adaptive` stops learning.
    #[serde(with = "window_text")]
    pub train_for: Option<Window>,
    /// How many readings back `adaptive` compares.
    pub history: Option<usize>,
    /// The value at which `adaptive` takes a sensor to wrap around, such as 360.
    pub wraps_at: Option<f64>,
    /// The only direction in which `adaptive` reports.
    pub direction: Option<Direction>,
    /// The codes that stand for no reading.
    pub missing_value: Option<MissingValues>,
    /// How long a sensor may be silent before that is an incident.
    #[serde(with = "text::optional")]
    pub silence: Option<Duration>,
    /// How far back `debs` and `incremental` look.
    #[serde(with = "window_text")]
    pub window: Option<Window>,
    /// Their most clusters.
    pub clusters: Option<usize>,
    /// The number of transitions in a sequence.
    pub transitions: Option<usize>,
    /// The most rounds of k-means for one reading.
    pub max_iterations: Option<usize>,
    /// The probability below which a sequence is an anomaly.
    pub threshold: Option<f64>,
}

impl Tuning {
    /// These settings, and those of `other` where these are silent.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            sensitivity: self.sensitivity.or(other.sensitivity),
            train_for: self.train_for.or(other.train_for),
            history: self.history.or(other.history),
            wraps_at: self.wraps_at.or(other.wraps_at),
            direction: self.direction.or(other.direction),
            missing_value: self.missing_value.or(other.missing_value),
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
            "history" => self.history = Some(count()?),
            "wraps-at" => self.wraps_at = Some(number()?),
            "direction" => self.direction = Some(direction(text)?),
            "missing-value" => self.missing_value = Some(MissingValues::parse(text)?),
            "silence" => self.silence = Some(positive_duration(text)?),
            "window" => self.window = Some(period(text)?),
            "clusters" => self.clusters = Some(count()?),
            "transitions" => self.transitions = Some(count()?),
            "max-iterations" => self.max_iterations = Some(count()?),
            "threshold" => self.threshold = Some(number()?),
            _ => {
                let known = "sensitivity, train-for, history, wraps-at, direction, missing-value, \
                             silence, window, clusters, transitions, max-iterations or threshold";
                return Err(format!("unknown key; expected {known}"));
            }
        }
        Ok(())
    }

    /// The settings that are given, but that a model of this `kind` does not have.
    pub(super) fn unused_by(&self, kind: ModelKind) -> impl Iterator<Item = &'static str> + use<> {
        let adaptive = kind == ModelKind::Adaptive;
        [
            ("sensitivity", self.sensitivity.is_some() && !adaptive),
            ("train-for", self.train_for.is_some() && !adaptive),
            ("history", self.history.is_some() && !adaptive),
            ("wraps-at", self.wraps_at.is_some() && !adaptive),
            ("direction", self.direction.is_some() && !adaptive),
            ("window", self.window.is_some() && adaptive),
            ("clusters", self.clusters.is_some() && adaptive),
            ("transitions", self.transitions.is_some() && adaptive),
            ("max-iterations", self.max_iterations.is_some() && adaptive),
            ("threshold", self.threshold.is_some() && adaptive),
        ]
        .into_iter()
        .filter_map(|(name, unused)| unused.then_some(name))
    }

    pub(crate) fn check(&self) -> Result<()> {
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
        let mut settings = AdaptiveSettings::default();
        settings = self.sensitivity.map_or(Ok(settings), |it| settings.with_sensitivity(it))?;
        settings = self.train_for.map_or(Ok(settings), |it| settings.with_training(it))?;
        settings = self.history.map_or(Ok(settings), |it| settings.with_history(it))?;
        settings = self.wraps_at.map_or(Ok(settings), |it| settings.with_wraps_at(it))?;
        Ok(self.direction.map_or(settings, |it| settings.with_direction(it)))
    }
}

fn direction(text: &str) -> Result<Direction, &'static str> {
    match text {
        "up" => Ok(Direction::Up),
        "down" => Ok(Direction::Down),
        _ => Err("expected up or down"),
    }
}
