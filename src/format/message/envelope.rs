//! What a broker says about a message.

use crate::event::Timestamp;

/// What a topic says about the readings in its messages. An empty name says nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct TopicNames {
    /// The machine and the sensor, if the topic carries a single sensor.
    pub(crate) machine: String,
    pub(crate) sensor: String,
    /// The machine, if messages name their sensors.
    pub(crate) whole: String,
    /// Whether the user has said that the topic gives this name, so that it overrules a row's.
    pub(crate) fixes_machine: bool,
    pub(crate) fixes_sensor: bool,
}

/// What is known of a message besides its payload.
pub(crate) struct Envelope<'a> {
    pub(crate) topic: &'a str,
    pub(crate) names: TopicNames,
    pub(crate) arrived: Timestamp,
}
