//! How long a signal usually stays put: in one state, or at exactly one value.

use super::{
    features::Point,
    learning_rate::LearningRate,
    states::{STATES, States},
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::max,
};

/// A state's radius is this share of the level's range, and [`NOISE_RADIUS`] besides.
const RADIUS: f64 = 0.17;

/// The radius includes this many mean steps, so that noise alone does not change the state.
const NOISE_RADIUS: f64 = 3.0;

/// A stay lasts until the level is this many radii from the centre, so it survives at a border.
/// States this near each other pool what they know.
const NEIGHBOURHOOD: f64 = 1.5;

/// A stay may outlast what is usual by this factor, and by [`SLACK`] readings.
const STAY_FACTOR: f64 = 1.25;

/// Readings added to every limit, because short stays vary by more than a factor allows for.
const SLACK: f64 = 20.0;

/// After an overlong stay, this share of its length is added to later limits. Otherwise a signal
/// that drifts would raise an alarm in every state.
const EXTRA_SLACK: f64 = 0.5;

/// A stay is judged only if the states have been watched for this many times its limit.
const WATCHED: f64 = 4.0;

/// In a training period, states are found afresh once their radius has grown by this factor.
const OUTGROWN: f64 = 1.25;

/// A value may repeat for this many times the sum of its usual run and [`REPEAT_SLACK`].
const REPEAT_FACTOR: f64 = 3.0;

/// With this slack, a noisy sensor is stuck after about 64 equal readings, which coarse rounding
/// rarely gives.
const REPEAT_SLACK: f64 = 20.0;

/// How long the signal has stayed put so far, and how long it may.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stay {
    pub(super) readings: f64,
    /// The longest stay that was to be expected.
    pub(super) usual: f64,
    /// The longest stay that is tolerated; 0 while too little is known to judge.
    pub(super) limit: f64,
}

impl Stay {
    /// The stay's length in units of what is tolerated.
    pub(super) fn evidence(self) -> f64 {
        if self.limit > 0.0 { self.readings / self.limit } else { 0.0 }
    }

    pub(super) fn explain(self, cause: Cause) -> Explanation {
        Explanation::new(cause, self.readings).with_expected(1.0..=self.usual.round().max(1.0))
    }
}

/// The three longest of some stays, longest first; 0 where there have been fewer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Longest {
    pub(super) records: [f64; 3],
}

impl Longest {
    #[inline]
    fn add(&mut self, mut readings: f64) {
        for record in &mut self.records {
            if readings > *record {
                std::mem::swap(record, &mut readings);
            }
        }
    }

    /// Makes a stay of so many `readings` usual, as one that is known to be good is at once.
    fn vouch_for(&mut self, readings: f64) {
        self.records = self.records.map(|record| max(record, readings));
    }

    /// Adds a stay that has just ended, after fading the records by the time that it took.
    #[inline]
    fn learn(&mut self, readings: f64, rate: LearningRate) {
        let kept = max(1.0 - readings * rate.forgetting(), 0.5);
        self.records = self.records.map(|record| record * kept);
        self.add(readings);
    }
}

/// Watches for a level that stays in one state for longer than it ever has.
#[derive(Clone, Debug, Default)]
pub(super) struct DwellTime {
    pub(super) stay: Stay,
    pub(super) state: usize,
    /// Slack that overlong stays have added.
    pub(super) extra_slack: f64,
    /// The readings in all the stays that these states have seen end.
    pub(super) watched: f64,
    pub(super) states: States,
    pub(super) longest: [Longest; STATES],
}

impl DwellTime {
    #[inline(always)]
    pub(super) fn observe(&mut self, level: Point, rate: Option<LearningRate>) {
        let radius = RADIUS * level.width + NOISE_RADIUS * level.noise;
        let centre = self.states.centres().get(self.state);
        if !centre.is_some_and(|centre| (level.value - centre).abs() <= NEIGHBOURHOOD * radius) {
            return self.leave(level.value, radius, rate);
        }
        if rate.is_some() {
            self.states.add(self.state, level.value);
        }
        self.stay.readings += 1.0;
        // A training period may end in the middle of a stay.
        let is_thorough = rate.is_some_and(LearningRate::is_thorough);
        if is_thorough {
            self.longest[self.state].vouch_for(self.stay.readings);
        }
        // Most stays end before they could be overlong, and never need a limit.
        if self.stay.readings == SLACK || is_thorough && self.stay.readings > self.stay.usual {
            self.set_limit(radius);
        }
    }

    fn leave(&mut self, value: f64, radius: f64, rate: Option<LearningRate>) {
        let mut nearest = self.states.nearest(value);
        if let Some(rate) = rate {
            if self.stay.evidence() > 1.0 {
                self.extra_slack = self.extra_slack.max(EXTRA_SLACK * self.stay.readings);
            }
            self.watched += self.stay.readings;
            self.longest[self.state].learn(self.stay.readings, rate);
            let is_outgrown = rate.is_thorough() && radius > OUTGROWN * self.states.first_radius;
            if is_outgrown || self.states.are_stale(nearest, radius) {
                // To the new states, all of the training so far may look like one stay.
                if rate.is_thorough() {
                    self.extra_slack = rate.age();
                }
                *self = Self { extra_slack: self.extra_slack, ..Self::default() };
            }
            nearest.state = self.states.learn(value, nearest, radius);
        }
        (self.state, self.stay) = (nearest.state, Stay { readings: 1.0, ..Stay::default() });
    }

    fn set_limit(&mut self, radius: f64) {
        let centres = self.states.centres();
        let mut pooled = Longest::default();
        for (centre, longest) in centres.iter().zip(&self.longest) {
            if (centre - centres[self.state]).abs() <= NEIGHBOURHOOD * radius {
                longest.records.into_iter().for_each(|readings| pooled.add(readings));
            }
        }
        let [first, _, third] = pooled.records;
        // The more the records differ, the further the next may well go.
        let limit = STAY_FACTOR * (first + (first - third) + SLACK + self.extra_slack);
        let is_known = third > 0.0 && self.watched > WATCHED * limit;
        (self.stay.usual, self.stay.limit) = (first, if is_known { limit } else { 0.0 });
    }
}

/// Watches for a sensor that repeats one value for far longer than it usually does.
#[derive(Clone, Debug, Default)]
pub(super) struct Repeats {
    pub(super) stay: Stay,
    pub(super) value: f64,
    pub(super) longest: Longest,
}

impl Repeats {
    /// A run that begins with `value` is judged only if the sensor `can_stick` at it.
    #[inline]
    pub(super) fn observe(&mut self, value: f64, can_stick: bool, rate: Option<LearningRate>) {
        let is_new = value != self.value || self.stay.readings == 0.0;
        if is_new {
            if let Some(rate) = rate {
                self.longest.learn(self.stay.readings, rate);
            }
            (self.value, self.stay.readings) = (value, 0.0);
        }
        self.stay.readings += 1.0;
        // A training period may end in the middle of a run.
        let is_thorough = rate.is_some_and(LearningRate::is_thorough);
        if is_thorough {
            self.longest.vouch_for(self.stay.readings);
        }
        if is_new || is_thorough {
            // The third longest, so that having been stuck twice does not excuse a third time.
            let usual = self.longest.records[2];
            let limit = if can_stick { REPEAT_FACTOR * (usual + REPEAT_SLACK) } else { 0.0 };
            (self.stay.usual, self.stay.limit) = (usual, limit);
        }
    }
}
