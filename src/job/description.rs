//! What a run reads, does and writes, as plain data.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::{ModelKind, Tuning, text};
use crate::{
    connector::{Lateness, MAX_HELD},
    format::{InMemory, MAX_LINE_BYTES, OutputFormat, Table},
    metrics::cores,
    model::Emit,
};

/// A run of `detect` or of `rules`. Start from [`default`](Self::default), or deserialise one.
///
/// Each field is the command's flag of that name, and `streamlearner detect --help` says more of
/// each. Serialised, the names have hyphens, and lengths of time are text such as `"30s"`. A URL
/// is kept as it is given, with any password in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Job {
    /// Files, with `-` for standard input; or one broker's URL.
    pub inputs: Vec<PathBuf>,
    /// The inputs that are no files, by the names that they have among the others.
    #[serde(skip)]
    pub(crate) in_memory: BTreeMap<PathBuf, InMemory>,
    /// Overrules guesses about the inputs' columns and spelling.
    pub table: Table,
    /// Whether a malformed row ends the run.
    pub strict: bool,
    /// A file for every malformed row.
    pub rejects: Option<PathBuf>,
    /// The longest line.
    pub max_line_bytes: usize,
    /// How long to wait for late readings.
    #[serde(with = "text")]
    pub max_lateness: Lateness,
    /// The most readings that may be held for sorting.
    pub max_held: usize,

    /// The detector. By default `debs` if there is metadata, and otherwise `adaptive`.
    pub model: Option<ModelKind>,
    /// The DEBS 2017 metadata: the sensors to read, each with its clusters and threshold.
    pub metadata: Option<PathBuf>,
    /// The settings of every sensor's detector.
    pub tuning: Tuning,
    /// A TOML file that gives some sensors settings of their own.
    pub overrides: Option<PathBuf>,
    /// Whether `incremental` judges the least probable sequence in its window.
    pub scan: bool,
    /// The detector's rows. By default incidents for `adaptive`, and otherwise anomalies.
    pub emit: Option<Emit>,
    /// Files that are known to be good. Machines are trained on them, and then learn no more.
    pub train_on: Vec<PathBuf>,
    /// Patterns of sensors' names. A machine's sensors that match one are modelled together.
    pub group: Vec<String>,

    /// A TOML file or an MQTT topic with rules, which then run in place of a detector.
    pub rules: Option<PathBuf>,
    /// The name of the rules' group of `all`, which heartbeats announce on live input.
    pub instance: Option<String>,
    /// The wall-clock time between those heartbeats.
    #[serde(with = "text")]
    pub heartbeat: Duration,

    /// Files and brokers' URLs that each get every row, with `-` for standard output. By default
    /// there is none.
    pub outputs: Vec<PathBuf>,
    /// How rows are spelt. By default, as each output's name suggests.
    pub output_format: Option<OutputFormat>,
    /// A file for an HTML page of the alerts or incidents.
    pub report: Option<PathBuf>,

    /// The number of tubes. By default, one a core.
    pub threads: Option<usize>,
    /// Keeps only as many of those tubes as hold each reading's latency to this.
    #[serde(with = "text::optional")]
    pub latency_budget: Option<Duration>,
    /// How that budget predicts the arrival rate.
    pub forecast: ForecastMethod,
    /// Forgets a sensor that has been idle for this long, in event time.
    #[serde(with = "text::optional")]
    pub evict_after: Option<Duration>,
    /// The most sensors that may have a model at once.
    pub max_sensors: usize,

    /// A folder for checkpoints. A Kafka group keeps them in a topic instead.
    pub state: Option<PathBuf>,
    /// The wall-clock time between checkpoints. By default 10 s.
    #[serde(with = "text::optional")]
    pub checkpoint_every: Option<Duration>,
    /// Patterns of the sensors whose saved models are to be dropped.
    pub reset: Vec<String>,
}

/// How a latency budget predicts the arrival rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ForecastMethod {
    /// The mean of the last half second.
    Average,
    /// Exponential smoothing, which follows a change sooner.
    #[default]
    Smoothing,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            inputs: Vec::new(),
            in_memory: BTreeMap::new(),
            table: Table::default(),
            strict: false,
            rejects: None,
            max_line_bytes: MAX_LINE_BYTES,
            max_lateness: Lateness::default(),
            max_held: MAX_HELD,
            model: None,
            metadata: None,
            tuning: Tuning::default(),
            overrides: None,
            scan: false,
            emit: None,
            train_on: Vec::new(),
            group: Vec::new(),
            rules: None,
            instance: None,
            heartbeat: Duration::from_secs(1),
            outputs: Vec::new(),
            output_format: None,
            report: None,
            threads: None,
            latency_budget: None,
            forecast: ForecastMethod::default(),
            evict_after: None,
            max_sensors: Self::MAX_SENSORS,
            state: None,
            checkpoint_every: None,
            reset: Vec::new(),
        }
    }
}

impl Job {
    pub(crate) const MAX_SENSORS: usize = 200_000;

    pub(super) fn judges_machines(&self) -> bool {
        self.rules.is_none() && self.emit.is_some_and(Emit::is_of_machines)
    }

    pub(super) fn threads(&self) -> usize {
        self.threads.unwrap_or_else(cores)
    }
}
