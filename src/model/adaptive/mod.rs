//! A detector that needs no tuning.
//!
//! A reading goes through three steps. [`cadence`], [`angle`] and [`counter`] work out what it
//! means: whether readings are missing before it, and whether its value or its rate matters.
//! Then each part measures one kind of trouble as [`evidence`], in units of what it tolerates:
//! [`features`] a value outside its range, [`chain`] a broken pattern, [`dwell_time`] and
//! [`duration`] a signal that stays put, and [`history`] an odd shape, an odd hour or slow wear.
//! Last, the [`judge`] weighs that [`case`] against what the [`alarm`] needs, and gives the verdict.

mod alarm;
mod angle;
mod cadence;
mod case;
mod chain;
mod context;
mod counter;
mod duration;
mod dwell_time;
mod event;
mod evidence;
mod extent;
mod features;
mod history;
mod judge;
mod jump;
mod learning_rate;
mod profile;
mod range;
mod resolution;
mod settings;
mod states;
mod stored;

use jiff::tz::TimeZone;

pub use self::settings::{AdaptiveSettings, Direction};
use self::{
    angle::Angle,
    cadence::{Cadence, Elapsed, Gap},
    context::Context,
    counter::Counter,
    duration::Durations,
    evidence::Evidence,
    learning_rate::LearningRate,
    profile::Profile,
    resolution::LARGEST,
};
use super::Window;
use crate::{
    error::Result,
    event::{Sample, Timestamp},
    learner::{Cause, Detector, Explanation, Verdict},
};

/// The model starts from the median of this many values. The count is odd, so that negating the
/// signal negates the median.
const SEED: usize = 5;

/// A detector that finds a sensor's scale, noise, states and patterns by itself.
///
/// It catches spikes, level shifts, odd cycles, odd hours of the week, slow wear and stuck sensors.
/// It judges a counter by its rate, and a state that is on or off by how long it lasts. Scaling or
/// shifting the values changes no alarm. It grows to 20 KB as its history fills.
///
/// An anomaly scores at least 0.5, and the more serious, the more. The probability is that of a
/// reading's state, given the two states before it.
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
    /// The zone of the calendar; `None` for UTC. It is not stored, because a job gives it again.
    zone: Option<TimeZone>,
    /// The number of samples so far.
    seen: u64,
    /// How many of those the profile has seen. It starts afresh when values turn out to be totals.
    age: u64,
    /// The clock at the first sample.
    born: Timestamp,
    /// Whether the training period is over.
    trained: bool,
    /// The times of the last two samples, the earlier first.
    times: [Timestamp; 2],
    /// The latest value, as it came.
    last: f64,
    cadence: Cadence,
    angle: Angle,
    counter: Counter,
    durations: Durations,
    seed: [f64; SEED],
    /// Boxed, so that a table of sensors' states stays small.
    profile: Option<Box<Profile>>,
}

impl Adaptive {
    /// The number of readings that it only learns from, before its first verdict. A tag that is
    /// sent only on change is judged sooner, by the time between its readings.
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

    /// Counts the hours of the week in `zone`, and not in UTC.
    pub(crate) fn in_zone(self, zone: Option<TimeZone>) -> Self {
        Self { zone, ..self }
    }

    /// The learning rate for the sample at `clock`; `None` once the training period is over.
    #[inline]
    fn learning_rate(&mut self, clock: Timestamp) -> Option<LearningRate> {
        let training = self.settings.training();
        self.trained |= self.seen >= Self::WARM_UP as u64
            && training.is_some_and(|period| match period {
                Window::Count(readings) => self.seen >= readings as u64,
                Window::Time(length) => clock.since(self.born) >= length,
            });
        (!self.trained).then_some(LearningRate { readings: self.age, thorough: training.is_some() })
    }

    /// What is to be judged in place of `value`. Any evidence against it that it shows itself goes
    /// to `other`: that is rare, and large enough that returning it would cost time.
    #[inline]
    fn interpret(
        &mut self,
        value: f64,
        elapsed: &mut Elapsed,
        rate: Option<LearningRate>,
        other: &mut Option<Evidence>,
    ) -> f64 {
        let (turn, last) = (self.settings.wraps_at, std::mem::replace(&mut self.last, value));
        let step = if self.seen == 0 { 0.0 } else { value - last };
        let step = turn.map_or(step, |turn| angle::shortest(step, turn));
        if rate.is_some() && self.counter.classify(step) {
            (self.age, self.profile) = (0, None);
        }
        if self.counter.is_counter() {
            let gain;
            (gain, *other) = self.counter.observe(value, step, elapsed.seconds, rate);
            return gain;
        }
        let on_change = self.is_sent_on_change(*elapsed);
        if self.durations.is_of_interest(on_change) {
            *other = self.durations.observe(value, *elapsed, on_change, rate);
        } else {
            self.durations.skip(value);
        }
        let Some(turn) = turn else { return value };
        let (unwrapped, has_crossed) = self.angle.unwrap(value, turn, rate.is_some());
        if has_crossed {
            elapsed.gap = Gap::Long;
        }
        unwrapped.clamp(-LARGEST, LARGEST)
    }

    #[inline]
    fn is_sent_on_change(&self, elapsed: Elapsed) -> bool {
        let has_deadband = |profile: &Profile| profile.features.resolution.has_deadband();
        self.durations.is_sent_on_change(elapsed, self.profile.as_deref().is_none_or(has_deadband))
    }

    #[cold]
    fn collect_seed(&mut self, value: f64, rate: Option<LearningRate>) {
        self.seed[self.age as usize] = value;
        if self.age as usize + 1 < SEED {
            return;
        }
        let profile = self.profile.insert(Box::new(Profile::new(&mut self.seed.clone())));
        // A training period has no glitches, so all of its first values are usual.
        if rate.is_some_and(LearningRate::is_thorough) {
            for value in self.seed {
                profile.features.observe(value, Gap::None, rate);
            }
        }
    }
}

impl Detector for Adaptive {
    /// A value that is not finite is ignored.
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        if !sample.value().is_finite() {
            return None;
        }
        let (index, start, clock) = (self.seen, self.times[0], sample.clock());
        if index == 0 {
            self.born = clock;
        }
        self.times = [self.times[1], sample.time()];
        let (rate, mut elapsed) = (self.learning_rate(clock), self.cadence.observe(clock));
        let (value, mut other) = (sample.value().clamp(-LARGEST, LARGEST), None);
        let value = self.interpret(value, &mut elapsed, rate, &mut other);
        let is_judged = index >= Self::WARM_UP as u64
            || self.is_sent_on_change(elapsed) && self.durations.is_warm();
        let context = Context {
            settings: &self.settings,
            zone: self.zone.as_ref(),
            clock,
            elapsed,
            rate,
            is_warm: self.age >= Self::WARM_UP as u64 || rate.is_none(),
            is_rate: self.counter.is_counter(),
        };
        let verdict = match &mut self.profile {
            Some(profile) => profile.observe(value, other.as_ref().filter(|_| is_judged), &context),
            None => {
                self.collect_seed(value, rate);
                Verdict::new(0.0, false)
            }
        };
        self.seen += 1;
        self.age += 1;
        is_judged.then(|| verdict.with_start(index - 2, start))
    }

    fn explain(&self) -> Option<Explanation> {
        let why = self.profile.as_ref()?.judge.explanation?;
        Some(match (why.cause(), self.settings.wraps_at) {
            (Cause::Jump, _) if self.counter.fallen > 0.0 && why.seen() == self.last => why,
            (Cause::Stay | Cause::Stuck | Cause::Duration | Cause::Cycle, _) => why,
            (Cause::Rising | Cause::Falling, _) if !self.counter.is_counter() => why,
            (Cause::Rising | Cause::Falling, _) => Explanation::new(Cause::Rate, self.counter.rate),
            _ if self.counter.is_counter() => why.with_cause(Cause::Rate),
            (_, Some(turn)) => {
                let wrap = |value| self.angle.wrap(value, turn);
                why.with_seen(wrap(why.seen())).map_expected(wrap)
            }
            (_, None) => why,
        })
    }

    fn has_changed(&self) -> Option<bool> {
        self.profile.as_deref().map(Profile::has_changed)
    }

    fn is_learning(&self) -> bool {
        !self.trained
    }

    fn freeze(&mut self) {
        self.settings.training = Some(Window::Count(Self::WARM_UP));
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.profile.as_deref().map_or(0, Profile::size)
    }

    fn state(&self) -> Option<f64> {
        // A counter's states are rates, which do not belong in a plot of its totals.
        self.profile.as_ref()?.chain.centre().filter(|_| !self.counter.is_counter())
    }

    /// Any setting may change. With a longer training period, or none, it learns again.
    fn retune(&mut self, fresh: Self) -> Result<()> {
        self.trained &= self.settings.training() == fresh.settings.training();
        (self.settings, self.zone) = (fresh.settings, fresh.zone);
        if let Some(profile) = self.profile.as_mut().filter(|_| self.settings.history == 0) {
            profile.history = None;
        }
        Ok(())
    }
}
