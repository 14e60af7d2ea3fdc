//! A detector that needs no tuning.
//!
//! Each part measures one kind of trouble as *evidence*, in units of what it tolerates:
//! [`features`] a value outside its range, [`chain`] a broken pattern, and [`dwell_time`] a
//! signal that stays put. [`profile`] takes the strongest, and [`alarm`] turns it into a verdict.

mod alarm;
mod chain;
mod dwell_time;
mod features;
mod jump;
mod learning_rate;
mod profile;
mod range;
mod resolution;
mod settings;
mod states;
mod stored;

pub use self::settings::AdaptiveSettings;
use self::{learning_rate::LearningRate, profile::Profile};
use super::Window;
use crate::{
    error::Result,
    event::{Sample, Timestamp},
    learner::{Detector, Explanation, Verdict},
};

/// The model starts from the median of this many values. The count is odd, so that negating the
/// signal negates the median.
const SEED: usize = 5;

/// Values are clamped to this, so that sums and differences of a few stay finite.
const LARGEST: f64 = 1e305;

/// A detector that finds a sensor's scale, noise, states and patterns by itself.
///
/// It catches spikes, level shifts, stuck sensors and ordinary values in an unusual order, and
/// accepts a lasting change as the new normal. Scaling or shifting the values changes no alarm,
/// and its size is fixed, at under 3 KB.
///
/// An anomaly scores at least 0.5, and the first reading of an event scores more. The probability
/// is that of a reading's state, given the two states before it.
///
/// ```
/// use streamlearner::model::Adaptive;
/// use streamlearner::{Cause, Detector, Sample, Timestamp};
///
/// let mut model = Adaptive::default();
/// let mut observe = |second, value| model.observe(Sample::new(Timestamp::from_secs(second), value));
/// for second in 0..200 {
///     let verdict = observe(second, [20.0, 80.0][second as usize % 2]);
///     assert!(!verdict.is_some_and(|verdict| verdict.is_anomaly()));
/// }
/// // An ordinary value, but twice in a row.
/// assert!(observe(200, 80.0).unwrap().is_anomaly());
/// assert_eq!(model.explain().unwrap().cause(), Cause::Pattern);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Adaptive {
    settings: AdaptiveSettings,
    /// The number of samples so far.
    seen: u64,
    /// The clock at the first sample.
    born: Timestamp,
    /// Whether the training period is over.
    trained: bool,
    /// The times of the last two samples, the earlier first.
    times: [Timestamp; 2],
    seed: [f64; SEED],
    /// Boxed, so that a table of sensors' states stays small.
    profile: Option<Box<Profile>>,
}

impl Adaptive {
    /// The number of readings that it only learns from, before its first verdict.
    pub const WARM_UP: usize = settings::WARM_UP;

    /// A model that has seen nothing.
    pub fn new(settings: AdaptiveSettings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// The settings in force.
    pub fn settings(&self) -> AdaptiveSettings {
        self.settings
    }

    /// Changes the sensitivity, and keeps what has been learnt.
    ///
    /// # Errors
    ///
    /// If it is not from 0.01 to 100.
    pub fn set_sensitivity(&mut self, sensitivity: f64) -> Result<()> {
        self.settings = self.settings.with_sensitivity(sensitivity)?;
        Ok(())
    }

    #[cold]
    fn collect_seed(&mut self, index: usize, value: f64, clock: Timestamp) {
        self.seed[index] = value;
        if index == 0 {
            self.born = clock;
        } else if index + 1 == SEED {
            self.profile = Some(Box::new(Profile::new(&mut self.seed)));
        }
    }
}

impl Detector for Adaptive {
    /// A value that is not finite is ignored.
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        if !sample.value().is_finite() {
            return None;
        }
        let value = sample.value().clamp(-LARGEST, LARGEST);
        let (index, start) = (self.seen, self.times[0]);
        self.seen += 1;
        self.times = [self.times[1], sample.time()];
        let Some(profile) = &mut self.profile else {
            self.collect_seed(index as usize, value, sample.clock());
            return None;
        };
        let is_warm = index >= Self::WARM_UP as u64;
        self.trained |= is_warm
            && self.settings.training().is_some_and(|period| match period {
                Window::Count(readings) => index >= readings as u64,
                Window::Time(length) => sample.clock().since(self.born) >= length,
            });
        let rate = (!self.trained).then_some(LearningRate(index));
        let sensitivity = if is_warm { self.settings.sensitivity() } else { 0.0 };
        let verdict = profile.observe(value, rate, sensitivity);
        is_warm.then(|| verdict.with_start(index - 2, start))
    }

    fn explain(&self) -> Option<Explanation> {
        self.profile.as_ref()?.explain()
    }

    fn has_changed(&self) -> Option<bool> {
        self.profile.as_deref().map(Profile::has_changed)
    }

    fn is_learning(&self) -> bool {
        !self.trained
    }

    fn state(&self) -> Option<f64> {
        self.profile.as_ref()?.chain.centre()
    }

    /// Any setting may change. With a longer training period, or none, it learns again.
    fn retune(&mut self, fresh: Self) -> Result<()> {
        self.trained &= self.settings.training() == fresh.settings.training();
        self.settings = fresh.settings;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_3_kb() {
        // With nothing to drop, the profile has nothing more on the heap.
        assert!(!std::mem::needs_drop::<Profile>());
        assert!(size_of::<Adaptive>() + size_of::<Profile>() <= 3 * 1024);
    }
}
