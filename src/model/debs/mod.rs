//! The detector of the DEBS 2017 Grand Challenge.

mod plain;

use serde::{Deserialize, Serialize};

use super::{Clustering, Parameters, timeline::Timeline};
use crate::{
    error::Result,
    event::Sample,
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Debs {
    parameters: Parameters,
    timeline: Timeline,
    values: Vec<f64>,
    times: Vec<crate::Timestamp>,
}

impl Debs {
    /// A model that has seen nothing.
    pub fn new(parameters: Parameters) -> Self {
        Self { parameters, timeline: Timeline::default(), values: Vec::new(), times: Vec::new() }
    }

    /// Slides the window on to `sample`. A value that is not finite is ignored.
    pub fn train(&mut self, sample: Sample) {
        if sample.value().is_finite() {
            let leaving = self.timeline.admit(sample, &self.parameters);
            self.values.drain(..leaving);
            self.times.drain(..leaving);
            self.times.push(sample.time());
            self.values.push(sample.value());
        }
    }

    /// Judges the sequence that ends at the last sample trained on. `None` while warming up.
    pub fn predict(&self) -> Option<Verdict> {
        self.timeline.is_ready(&self.parameters).then(|| {
            let probability = plain::probability(&self.values, &self.parameters);
            let start = self.timeline.last_sequence(&self.parameters);
            self.timeline.verdict(probability, (start, self.times[start]), &self.parameters)
        })
    }

    /// Whether it has warmed up, so that [`predict`](Self::predict) gives a verdict.
    pub fn is_ready(&self) -> bool {
        self.timeline.is_ready(&self.parameters)
    }

    /// Clusters the window as it stands, for a predictor of your own.
    pub fn clustering(&self) -> Clustering {
        let (centres, labels) = plain::cluster(&self.values, &self.parameters);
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
}

impl Detector for Debs {
    #[inline]
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        self.train(sample);
        if sample.value().is_finite() { self.predict() } else { None }
    }
}
