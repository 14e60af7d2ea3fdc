//! All that the watch keeps of one machine.

use std::time::{Duration, Instant};

use super::history::History;
use crate::{
    event::Timestamp,
    model::{Id, Mute, Overview},
};

/// A machine is silent once this many of its rows are overdue, but not before this long.
const OVERDUE: f64 = 10.0;
const SHORTEST_SILENCE: Duration = Duration::from_secs(10);

/// What a machine is doing, whether or not it has alerts. Those that matter more come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Silent,
    Muted,
    Learning,
    Stopped,
    Running,
}

impl State {
    pub(super) const ALL: [Self; 5] =
        [Self::Silent, Self::Muted, Self::Learning, Self::Stopped, Self::Running];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Silent => "silent",
            Self::Muted => "muted",
            Self::Learning => "learning",
            Self::Stopped => "stopped",
            Self::Running => "running",
        }
    }
}

#[derive(Debug)]
pub(super) struct Machine {
    pub(super) overview: Overview,
    pub(super) state: State,
    /// Its latest score in this run.
    pub(super) score: Option<f64>,
    pub(super) history: History,
    /// The alerts that are open, or whose close-ups still take rows.
    pub(super) followed: Vec<Id>,
    /// When it was last seen to have had a reading.
    heard_at: Instant,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            overview: Overview::default(),
            state: State::Learning,
            score: None,
            history: History::default(),
            followed: Vec::new(),
            heard_at: Instant::now(),
        }
    }
}

impl Machine {
    /// Takes its latest `overview`. A recording has no wall clock to be silent by, so there it
    /// is held against the `latest` time of any machine.
    pub(super) fn update(&mut self, overview: Overview, latest: Option<Timestamp>) {
        if (overview.time, overview.left_out) != (self.overview.time, self.overview.left_out) {
            self.heard_at = Instant::now();
        }
        self.overview = overview;
        let unheard = match latest {
            Some(latest) => latest.since(self.overview.time.unwrap_or(latest)),
            None => self.heard_at.elapsed(),
        };
        let is_overdue = self.pace().is_some_and(|pace| unheard.div_duration_f64(pace) > OVERDUE);
        self.state = match self.overview {
            _ if self.mute(None).is_some_and(|mute| mute.is_active) => State::Muted,
            _ if is_overdue && unheard > SHORTEST_SILENCE => State::Silent,
            Overview { is_judged: false, .. } => State::Learning,
            Overview { is_stopped: true, .. } => State::Stopped,
            _ => State::Running,
        };
    }

    /// The time from one row to the next, on average.
    pub(super) fn pace(&self) -> Option<Duration> {
        let Overview { rows, age, .. } = self.overview;
        (rows > 0).then(|| age.div_f64(rows as f64))
    }

    /// The present or planned mute of a `sensor`, or of the whole machine.
    pub(super) fn mute(&self, sensor: Option<&str>) -> Option<&Mute> {
        self.overview.mutes.iter().find(|mute| mute.sensor.as_deref() == sensor)
    }
}
