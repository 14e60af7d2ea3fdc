//! One sensor's readings as a value at any time: the latest is held, and a counter gives its rate.

use crate::event::Timestamp;

/// Values and rates are clamped to this, so that sums of their fourth powers stay finite.
const LARGEST: f64 = 1e60;
/// A counter has risen at least this often,
const FEWEST_RISES: u64 = 16;
/// and this many times as often as it has wrapped or been reset.
const RISES_PER_FALL: u64 = 50;

#[derive(Clone, Debug)]
pub(super) struct Signal {
    pub(super) value: f64,
    pub(super) time: Timestamp,
    pub(super) rises: u64,
    pub(super) falls: u64,
    /// The latest step that was not a fall, and the seconds that it took.
    pub(super) gain: f64,
    pub(super) seconds: f64,
}

impl Signal {
    pub(super) fn new(time: Timestamp, value: f64) -> Self {
        let value = value.clamp(-LARGEST, LARGEST);
        Self { value, time, rises: 0, falls: 0, gain: 0.0, seconds: 1.0 }
    }

    #[inline]
    pub(super) fn add(&mut self, time: Timestamp, value: f64) {
        let value = value.clamp(-LARGEST, LARGEST);
        self.rises += u64::from(value > self.value);
        self.falls += u64::from(value < self.value);
        if self.falls * RISES_PER_FALL <= self.rises && value >= self.value && time > self.time {
            (self.gain, self.seconds) = (value - self.value, time.since(self.time).as_secs_f64());
        }
        (self.value, self.time) = (value, time);
    }

    pub(super) fn is_counter(&self) -> bool {
        self.rises >= FEWEST_RISES && self.falls * RISES_PER_FALL <= self.rises
    }

    /// The latest value, or `as_rate` the gain in an hour.
    #[inline]
    pub(super) fn at(&self, now: Timestamp, as_rate: bool) -> f64 {
        if !as_rate {
            return self.value;
        }
        // A counter that is sent on change says that it has slowed by staying silent.
        let seconds = self.seconds.max(now.since(self.time).as_secs_f64());
        (self.gain * 3600.0 / seconds).min(LARGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_keeps_its_rate_through_a_reset_and_slows_while_silent() {
        let at = Timestamp::from_secs;
        let mut signal = Signal::new(at(0), 0.0);
        for minute in 1..=100 {
            signal.add(at(minute * 60), (minute % 100) as f64 * 2.0);
        }
        assert!(signal.is_counter());
        assert_eq!([6000, 6060, 6120].map(|it| signal.at(at(it), true)), [120.0, 120.0, 60.0]);
        signal.add(at(6060), -1.0);
        assert!(!signal.is_counter());
    }
}
