//! The trait for a model that judges each sample of one sensor, and its verdict.

use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::Explanation;
use crate::{
    error::Result,
    event::{Sample, Timestamp},
};

/// A model of one sensor that learns from each sample and says how odd it was.
///
/// **Invariant:** a verdict depends only on the samples seen so far, in their order.
///
/// ```
/// use streamlearner::model::{Detect, Finding};
/// use streamlearner::{Detector, Pipeline, Reading, Sample, Sensor, Timestamp, Verdict, source};
///
/// /// Reports a value that is more than 5 from the one before.
/// #[derive(Default)]
/// struct Jump(Option<f64>);
///
/// impl Detector for Jump {
///     fn observe(&mut self, sample: Sample) -> Option<Verdict> {
///         let step = (sample.value() - self.0.replace(sample.value())?).abs();
///         Some(Verdict::new(step / (step + 5.0), step > 5.0))
///     }
/// }
///
/// let oven = Sensor::new("oven-1", "air");
/// let readings = (0..).zip([20.0, 21.0, 40.0, 41.0]).map(|(second, value)| {
///     Reading::new(oven.clone(), Timestamp::from_secs(second), value)
/// });
/// let mut findings = Vec::new();
/// Pipeline::builder()
///     .operator(Detect::new(|_sensor| Ok(Jump::default())))
///     .run(source::iter(readings), &mut findings)?;
/// assert_eq!(findings.iter().map(Finding::index).collect::<Vec<_>>(), [2]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub trait Detector {
    /// Learns from the sensor's next sample, and judges it. `None` while it is warming up.
    fn observe(&mut self, sample: Sample) -> Option<Verdict>;

    /// Observes all `samples`, and reports only the anomalies, each with its place among them.
    /// Says whether any sample was judged; `None` if it did nothing, since it has no quicker way
    /// than [`observe`](Self::observe). No part of the API.
    #[doc(hidden)]
    fn observe_series(
        &mut self,
        _samples: impl Iterator<Item = Sample>,
        _report: impl FnMut(usize, Verdict),
    ) -> Option<bool>
    where
        Self: Sized,
    {
        None
    }

    /// Why the latest sample was an anomaly. Asked when an incident opens or gets worse.
    ///
    /// Without it, the incident tells of the verdict's probability and the sensor's recent values.
    fn explain(&self) -> Option<Explanation> {
        None
    }

    /// Whether the latest sample, though no anomaly now, would have been odd before the latest
    /// anomalies. That tells a change that has been accepted from a recovery.
    ///
    /// Without it, an incident compares the values after it with those before.
    fn has_changed(&self) -> Option<bool> {
        None
    }

    /// Whether the detector still adapts. If not, no incident is ever accepted as the new normal.
    fn is_learning(&self) -> bool {
        true
    }

    /// Stops learning, as soon as it knows enough to judge by, until it is [retuned](Self::retune).
    /// By default it does nothing.
    fn freeze(&mut self) {}

    /// The centre of the state that the latest sample is in, for plots.
    fn state(&self) -> Option<f64> {
        None
    }

    /// About how many bytes it takes, its heap included, for the warning that a run's models have
    /// grown large. 0 if it does not say.
    fn size(&self) -> usize {
        0
    }

    /// Called on a detector from a checkpoint, to keep what it has learnt but adopt the settings
    /// of `fresh`, which has just been made for its sensor. By default it keeps its own settings.
    ///
    /// # Errors
    ///
    /// Names a setting that differs, and that what it has learnt depends on.
    fn retune(&mut self, fresh: Self) -> Result<()>
    where
        Self: Sized,
    {
        let _ = fresh;
        Ok(())
    }
}

/// A boxed detector lets each sensor have one of another type.
macro_rules! boxed_detector {
    ($($bounds:tt)*) => {
        impl Detector for Box<dyn Detector $($bounds)* + '_> {
            fn observe(&mut self, sample: Sample) -> Option<Verdict> {
                (**self).observe(sample)
            }

            fn explain(&self) -> Option<Explanation> {
                (**self).explain()
            }

            fn has_changed(&self) -> Option<bool> {
                (**self).has_changed()
            }

            fn is_learning(&self) -> bool {
                (**self).is_learning()
            }

            fn freeze(&mut self) {
                (**self).freeze();
            }

            fn state(&self) -> Option<f64> {
                (**self).state()
            }

            fn size(&self) -> usize {
                (**self).size()
            }
        }
    };
}

// One impl for every `Box<D>` would clash with a user's own for `Box<TheirDetector>`.
boxed_detector!();
boxed_detector!(+ Send);
boxed_detector!(+ Send + Sync);

/// A [`Detector`]'s judgement of one sample. It serialises with a field for each of its getters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    score: f64,
    anomalous: bool,
    onset: bool,
    lasting: bool,
    probability: Option<f64>,
    start: Option<(u64, Timestamp)>,
}

impl Verdict {
    /// A `score` from 0 to 1, higher being more anomalous, and whether that is an anomaly.
    ///
    /// A score outside that range becomes the nearer end. NaN becomes 1 for an anomaly, else 0.
    #[inline]
    pub fn new(score: f64, anomalous: bool) -> Self {
        let score = if score.is_nan() { f64::from(anomalous) } else { score.clamp(0.0, 1.0) };
        Self { score, anomalous, onset: false, lasting: false, probability: None, start: None }
    }

    /// Says that the fault is not to be taken as the new normal yet, however long it has lasted.
    #[inline]
    pub(crate) fn with_lasting(self) -> Self {
        Self { lasting: true, ..self }
    }

    pub(crate) fn is_lasting(&self) -> bool {
        self.lasting
    }

    /// Marks an anomaly as the start of a new event, which an older incident must not swallow.
    #[inline]
    #[must_use]
    pub fn with_onset(self) -> Self {
        Self { onset: true, ..self }
    }

    /// Adds the probability of the sequence of states that was judged.
    #[inline]
    #[must_use]
    pub fn with_probability(self, probability: f64) -> Self {
        Self { probability: Some(probability), ..self }
    }

    /// Adds where that sequence began: the sample's number within its sensor, from 0, and its time.
    #[inline]
    #[must_use]
    pub fn with_start(self, index: u64, time: Timestamp) -> Self {
        Self { start: Some((index, time)), ..self }
    }

    /// From 0 to 1; higher is more anomalous.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// Whether the sample is an anomaly.
    pub fn is_anomaly(&self) -> bool {
        self.anomalous
    }

    /// Whether the detector marked it as the start of a new event.
    pub fn is_onset(&self) -> bool {
        self.onset
    }

    /// The probability of the sequence of states, if the model has one.
    pub fn probability(&self) -> Option<f64> {
        self.probability
    }

    /// The number within its sensor, from 0, of the sequence's first sample.
    pub fn start_index(&self) -> Option<u64> {
        self.start.map(|(index, _)| index)
    }

    /// The time of the sequence's first sample.
    pub fn start_time(&self) -> Option<Timestamp> {
        self.start.map(|(_, time)| time)
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Verdict", 6)?;
        fields.serialize_field("score", &self.score)?;
        fields.serialize_field("anomaly", &self.anomalous)?;
        fields.serialize_field("onset", &self.onset)?;
        fields.serialize_field("probability", &self.probability)?;
        fields.serialize_field("start_index", &self.start_index())?;
        fields.serialize_field("start_time", &self.start_time())?;
        fields.end()
    }
}
