//! The detector of the DEBS 2017 Grand Challenge.
//!
//! `plain` follows the challenge's rules word for word. Two kernels give the same bits much sooner,
//! and leave to it the rare windows where they cannot be sure to (see `exactness`):
//!
//! - `small_window`, for up to 16 readings;
//! - `large_window`, for the others. Its index is `low_cardinality` while there is nothing to
//!   cluster, and otherwise `sorted`, which runs `kmeans` on `sorted_values`, `sums` and `seeds`.
//!
//! Given a `series` of a sensor's readings, a `screen` spares the small kernel most windows.

mod exactness;
mod kmeans;
mod lanes;
mod large_window;
mod low_cardinality;
mod plain;
mod readings;
mod screen;
mod seeds;
mod series;
mod small_window;
mod sorted;
mod sorted_values;
mod stored;
mod sums;
#[cfg(test)]
mod tests;

use pulp::Arch;

use self::{large_window::LargeWindow, small_window::SmallWindow};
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
    SmallWindow(SmallWindow),
    LargeWindow(LargeWindow),
}

impl Kernel {
    fn new(parameters: &Parameters) -> Self {
        match parameters.window() {
            Window::Count(..=SmallWindow::CAPACITY) => Self::SmallWindow(SmallWindow::default()),
            _ => Self::LargeWindow(LargeWindow::new(parameters)),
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
            Self::SmallWindow(small) => small.push(reading),
            Self::LargeWindow(large) => large.slide(arch, leaving, reading, parameters),
        }
    }

    #[inline]
    fn probability(&self, arch: Arch, held: usize, parameters: &Parameters) -> Option<f64> {
        match self {
            Self::SmallWindow(small) => {
                small_window::probability(arch, &small.values, held, parameters)
            }
            Self::LargeWindow(large) => large.probability(arch, parameters),
        }
    }

    /// The reading at this `position`, from 0 for the oldest of those that are `held`.
    #[inline(always)]
    fn get(&self, position: usize, held: usize) -> (Timestamp, f64) {
        match self {
            Self::SmallWindow(small) => small.get(held - 1 - position),
            Self::LargeWindow(large) => large.window[position],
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

    /// The settings in force.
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
        let probability = self.kernel.probability(arch, self.timeline.held, &self.parameters);
        let probability = probability.unwrap_or_else(|| self.plain_probability());
        let start = self.timeline.last_sequence(&self.parameters);
        let (time, _) = self.kernel.get(start, self.timeline.held);
        Some(self.timeline.verdict(probability, (start, time), &self.parameters))
    }

    #[cold]
    fn plain_probability(&self) -> f64 {
        plain::probability(&self.values(), &self.parameters)
    }

    fn readings(&self) -> impl Iterator<Item = (Timestamp, f64)> {
        (0..self.timeline.held).map(|position| self.kernel.get(position, self.timeline.held))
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

    #[inline]
    fn observe_series(
        &mut self,
        samples: impl Iterator<Item = Sample>,
        report: impl FnMut(usize, Verdict),
    ) -> Option<bool> {
        Some(self.observe_series_on(Arch::new(), samples, report))
    }

    fn state(&self) -> Option<f64> {
        let clustering = self.is_ready().then(|| self.clustering())?;
        clustering.states().last().map(|&state| clustering.centres()[state])
    }

    fn retune(&mut self, fresh: Self) -> Result<()> {
        self.parameters.retune(fresh.parameters)
    }
}
