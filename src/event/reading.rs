use std::sync::Arc;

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
    /// Only a result that was read back has them. The serialised form is public, and omits them.
    #[serde(skip)]
    attributes: Option<Arc<Attributes>>,
}

impl<S, V> Reading<S, V> {
    /// `value`, measured by `sensor` at `time`.
    pub fn new(sensor: S, time: Timestamp, value: V) -> Self {
        Self { sensor, sample: Sample::new(time, value), attributes: None }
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
        let sample = Sample { time, clock, value };
        Reading { sensor: self.sensor.clone(), sample, attributes: self.attributes.clone() }
    }

    pub(crate) fn attributes(&self) -> Option<&Attributes> {
        self.attributes.as_deref()
    }

    pub(crate) fn with_attributes(self, attributes: Attributes) -> Self {
        Self { attributes: Some(Arc::new(attributes)), ..self }
    }

    pub(crate) fn set_clock(&mut self, clock: Timestamp) {
        self.sample.clock = clock;
    }
}

impl<V> Reading<Sensor, V> {
    /// Whether both are of one machine at one time, as the readings of a row are.
    #[inline]
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.time() == other.time() && self.sensor.same_machine(&other.sensor)
    }
}

/// What a result of `detect` or of a rule says besides its sensor, time and value.
///
/// A result that is read back as a [`Reading`] carries it, for rules to test.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Attributes {
    /// An incident's status, such as `opened`; empty for other results.
    pub(crate) status: String,
    /// The rule that gave the result; empty for a result of `detect`.
    pub(crate) rule: String,
    pub(crate) score: Option<f64>,
}
