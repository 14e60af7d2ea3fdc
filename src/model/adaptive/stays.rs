//! How long a signal usually stays put: in one state, or at exactly one value.

use serde::{Deserialize, Serialize};

use super::{
    pace::Pace,
    states::{STATES, States},
    views::Point,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::max,
};

/// A state's radius is this share of the level's range, and [`NOISE_RADIUS`] besides.
const RADIUS: f64 = 0.17;

/// In mean steps. Noise alone should not take the level from one state to the next.
const NOISE_RADIUS: f64 = 3.0;

/// A stay lasts until the level is this many radii from the centre, so it survives at a border.
/// States this near each other pool what they know.
const NEIGHBOURHOOD: f64 = 1.5;

/// A stay may outlast what is usual by this factor, and by [`SLACK`] readings.
const STAY_FACTOR: f64 = 1.25;

/// Short stays vary by more than any factor allows for.
const SLACK: f64 = 20.0;

/// After an overlong stay, the slack is this share of it: a signal that drifts would otherwise
/// set a new record in every state.
const LESSON: f64 = 0.5;

/// A stay is judged only if the states have been watched for this many times its limit.
const WATCHED: f64 = 4.0;

/// A value may repeat this many times as long as it usually does, and as [`REPEAT_SLACK`].
const REPEAT_FACTOR: f64 = 3.0;

/// So a noisy sensor is stuck after about 64 equal readings, which coarse rounding rarely gives.
const REPEAT_SLACK: f64 = 20.0;

/// A stay under way, against what is usual.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stay {
    readings: f64,
    /// The longest that was to be expected.
    usual: f64,
    /// The longest that is tolerated; 0 if there is no telling.
    limit: f64,
}

impl Stay {
    /// Its length in units of what is tolerated.
    pub(super) fn evidence(self) -> f64 {
        if self.limit > 0.0 { self.readings / self.limit } else { 0.0 }
    }

    pub(super) fn explain(self, cause: Cause) -> Explanation {
        Explanation::new(cause, self.readings).with_expected(1.0..=self.usual.round().max(1.0))
    }
}

/// The three longest of some stays, longest first; 0 where there have been fewer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Longest([f64; 3]);

impl Longest {
    #[inline]
    fn add(&mut self, mut readings: f64) {
        for record in &mut self.0 {
            if readings > *record {
                std::mem::swap(record, &mut readings);
            }
        }
    }

    /// Adds a stay that has just ended, and forgets as much as its time allows.
    #[inline]
    fn learn(&mut self, readings: f64, pace: Pace) {
        let kept = max(1.0 - readings * pace.forgetting(), 0.5);
        self.0 = self.0.map(|record| record * kept);
        self.add(readings);
    }
}

/// Watches for a level that stays in one state for longer than it ever has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Dwell {
    stay: Stay,
    state: usize,
    /// Slack that overlong stays have added.
    lesson: f64,
    /// The readings in all the stays that these states have seen end.
    watched: f64,
    states: States,
    longest: [Longest; STATES],
}

impl Dwell {
    pub(super) fn stay(&self) -> Stay {
        self.stay
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, level: Point, pace: Option<Pace>) {
        let radius = RADIUS * level.width + NOISE_RADIUS * level.noise;
        let centre = self.states.centres().get(self.state);
        if !centre.is_some_and(|centre| (level.value - centre).abs() <= NEIGHBOURHOOD * radius) {
            return self.leave(level.value, radius, pace);
        }
        if pace.is_some() {
            self.states.add(self.state, level.value);
        }
        self.stay.readings += 1.0;
        // Most stays end before they could be overlong, and never need a limit.
        if self.stay.readings == SLACK {
            self.set_limit(radius);
        }
    }

    fn leave(&mut self, value: f64, radius: f64, pace: Option<Pace>) {
        let mut nearest = self.states.nearest(value);
        if let Some(pace) = pace {
            if self.stay.evidence() > 1.0 {
                self.lesson = self.lesson.max(LESSON * self.stay.readings);
            }
            self.watched += self.stay.readings;
            self.longest[self.state].learn(self.stay.readings, pace);
            if self.states.are_stale(nearest, radius) {
                *self = Self { lesson: self.lesson, ..Self::default() };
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
                longest.0.into_iter().for_each(|readings| pooled.add(readings));
            }
        }
        let [first, _, third] = pooled.0;
        // The more the records differ, the further the next may well go.
        let limit = STAY_FACTOR * (first + (first - third) + SLACK + self.lesson);
        if third > 0.0 && self.watched > WATCHED * limit {
            (self.stay.usual, self.stay.limit) = (first, limit);
        }
    }
}

/// Watches for a sensor that repeats one value for far longer than it usually does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Repeats {
    stay: Stay,
    value: f64,
    longest: Longest,
}

impl Repeats {
    pub(super) fn stay(&self) -> Stay {
        self.stay
    }

    /// A sensor that is not `lively` cannot be called stuck.
    #[inline]
    pub(super) fn observe(&mut self, value: f64, lively: bool, pace: Option<Pace>) {
        if value != self.value || self.stay.readings == 0.0 {
            if let Some(pace) = pace {
                self.longest.learn(self.stay.readings, pace);
            }
            // The third longest, so that having been stuck twice does not excuse a third time.
            let usual = self.longest.0[2];
            let limit = if lively { REPEAT_FACTOR * (usual + REPEAT_SLACK) } else { 0.0 };
            (self.value, self.stay) = (value, Stay { readings: 0.0, usual, limit });
        }
        self.stay.readings += 1.0;
    }
}
