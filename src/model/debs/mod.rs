//! The detector of the DEBS 2017 Grand Challenge.
//!
//! `plain` is the rules. The kernels give the same bits much sooner, and hand back to it the rare
//! windows where they cannot be sure to (see `exactness`):
//!
//! - `short`, for windows of up to 16 readings;
//! - `long`, for the others. It indexes the window as `few` while there is nothing to cluster, and
//!   otherwise as `many`, which runs `kmeans` on `sorted`, `sums` and `seeds`.

mod exactness;
mod few;
mod kmeans;
mod lanes;
mod long;
mod many;
mod plain;
mod seeds;
mod short;
mod sorted;
mod sums;
#[cfg(test)]
mod tests;

use pulp::Arch;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::{lanes::dispatch, long::Long, short::Short};
use super::{Clustering, Parameters, Window, timeline::Timeline};
use crate::{
    error::Result,
    event::{Sample, Timestamp},
    learner::{Detector, Verdict},
};

/// The detector of the DEBS 2017 Grand Challenge, exact to the last bit.
///
/// At every reading it clusters the window afresh with k-means, takes the clusters as the states
/// of a Markov chain, and asks how likely the last N transitions were.
///
/// ```
/// use streamlearner::model::{Debs, Parameters};
/// use streamlearner::{Detector, Sample, Timestamp};
///
/// let mut model = Debs::new(Parameters::builder().window(5).transitions(1).build()?);
/// let mut verdict = None;
/// for (second, value) in (0..).zip([20.0, 30.0, 20.0, 20.0, 10.0]) {
///     verdict = model.observe(Sample::new(Timestamp::from_secs(second), value));
/// }
/// assert_eq!(verdict.unwrap().probability(), Some(1.0 / 3.0));
/// assert_eq!(model.clustering().states(), [1, 2, 1, 1, 0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Debs {
    parameters: Parameters,
    timeline: Timeline,
    kernel: Kernel,
}

#[derive(Clone, Debug)]
enum Kernel {
    Short(Short),
    Long(Long),
}

impl Kernel {
    fn new(parameters: &Parameters) -> Self {
        match parameters.window() {
            Window::Count(..=Short::CAPACITY) => Self::Short(Short::default()),
            _ => Self::Long(Long::new(parameters)),
        }
    }

    #[inline]
    fn slide(
        &mut self,
        arch: Arch,
        leaving: usize,
        reading: (Timestamp, f64),
        parameters: &Parameters,
    ) {
        match self {
            Self::Short(short) => dispatch!(arch, |lanes| short.slide(lanes, leaving, reading)),
            Self::Long(long) => long.slide(arch, leaving, reading, parameters),
        }
    }

    #[inline]
    fn probability(&self, arch: Arch, parameters: &Parameters) -> Option<f64> {
        match self {
            Self::Short(short) => dispatch!(arch, |_lanes| short.probability(arch, parameters)),
            Self::Long(long) => long.probability(arch, parameters),
        }
    }

    #[inline(always)]
    fn get(&self, position: usize) -> (Timestamp, f64) {
        match self {
            Self::Short(short) => short.get(position),
            Self::Long(long) => long.window[position],
        }
    }
}

impl Debs {
    /// A model that has seen nothing.
    pub fn new(parameters: Parameters) -> Self {
        Self { parameters, timeline: Timeline::default(), kernel: Kernel::new(&parameters) }
    }

    /// Slides the window on to `sample`. A value that is not finite is ignored.
    #[inline]
    pub fn train(&mut self, sample: Sample) {
        self.train_on(Arch::new(), sample);
    }

    /// Judges the sequence that ends at the last sample trained on. `None` while warming up.
    #[inline]
    pub fn predict(&self) -> Option<Verdict> {
        self.predict_on(Arch::new())
    }

    /// Whether it has warmed up, so that [`predict`](Self::predict) gives a verdict.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.timeline.is_ready(&self.parameters)
    }

    /// Clusters the window as it stands, for a predictor of your own.
    ///
    /// This takes the plain way, so it is slower than [`predict`](Self::predict).
    pub fn clustering(&self) -> Clustering {
        let (centres, labels) = plain::cluster(&self.values(), &self.parameters);
        Clustering::new(&centres, labels)
    }

    /// Its settings.
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// Changes the threshold, and keeps what has been learnt.
    ///
    /// # Errors
    ///
    /// If it is not from 0 to 1.
    pub fn set_threshold(&mut self, threshold: f64) -> Result<()> {
        self.parameters.set_threshold(threshold)
    }

    #[inline(always)]
    fn train_on(&mut self, arch: Arch, sample: Sample) {
        if sample.value().is_finite() {
            let leaving = self.timeline.admit(sample, &self.parameters);
            self.kernel.slide(arch, leaving, (sample.time(), sample.value()), &self.parameters);
        }
    }

    #[inline(always)]
    fn predict_on(&self, arch: Arch) -> Option<Verdict> {
        if !self.is_ready() {
            return None;
        }
        let probability = self.kernel.probability(arch, &self.parameters);
        let probability = probability.unwrap_or_else(|| self.plain_probability());
        let start = self.timeline.last_sequence(&self.parameters);
        let (time, _) = self.kernel.get(start);
        Some(self.timeline.verdict(probability, (start, time), &self.parameters))
    }

    #[cold]
    fn plain_probability(&self) -> f64 {
        plain::probability(&self.values(), &self.parameters)
    }

    fn readings(&self) -> impl Iterator<Item = (Timestamp, f64)> {
        (0..self.timeline.held()).map(|position| self.kernel.get(position))
    }

    fn values(&self) -> Vec<f64> {
        self.readings().map(|(_, value)| value).collect()
    }
}

impl Detector for Debs {
    #[inline]
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        let arch = Arch::new();
        self.train_on(arch, sample);
        if sample.value().is_finite() { self.predict_on(arch) } else { None }
    }

    fn state(&self) -> Option<f64> {
        let clustering = self.is_ready().then(|| self.clustering())?;
        clustering.states().last().map(|&state| clustering.centres()[state])
    }

    fn retune(&mut self, fresh: Self) -> Result<()> {
        self.parameters.retune(fresh.parameters)
    }
}

/// Only the readings are saved: a kernel's results depend on nothing else.
impl Serialize for Debs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.parameters, &self.timeline, self.readings().collect::<Vec<_>>()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Debs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (parameters, timeline, readings): (_, _, Vec<_>) =
            Deserialize::deserialize(deserializer)?;
        let mut model = Self { timeline, ..Self::new(parameters) };
        for reading in readings {
            model.kernel.slide(Arch::new(), 0, reading, &parameters);
        }
        Ok(model)
    }
}
