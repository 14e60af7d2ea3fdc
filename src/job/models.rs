//! Makes each sensor's detector, as a job describes it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use jiff::tz::TimeZone;
use serde::{Serialize, de::DeserializeOwned};

use super::{Job, Messages, ModelKind, Tuning, missing::MissingFilter, overrides::Overrides};
use crate::{
    error::Result,
    event::Sensor,
    format::debs::Metadata,
    learner::Detector,
    model::{Adaptive, AdaptiveSettings, Debs, Detect, Emit, Incremental, Parameters, Window},
    report::text::counted,
    runtime::{Pipeline, Source, inspect},
    state::Signature,
};

/// How many times silence is checked for within its limit.
const SILENCE_CHECKS: u32 = 4;

/// A detector that a job can name.
pub(crate) trait BuiltIn: Detector + Serialize + DeserializeOwned + Send + 'static {
    /// One with a sensor's `tuning`, and those settings of `models` that all sensors share.
    fn tuned(tuning: Tuning, models: &Models) -> Result<Self>;
}

impl BuiltIn for Adaptive {
    fn tuned(tuning: Tuning, models: &Models) -> Result<Self> {
        Ok(Self::new(tuning.adaptive()?).in_zone(models.zone.clone()))
    }
}

impl BuiltIn for Debs {
    fn tuned(tuning: Tuning, _: &Models) -> Result<Self> {
        tuning.parameters().map(Self::new)
    }
}

impl BuiltIn for Incremental {
    fn tuned(tuning: Tuning, models: &Models) -> Result<Self> {
        Ok(Self::new(tuning.parameters()?).with_scan(models.scan))
    }
}

/// Evaluates `$body` with `$detector` as the type of that [`ModelKind`]. A job so runs the same
/// operator as a program that names the type, and the two share their saved state.
macro_rules! with_detector {
    ($kind:expr, $detector:ident => $body:expr) => {
        with_detector!($kind, $detector => $body; Adaptive, Debs, Incremental)
    };
    ($kind:expr, $detector:ident => $body:expr; $($name:ident),*) => {
        match $kind {
            $($crate::job::ModelKind::$name => {
                type $detector = $crate::model::$name;
                $body
            })*
        }
    };
}
pub(crate) use with_detector;

/// A job's model settings, checked, with its metadata and overrides read.
#[derive(Clone, Debug)]
pub(crate) struct Models {
    pub(crate) kind: ModelKind,
    pub(crate) metadata: Option<Metadata>,
    tuning: Tuning,
    parameters: Parameters,
    scan: bool,
    zone: Option<TimeZone>,
    missing: MissingFilter,
    overrides: Arc<Overrides>,
    overrides_path: Option<PathBuf>,
}

impl Job {
    /// What makes each sensor's detector, by the job's model, tuning, metadata and overrides.
    /// Give it to [`Detect::new`], to use them in a pipeline of your own.
    ///
    /// # Errors
    ///
    /// If a setting is impossible, or the metadata or overrides cannot be read.
    pub fn detectors(
        &self,
    ) -> Result<impl Fn(&Sensor) -> Result<Box<dyn Detector + Send>> + use<>> {
        let models = Models::load(self, &Messages::default())?;
        Ok(move |sensor: &Sensor| models.boxed(sensor))
    }
}

impl Models {
    pub(crate) fn load(job: &Job, messages: &Messages) -> Result<Self> {
        let default = if job.metadata.is_some() { ModelKind::Debs } else { ModelKind::Adaptive };
        let (kind, tuning) = (job.model.unwrap_or(default), job.tuning);
        tuning.check()?;
        let is_for_machines =
            |flag| job.judges_machines() && matches!(flag, "sensitivity" | "train-for");
        for flag in tuning.unused_by(kind).filter(|&flag| !is_for_machines(flag)) {
            let other = if kind == ModelKind::Adaptive { "debs" } else { "adaptive" };
            messages.warn(format_args!("--{flag} has no effect on {kind}; add --model {other}"));
        }
        if job.scan && kind != ModelKind::Incremental {
            messages.warn(format_args!("--scan has no effect on {kind}; add --model incremental"));
        }
        let overrides = job.overrides.as_ref().map(|path| Overrides::open(path, kind, tuning));
        let overrides: Overrides = overrides.transpose()?.unwrap_or_default();
        let tunings = overrides.entries().map(|entry| entry.tuning).chain([tuning]);
        Ok(Self {
            kind,
            tuning,
            scan: job.scan,
            zone: job.table.timezone.as_ref().map(|zone| zone.rules.clone()),
            missing: MissingFilter::new(tunings.filter_map(|tuning| tuning.missing_value)),
            overrides: Arc::new(overrides),
            overrides_path: job.overrides.clone(),
            metadata: job.metadata.as_ref().map(Metadata::open).transpose()?,
            parameters: tuning.parameters()?,
        })
    }

    /// The overrides win over the job's tuning, and that over the metadata.
    pub(super) fn make<D: BuiltIn>(&self, sensor: &Sensor) -> Result<D> {
        let listed = self.metadata.as_ref().and_then(|metadata| metadata.get(sensor));
        let tuning = self.overrides.of(sensor).or(self.tuning).or(Tuning {
            clusters: listed.map(|listed| listed.clusters()),
            threshold: listed.map(|listed| listed.threshold()),
            ..Tuning::default()
        });
        D::tuned(tuning, self)
    }

    /// The same with another window and number of clusters.
    pub(crate) fn resized(&self, window: Window, clusters: Option<usize>) -> Result<Self> {
        let tuning = Tuning { window: Some(window), clusters, ..self.tuning };
        Ok(Self { parameters: tuning.parameters()?, tuning, ..self.clone() })
    }

    /// The same with another training period.
    pub(super) fn training_for(&self, period: Window) -> Self {
        Self { tuning: Tuning { train_for: Some(period), ..self.tuning }, ..self.clone() }
    }

    /// The sensitivity and training period of a machine's model.
    pub(super) fn machine_settings(&self) -> Result<AdaptiveSettings> {
        self.tuning.adaptive()
    }

    pub(crate) fn boxed(&self, sensor: &Sensor) -> Result<Box<dyn Detector + Send>> {
        with_detector!(self.kind, D => Ok(Box::new(self.make::<D>(sensor)?)))
    }

    /// The operator that runs the detectors, which are of type `D`.
    pub(crate) fn detect<D: BuiltIn>(&self, emit: Emit) -> Detect<impl Fn(&Sensor) -> Result<D>> {
        self.detect_with(|sensor| self.make(sensor), emit)
    }

    pub(crate) fn detect_with<D: Detector, F>(&self, make: F, emit: Emit) -> Detect<F>
    where
        F: Fn(&Sensor) -> Result<D>,
    {
        let (overrides, limit) = (Arc::clone(&self.overrides), self.tuning.silence);
        Detect::new(make).emit(emit).silence(move |sensor| overrides.of(sensor).silence.or(limit))
    }

    /// `source`, without the readings that are their sensor's code for a missing value.
    pub(crate) fn without_missing(&self, source: impl Source) -> impl Source {
        let codes_of = |sensor: &Sensor| self.overrides.of(sensor).or(self.tuning).missing_value;
        inspect(source, move |batch, _| self.missing.apply(batch, codes_of))
    }

    /// Has `pipeline` tick as often as silences must be looked for.
    pub(crate) fn ticking(&self, pipeline: Pipeline) -> Pipeline {
        match self.shortest_silence() {
            Some(limit) => pipeline.tick((limit / SILENCE_CHECKS).max(Duration::from_nanos(1))),
            None => pipeline,
        }
    }

    pub(super) fn shortest_silence(&self) -> Option<Duration> {
        let limits = self.overrides.entries().filter_map(|entry| entry.tuning.silence);
        limits.chain(self.tuning.silence).min()
    }

    /// The rows to write unless others are asked for.
    pub(crate) fn default_rows(&self) -> Emit {
        let incidents = self.kind == ModelKind::Adaptive || self.shortest_silence().is_some();
        if incidents { Emit::Incidents } else { Emit::Anomalies }
    }

    /// Every setting that saved models depend on.
    pub(super) fn signature(&self) -> Signature {
        let (signature, parameters) =
            (Signature::default().with("model", self.kind), self.parameters);
        if self.kind == ModelKind::Adaptive {
            return signature;
        }
        let clusters = match (&self.metadata, self.tuning.clusters) {
            (Some(_), None) => "from metadata".into(),
            _ => parameters.clusters().to_string(),
        };
        signature
            .with("window", parameters.window())
            .with("clusters", clusters)
            .with("transitions", parameters.transitions())
            .with("max-iterations", parameters.max_iterations())
    }

    /// The setting that decides what is reported, which saved models do not depend on.
    pub(super) fn threshold(&self) -> String {
        let (name, value) = match self.kind {
            ModelKind::Adaptive => ("sensitivity", self.tuning.sensitivity),
            _ => ("threshold", self.tuning.threshold),
        };
        value.map_or(format!("no --{name}"), |value| format!("--{name} {value}"))
    }

    /// What a sensor needs before it is judged, in words.
    pub(crate) fn warm_up(&self) -> String {
        match self.parameters.window() {
            _ if self.kind == ModelKind::Adaptive => format!("{} readings", Adaptive::WARM_UP + 1),
            Window::Count(count) => format!("{count} readings"),
            length => format!("{length} of readings"),
        }
    }

    /// After a run, tells of the missing values, and of the overrides that matched no sensor.
    pub(crate) fn report(&self, messages: &Messages) {
        if self.missing.dropped() > 0 {
            let values = counted(self.missing.dropped(), "missing value");
            messages.warn(format_args!("skipped {values} (by --missing-value)"));
        }
        let Some(path) = &self.overrides_path else { return };
        for entry in self.overrides.unmatched() {
            let (path, line, name) = (path.display(), entry.line, &entry.name);
            messages.warn(format_args!("{path}, line {line}: {name:?} matched no sensor"));
        }
    }
}
