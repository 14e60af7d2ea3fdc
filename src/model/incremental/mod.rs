//! The incremental detector of Mayer, Mayer and Abdo (DEBS 2017, section 4.2).

mod kmeans;
mod readings;
mod scan;
mod stored;
mod sum;
#[cfg(test)]
mod tests;
mod transitions;

use self::kmeans::KMeans;
use super::{Clustering, Parameters, timeline::Timeline};
use crate::{
    error::Result,
    event::Sample,
    learner::{Detector, Verdict},
};

/// K-means and a Markov chain that are updated at each reading, not rebuilt.
///
/// It asks the same question as [`Debs`](super::Debs), but its centres carry over from one reading
/// to the next, so a long window costs little more than a short one. A cluster that empties is
/// dropped, and a new one starts on the reading that is furthest from its centre; that is also
/// how the centres follow a level shift.
///
/// ```
/// use streamlearner::model::{Incremental, Parameters};
/// use streamlearner::{Detector, Sample, Timestamp};
///
/// let parameters = Parameters::builder().window(1000).clusters(2).build()?;
/// let mut model = Incremental::new(parameters);
/// let sample = |second, value| Sample::new(Timestamp::from_secs(second), value);
/// for second in 0..2000 {
///     model.train(sample(second, if second % 2 == 0 { 10.0 } else { 20.0 }));
/// }
/// assert!(model.centres().eq([10.0, 20.0]));
/// assert_eq!(model.transition_probability(1, 0), 1.0);
///
/// // An ordinary value, but out of turn.
/// assert!(model.observe(sample(2000, 20.0)).unwrap().is_anomaly());
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Incremental {
    parameters: Parameters,
    scan: bool,
    timeline: Timeline,
    kmeans: KMeans,
}

impl Incremental {
    /// A model that has seen nothing.
    pub fn new(parameters: Parameters) -> Self {
        Self { parameters, scan: false, timeline: Timeline::default(), kmeans: KMeans::default() }
    }

    /// Whether to judge the least likely sequence anywhere in the window, in place of the last.
    ///
    /// That takes time in proportion to the window, and an odd sequence is reported at every
    /// reading until it leaves.
    #[must_use]
    pub fn with_scan(self, scan: bool) -> Self {
        Self { scan, ..self }
    }

    /// Slides the window on to `sample`, and updates the model. A value that is not finite is
    /// ignored.
    pub fn train(&mut self, sample: Sample) {
        if sample.value().is_finite() {
            self.kmeans.push(sample.value(), sample.time());
            for _ in 0..self.timeline.admit(sample, &self.parameters) {
                self.kmeans.pop();
            }
            self.kmeans.settle(&self.parameters);
        }
    }

    /// Judges the sequence that ends at the last sample trained on. `None` while warming up.
    pub fn predict(&self) -> Option<Verdict> {
        if !self.is_ready() {
            return None;
        }
        let (nodes, length) = (self.kmeans.readings.nodes(), self.parameters.transitions());
        let step =
            |at: usize| self.kmeans.transitions.probability(nodes[at].state, nodes[at + 1].state);
        let start = if self.scan {
            scan::least_likely(nodes.len() - 1, length, step)
        } else {
            self.timeline.last_sequence(&self.parameters)
        };
        let probability = (start..start + length).map(step).product();
        Some(self.timeline.verdict(probability, (start, nodes[start].time), &self.parameters))
    }

    /// Whether it has warmed up, so that [`predict`](Self::predict) gives a verdict.
    pub fn is_ready(&self) -> bool {
        self.timeline.is_ready(&self.parameters)
    }

    /// The centre of each cluster, ascending. A cluster's position here is its *state*.
    pub fn centres(&self) -> impl ExactSizeIterator<Item = f64> + DoubleEndedIterator {
        self.kmeans.clusters.iter().map(|cluster| cluster.centre)
    }

    /// The state of each reading in the window, oldest first. Use `rev` for the recent ones.
    pub fn states(&self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator {
        self.kmeans.readings.nodes().iter().map(|node| self.kmeans.nearest(node.value))
    }

    /// The state whose centre is nearest to `value`, the higher on a tie; `None` if there are none.
    pub fn state_of(&self, value: f64) -> Option<usize> {
        (!self.kmeans.clusters.is_empty()).then(|| self.kmeans.nearest(value))
    }

    /// The share of the transitions out of `from` that went to `to`; 0 if there were none.
    pub fn transition_probability(&self, from: usize, to: usize) -> f64 {
        let KMeans { clusters, transitions, .. } = &self.kmeans;
        let pair = clusters.get(from).zip(clusters.get(to));
        pair.map_or(0.0, |(from, to)| transitions.probability(from.state, to.state))
    }

    /// A copy of the centres and states, as [`Debs::clustering`](super::Debs::clustering) gives.
    pub fn clustering(&self) -> Clustering {
        Clustering::new(&self.centres().collect::<Vec<_>>(), self.states())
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
}

impl Detector for Incremental {
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        self.train(sample);
        if sample.value().is_finite() { self.predict() } else { None }
    }

    fn state(&self) -> Option<f64> {
        self.centres().nth(self.states().next_back()?).filter(|_| self.is_ready())
    }

    fn retune(&mut self, fresh: Self) -> Result<()> {
        self.parameters.retune(fresh.parameters)?;
        self.scan = fresh.scan;
        Ok(())
    }
}
