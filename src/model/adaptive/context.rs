//! What every part may need to know about a reading, besides its value.

use jiff::tz::TimeZone;

use super::{AdaptiveSettings, cadence::Elapsed, learning_rate::LearningRate};
use crate::event::Timestamp;

/// When a reading was taken, and how it is to be judged and learnt.
#[derive(Clone, Copy, Debug)]
pub(super) struct Context<'a> {
    pub(super) settings: &'a AdaptiveSettings,
    /// The zone of the calendar; `None` for UTC.
    pub(super) zone: Option<&'a TimeZone>,
    pub(super) clock: Timestamp,
    pub(super) elapsed: Elapsed,
    /// `None` once learning has stopped.
    pub(super) rate: Option<LearningRate>,
    /// Whether enough values have been seen to judge this one.
    pub(super) is_warm: bool,
    /// Whether the values are a counter's rates.
    pub(super) is_rate: bool,
}
