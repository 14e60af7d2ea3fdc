//! The flags that choose and tune the detector.

mod built_in;
mod overrides;
mod tuning;

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use clap::ValueEnum;

pub(super) use self::built_in::BuiltIn;
use self::{overrides::Overrides, tuning::Tuning};
use super::console;
use crate::{
    error::Result,
    event::Sensor,
    format::debs::Metadata,
    model::{Adaptive, Debs, Detect, Emit, Incremental, Parameters, Window},
};

/// How many times silence is checked for within its limit.
const SILENCE_CHECKS: u32 = 4;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// The detector [default: debs with --metadata, else adaptive]
    #[arg(long)]
    model: Option<Kind>,

    /// The challenge's metadata: the sensors to model, each with its clusters and threshold
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,

    #[command(flatten)]
    tuning: Tuning,

    /// A TOML file that gives some sensors, by name or pattern, settings of their own
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,

    /// Have incremental judge the least probable sequence in the window, not only the latest
    #[arg(long)]
    scan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Kind {
    /// Finds each sensor's scale, states and patterns by itself
    Adaptive,
    /// The DEBS 2017 challenge's rules, exactly
    Debs,
    /// The same question, asked of clusters that carry over from one reading to the next
    Incremental,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

impl ModelArgs {
    /// The files that the flags name, which no output may overwrite.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.metadata.iter().chain(&self.overrides)
    }

    /// Checks the flags, and reads the metadata and the overrides.
    pub(super) fn load(&self) -> Result<Models> {
        let default = if self.metadata.is_some() { Kind::Debs } else { Kind::Adaptive };
        let kind = self.model.unwrap_or(default);
        self.tuning.check()?;
        for flag in self.tuning.unused_by(kind) {
            let other = if kind == Kind::Adaptive { Kind::Debs } else { Kind::Adaptive };
            console::warn(format_args!("--{flag} has no effect on {kind}; add --model {other}"));
        }
        if self.scan && kind != Kind::Incremental {
            console::warn(format_args!("--scan has no effect on {kind}; add --model incremental"));
        }
        let overrides =
            self.overrides.as_ref().map(|path| Overrides::open(path, kind, self.tuning));
        Ok(Models {
            kind,
            overrides: Arc::new(overrides.transpose()?.unwrap_or_default()),
            metadata: self.metadata.as_ref().map(Metadata::open).transpose()?,
            parameters: self.tuning.parameters()?,
            flags: self.clone(),
        })
    }
}

/// Makes each sensor's detector.
#[derive(Clone, Debug)]
pub(super) struct Models {
    pub(super) kind: Kind,
    pub(super) metadata: Option<Metadata>,
    parameters: Parameters,
    overrides: Arc<Overrides>,
    flags: ModelArgs,
}

impl Models {
    /// The overrides win over the flags, and those over the metadata.
    pub(super) fn make(&self, sensor: &Sensor) -> Result<BuiltIn> {
        let listed = self.metadata.as_ref().and_then(|metadata| metadata.get(sensor));
        let tuning = self.overrides.of(sensor).or(self.flags.tuning).or(Tuning {
            clusters: listed.map(|listed| listed.clusters()),
            threshold: listed.map(|listed| listed.threshold()),
            ..Tuning::default()
        });
        Ok(match self.kind {
            Kind::Adaptive => BuiltIn::Adaptive(Box::new(Adaptive::new(tuning.adaptive()?))),
            Kind::Debs => BuiltIn::Debs(Debs::new(tuning.parameters()?)),
            Kind::Incremental => {
                let model = Incremental::new(tuning.parameters()?).with_scan(self.flags.scan);
                BuiltIn::Incremental(Box::new(model))
            }
        })
    }

    /// The same with another `--window` and `--clusters`.
    pub(super) fn resized(&self, window: Window, clusters: Option<usize>) -> Result<Self> {
        let tuning = Tuning { window: Some(window), clusters, ..self.flags.tuning };
        let flags = ModelArgs { tuning, ..self.flags.clone() };
        Ok(Self { parameters: tuning.parameters()?, flags, ..self.clone() })
    }

    /// The operator that runs them.
    pub(super) fn detect(&self, emit: Emit) -> Detect<impl Fn(&Sensor) -> Result<BuiltIn>> {
        let (overrides, limit) = (Arc::clone(&self.overrides), self.flags.tuning.silence);
        Detect::new(|sensor| self.make(sensor))
            .emit(emit)
            .silence(move |sensor| overrides.of(sensor).silence.or(limit))
    }

    /// The rows to write unless others are asked for.
    pub(super) fn default_rows(&self) -> Emit {
        let incidents = self.kind == Kind::Adaptive || self.tick().is_some();
        if incidents { Emit::Incidents } else { Emit::Anomalies }
    }

    /// How often the pipeline must tick for silences to be noticed, if any are watched for.
    pub(super) fn tick(&self) -> Option<Duration> {
        let limits = self.overrides.entries().filter_map(|entry| entry.tuning.silence);
        let shortest = limits.chain(self.flags.tuning.silence).min()?;
        Some((shortest / SILENCE_CHECKS).max(Duration::from_nanos(1)))
    }

    /// Every flag that saved models depend on, in words.
    pub(super) fn describe(&self) -> String {
        let Self { kind, parameters, .. } = self;
        if *kind == Kind::Adaptive {
            return format!("model {kind}");
        }
        let from_metadata = self.metadata.is_some() && self.flags.tuning.clusters.is_none();
        format!(
            "model {kind}, window {}, clusters {}, transitions {}, max-iterations {}",
            parameters.window(),
            if from_metadata { "from metadata".into() } else { parameters.clusters().to_string() },
            parameters.transitions(),
            parameters.max_iterations(),
        )
    }

    /// The flags that decide what is reported, and that saved models do not depend on.
    #[cfg(feature = "kafka")]
    pub(super) fn describe_tuning(&self) -> String {
        let Tuning { sensitivity, threshold, .. } = self.flags.tuning;
        let (name, value) = if self.kind == Kind::Adaptive {
            ("sensitivity", sensitivity)
        } else {
            ("threshold", threshold)
        };
        value.map_or(format!("no --{name}"), |value| format!("--{name} {value}"))
    }

    /// What a sensor needs before it is judged, in words.
    pub(super) fn warm_up(&self) -> String {
        match self.parameters.window() {
            _ if self.kind == Kind::Adaptive => format!("{} readings", Adaptive::WARM_UP + 1),
            Window::Count(count) => format!("{count} readings"),
            length => format!("{length} of readings"),
        }
    }

    /// After a run, warns of the overrides that matched no sensor.
    pub(super) fn warn_of_unmatched(&self) {
        let Some(path) = &self.flags.overrides else { return };
        for entry in self.overrides.unmatched() {
            let (path, line, name) = (path.display(), entry.line, &entry.name);
            console::warn(format_args!("{path}, line {line}: {name:?} matched no sensor"));
        }
    }
}
