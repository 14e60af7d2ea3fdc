//! The stored forms of the parts that several detectors have.

use std::collections::VecDeque;

use crate::{
    codec::{Form, forms, serde_as, stored_as_is},
    event::{LengthV1, Streak, Timestamp},
    model::{
        Parameters, Window,
        interval::Interval,
        timeline::{Ages, Stopwatch, Timeline},
    },
};

serde_as!(Parameters => ParametersV1);
stored_as_is!(Window);

forms! {
    struct IntervalV1 for Interval { low: f64, high: f64 }

    #[derive(Clone, Copy)]
    struct ParametersV1 for Parameters {
        window: Window,
        clusters: usize,
        transitions: usize,
        max_iterations: usize,
        threshold: f64,
    } if |it| Parameters::to_builder(it.restore()).build().is_ok();

    struct TimelineV1 for Timeline { seen: u64, held: usize, ages: Option<Box<AgesV1>> }
    struct AgesV1 for Ages { stopwatch: StopwatchV1, arrivals: VecDeque<u64> }
    struct StopwatchV1 for Stopwatch {
        elapsed: u64,
        now: Option<Timestamp>,
        former: Option<Timestamp>,
        #[serde(rename = "late_in_a_row")]
        late: LateReadingsV1,
    }
    #[serde(transparent)]
    struct LateReadingsV1 for Streak { length: LengthV1; latest = Timestamp::MIN }
}

impl ParametersV1 {
    /// No window is empty. The threshold gives this the same bytes in postcard as the mark of
    /// `adaptive`, so that each detector can name another whose state it is given.
    pub(crate) const MARK: Self = Self {
        window: Window::Count(0),
        clusters: 0,
        transitions: 0,
        max_iterations: 0,
        threshold: f64::from_le_bytes([0, 0, 0, 1, 0, 0x80, 0x80, 1]),
    };
}

/// The settings and extent of a window, if they agree with each other and with its `readings`.
pub(in crate::model) fn load_window(
    parameters: ParametersV1,
    timeline: TimelineV1,
    readings: &[(Timestamp, f64)],
) -> Option<(Parameters, Timeline)> {
    let (window, held) = (parameters.window, timeline.held);
    let arrivals = timeline.ages.as_ref().map_or(0, |ages| ages.arrivals.len());
    let agree = held == readings.len()
        && held <= window.limit()
        && held as u64 <= timeline.seen
        && (arrivals == held || matches!(window, Window::Count(_)))
        && readings.iter().all(|(_, value)| value.is_finite());
    parameters.load().zip(timeline.load()).filter(|_| agree)
}
