use serde::{Deserialize, Serialize};

use super::{Sensor, Timestamp};

/// A value at a time: what a model sees of a [`Reading`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample<V = f64> {
    time: Timestamp,
    clock: Timestamp,
    value: V,
}

impl<V> Sample<V> {
    /// `value`, measured at `time`.
    pub fn new(time: Timestamp, value: V) -> Self {
        Self { time, clock: time, value }
    }

    /// The time as it was recorded.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// The time to measure windows and durations by.
    ///
    /// It is [`time`](Self::time), unless that was judged wild (2099 amid 2024), in which
    /// case it is where the machine's clock stood.
    pub fn clock(&self) -> Timestamp {
        self.clock
    }

    /// The value.
    pub fn value(&self) -> V
    where
        V: Copy,
    {
        self.value
    }
}

/// One measurement of one sensor: the event that flows through a pipeline.
///
/// `S` identifies the sensor and `V` is the value; both can be types of your own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading<S = Sensor, V = f64> {
    sensor: S,
    sample: Sample<V>,
}

impl<S, V> Reading<S, V> {
    /// `value`, measured by `sensor` at `time`.
    pub fn new(sensor: S, time: Timestamp, value: V) -> Self {
        Self { sensor, sample: Sample::new(time, value) }
    }

    /// The sensor that took it.
    pub fn sensor(&self) -> &S {
        &self.sensor
    }

    /// The time as it was recorded.
    pub fn time(&self) -> Timestamp {
        self.sample.time
    }

    /// The time to measure windows and durations by; see [`Sample::clock`].
    pub fn clock(&self) -> Timestamp {
        self.sample.clock
    }

    /// The value.
    pub fn value(&self) -> V
    where
        V: Copy,
    {
        self.sample.value
    }

    /// The value, for types that are not `Copy`.
    pub fn value_ref(&self) -> &V {
        &self.sample.value
    }

    /// The time and value, without the sensor.
    pub fn sample(&self) -> Sample<V>
    where
        V: Copy,
    {
        self.sample
    }

    /// The same sensor and time with another value, as a shaper makes.
    pub fn with_value<W>(&self, value: W) -> Reading<S, W>
    where
        S: Clone,
    {
        let Sample { time, clock, .. } = self.sample;
        Reading { sensor: self.sensor.clone(), sample: Sample { time, clock, value } }
    }

    pub(crate) fn set_clock(&mut self, clock: Timestamp) {
        self.sample.clock = clock;
    }
}
