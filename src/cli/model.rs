//! The flags that choose and tune the detector.

use std::{path::PathBuf, time::Duration};

use super::values::one_of;
use crate::{
    job::{
        Job, MissingValues, ModelKind, Tuning,
        text::{period, positive_duration},
    },
    model::{Direction, Window},
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// The detector [default: debs with --metadata, else adaptive]
    #[arg(long, value_parser = one_of(&[
        ("adaptive: Finds each sensor's scale, states and patterns by itself", ModelKind::Adaptive),
        ("debs: The DEBS 2017 challenge's rules, exactly", ModelKind::Debs),
        ("incremental: The same question, asked of clusters that carry over", ModelKind::Incremental),
    ]))]
    model: Option<ModelKind>,

    /// The challenge's metadata: the sensors to model, each with its clusters and threshold
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,

    /// How readily adaptive raises an alarm: at 2, half the evidence is enough [default: 1]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    sensitivity: Option<f64>,

    /// Adaptive stops learning after a sensor's first so many readings, or first so long
    #[arg(long, value_name = "1000|7d", value_parser = period)]
    train_for: Option<Window>,

    /// How many readings back adaptive compares shapes; 0 keeps a model under 3 KB [default: 2048]
    #[arg(long, value_name = "N")]
    history: Option<usize>,

    /// Values wrap around after this much, as a heading does after 360
    #[arg(long, value_name = "TURN", allow_negative_numbers = true)]
    wraps_at: Option<f64>,

    /// Have adaptive report only what goes this way
    #[arg(long, value_parser = one_of(&[("up", Direction::Up), ("down", Direction::Down)]))]
    direction: Option<Direction>,

    /// An error code that stands for no reading, or up to four parted by commas
    #[arg(long, value_name = "V", allow_hyphen_values = true, value_parser = MissingValues::parse)]
    missing_value: Option<MissingValues>,

    /// Open an incident when a sensor has been silent for longer than this
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    silence: Option<Duration>,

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

    /// A TOML file that gives some sensors, by name or pattern, settings of their own
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,

    /// Have incremental judge the least probable sequence in the window, not only the latest
    #[arg(long)]
    scan: bool,
}

impl ModelArgs {
    /// A job with these flags, and the defaults for all else.
    pub(super) fn job(&self) -> Job {
        let tuning = Tuning {
            sensitivity: self.sensitivity,
            train_for: self.train_for,
            history: self.history,
            wraps_at: self.wraps_at,
            direction: self.direction,
            missing_value: self.missing_value,
            silence: self.silence,
            window: self.window,
            clusters: self.clusters,
            transitions: self.transitions,
            max_iterations: self.max_iterations,
            threshold: self.threshold,
        };
        let (metadata, overrides) = (self.metadata.clone(), self.overrides.clone());
        Job { model: self.model, metadata, tuning, overrides, scan: self.scan, ..Job::default() }
    }
}
