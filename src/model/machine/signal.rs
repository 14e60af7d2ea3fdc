//! One sensor's readings as a value at any time: the latest is held, and a counter gives its rate.

use crate::event::Timestamp;

/// Values and rates are clamped to this, so that sums of their fourth powers stay finite.
const LARGEST: f64 = 1e60;
/// A counter has risen at least this often,
const FEWEST_RISES: u64 = 16;
/// and this many times as often as it has wrapped or been reset.
const RISES_PER_FALL: u64 = 50;
/// A sensor is polled once its regular intervals outnumber the others by half this many.
const REGULAR: u8 = 16;

#[derive(Clone, Debug)]
pub(super) struct Signal {
    pub(super) value: f64,
    pub(super) time: Timestamp,
    pub(super) readings: u64,
    pub(super) rises: u64,
    pub(super) falls: u64,
    /// The latest step that was not a fall, and the seconds that it took.
    pub(super) gain: f64,
    pub(super) seconds: f64,
    /// The seconds between its last two readings, and how regular those have been.
    pub(super) interval: f64,
    pub(super) regularity: u8,
}

impl Signal {
    pub(super) fn new(time: Timestamp, value: f64) -> Self {
        let value = value.clamp(-LARGEST, LARGEST);
        let (gain, seconds, interval) = (0.0, 1.0, 0.0);
        Self {
            value,
            time,
            readings: 1,
            rises: 0,
            falls: 0,
            gain,
            seconds,
            interval,
            regularity: 0,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, time: Timestamp, value: f64) {
        let value = value.clamp(-LARGEST, LARGEST);
        let interval = time.since(self.time).as_secs_f64();
        self.regularity = match (interval - self.interval).abs() <= interval / 4.0 {
            true => self.regularity.saturating_add(1).min(REGULAR),
            false => self.regularity.saturating_sub(1),
        };
        self.readings += 1;
        self.rises += u64::from(value > self.value);
        self.falls += u64::from(value < self.value);
        if self.falls * RISES_PER_FALL <= self.rises && value >= self.value && time > self.time {
            (self.gain, self.seconds) = (value - self.value, interval);
        }
        (self.value, self.time, self.interval) = (value, time, interval);
    }

    /// Takes a value, but learns nothing from it.
    pub(super) fn hold(&mut self, time: Timestamp, value: f64) {
        (self.value, self.time) = (value.clamp(-LARGEST, LARGEST), time);
    }

    /// The share of its readings that have changed the value.
    pub(super) fn liveliness(&self) -> f64 {
        (self.rises + self.falls) as f64 / self.readings as f64
    }

    /// The seconds between its readings, unless they are irregular, as when it is sent on change.
    pub(super) fn period(&self) -> Option<f64> {
        (self.regularity > REGULAR / 2).then_some(self.interval)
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
        // A counter that is sent on change says that it has slowed by staying silent, for longer
        // than one lost reading would take.
        let seconds = self.seconds.max(now.since(self.time).as_secs_f64() - self.seconds);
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
        assert_eq!([6000, 6120, 6180].map(|it| signal.at(at(it), true)), [120.0, 120.0, 60.0]);
        signal.add(at(6060), -1.0);
        assert!(!signal.is_counter());
    }
}
