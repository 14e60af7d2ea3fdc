//! What was usual before the latest event, to tell whether its fault is still there.

use std::time::Duration;

use super::{
    Direction,
    chain::{Chain, PathSet},
    features::Features,
};
use crate::{
    event::Timestamp,
    learner::{Cause, Explanation},
    model::interval::Interval,
};

/// A change becomes the new normal when it has lasted both so many readings and so long.
const ACCEPTED_AFTER: (u64, Duration) = (1_000, Duration::from_secs(3_600));

/// So does one that has lasted this many times as long as all before it. A young model has often
/// seen only part of a cycle, and takes the rest for a change.
const OUTWEIGHS: u64 = 2;

/// The latest run of anomalies.
#[derive(Clone, Debug, Default)]
pub(super) struct Event {
    /// The usual ranges of the value and of the level when it began.
    pub(super) usual: [Interval; 2],
    /// The paths that have broken the pattern since.
    pub(super) broken: PathSet,
    /// An average that has been out of its range ever since, and that range.
    pub(super) average: Option<(usize, Interval)>,
    pub(super) began: Timestamp,
    pub(super) readings: u64,
    /// Whether its fault has been of a kind that lasts.
    pub(super) has_lasted: bool,
    /// Whether it has so far gone only the way that the user does not want to hear of.
    pub(super) is_muted: bool,
}

impl Event {
    pub(super) fn new(usual: [Interval; 2], began: Timestamp) -> Self {
        Self { usual, began, readings: 1, ..Self::default() }
    }

    /// Adds a reading, which has just moved the `features` and the `chain` on.
    pub(super) fn follow(&mut self, features: &Features, chain: &Chain) {
        self.readings += 1;
        // An average that has come back once swings with a cycle, and says no more of the fault.
        self.average.take_if(|(feature, usual)| usual.excess(features.values[*feature]) <= 0.0);
        // A chain that has started afresh numbers its states anew.
        if chain.states.len == 1 {
            self.broken = PathSet::default();
        }
        // The paths just after a break look ordinary only because nothing is known of their first
        // two states, so they count as part of the break.
        if !self.broken.is_empty() && chain.is_path_new() {
            self.broken.insert(chain.path);
        }
    }

    /// Whether it has gone on for so long that a learning model of this `age` takes it as normal.
    pub(super) fn is_old(&self, age: u64, now: Timestamp) -> bool {
        self.readings >= ACCEPTED_AFTER.0 && now.since(self.began) >= ACCEPTED_AFTER.1
            || self.readings / OUTWEIGHS > age.saturating_sub(self.readings)
    }

    /// Whether it goes the `wanted` way, given `why` its latest reading is odd.
    pub(super) fn goes(
        &mut self,
        wanted: Direction,
        why: Explanation,
        features: &Features,
    ) -> bool {
        let (value, usual) = (features.latest(), self.usual[0]);
        let way = match (why.cause(), why.expected()) {
            (Cause::Stuck | Cause::Duration | Cause::Cycle, _) => Some(wanted),
            (Cause::Rising, _) => Some(Direction::Up),
            (Cause::Falling, _) => Some(Direction::Down),
            // Coming back from a dip is a rise, but not one to report.
            _ if self.readings > 1 => (usual.excess(value) > usual.width() / 4.0)
                .then(|| Direction::of(value - usual.high))
                .filter(|&way| way == wanted),
            (Cause::Stay, _) => Some(Direction::of(value - usual.low.midpoint(usual.high))),
            (_, Some(range)) => {
                Some(Direction::of(why.seen() - range.start().midpoint(*range.end())))
            }
            (_, None) => Some(Direction::of(value - features.slow_average())),
        };
        if let Some(way) = way {
            self.is_muted = way != wanted;
        }
        !self.is_muted
    }
}
