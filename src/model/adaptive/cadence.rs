//! How often a sensor reports, and when readings are missing.

use crate::{event::Timestamp, model::interval::min};

/// The means are taken over about this many intervals.
const MEMORY: f64 = 32.0;

/// Two intervals are alike within this factor, which allows for a poller's jitter.
const ALIKE: f64 = 1.5;

/// With no regular intervals at all, a gap takes this many more mean intervals.
const IRREGULAR_GAP: f64 = 10.0;

/// Up to this many missing readings can be made up for by interpolation.
const FEW: f64 = 4.0;

/// What lies between a reading and the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Gap {
    None,
    /// So many readings are missing: few enough to interpolate.
    Short(u8),
    /// The signal may have gone anywhere meanwhile.
    Long,
}

/// The time since the reading before.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elapsed {
    pub(super) seconds: f64,
    /// The mean interval before this one; 0 while unknown.
    pub(super) usual: f64,
    pub(super) gap: Gap,
    /// Whether most intervals are like the one before, as those of a polled sensor are.
    pub(super) is_regular: bool,
}

/// Learns the intervals between readings. It goes on learning in a frozen model, because they are
/// the logger's doing and not the machine's.
#[derive(Clone, Debug, Default)]
pub(super) struct Cadence {
    pub(super) clock: Option<Timestamp>,
    /// The number of intervals behind the means, up to [`MEMORY`].
    pub(super) count: f64,
    /// The latest interval, in seconds.
    pub(super) latest: f64,
    pub(super) mean: f64,
    /// The share of intervals that were unlike the one before.
    pub(super) irregular: f64,
}

impl Cadence {
    #[inline]
    pub(super) fn observe(&mut self, clock: Timestamp) -> Elapsed {
        let before = self.clock.replace(clock).unwrap_or(clock);
        let seconds = clock.as_nanos().saturating_sub(before.as_nanos()).max(0) as f64 / 1e9;
        let is_regular = self.irregular < 0.5;
        let mut elapsed = Elapsed { seconds, usual: self.mean, gap: Gap::None, is_regular };
        // Readings that share a time say nothing about the intervals.
        if seconds > 0.0 && (seconds != self.mean || self.count < MEMORY || self.irregular > 0.0) {
            elapsed.gap = self.learn(seconds);
        }
        elapsed
    }

    fn learn(&mut self, seconds: f64) -> Gap {
        let (mean, latest) = (self.mean, std::mem::replace(&mut self.latest, seconds));
        if mean == 0.0 {
            (self.mean, self.count) = (seconds, 1.0);
            return Gap::None;
        }
        let longest = mean * (ALIKE + IRREGULAR_GAP * self.irregular);
        let is_unlike = seconds > ALIKE * latest || latest > ALIKE * seconds;
        self.irregular += (f64::from(is_unlike) - self.irregular) / self.count;
        self.count = min(self.count + 1.0, MEMORY);
        self.mean += (min(seconds, longest) - mean) / self.count;
        if self.irregular < 1e-3 && (self.mean - seconds).abs() < 1e-3 * seconds {
            (self.irregular, self.mean) = (0.0, seconds);
        }
        match (seconds / mean - 1.0).round() {
            _ if seconds <= longest => Gap::None,
            missing @ ..=FEW => Gap::Short(missing as u8),
            _ => Gap::Long,
        }
    }
}
