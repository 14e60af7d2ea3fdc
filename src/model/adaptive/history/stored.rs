//! The stored forms of a [`History`]. They are part of those of `Adaptive`, and share its version.

use std::collections::VecDeque;

use super::{
    History,
    calendar::{Calendar, Cycle, HOURS},
    drift::{Drift, Trend},
    forecast::Forecast,
    gauge::Gauge,
    kernel::LAG_BITS,
    matcher::Matcher,
    rhythm::{Rhythm, Timer},
    shape::{Scale, Shape},
};
use crate::{codec::forms, event::Timestamp, model::interval::Interval};

forms! {
    struct History { origin: f64, unit: f64, shape: Shape, rhythm: Rhythm, calendar: Calendar, drift: Drift }

    struct Shape { scales: [Scale; 2], forecast: Forecast, average: f64, gauges: [Gauge; 3] }
    struct Scale { matcher: Matcher, gauge: Gauge, sum: f64, count: usize, z: f64 },
    if |it| it.count < 4;

    struct Matcher {
        baseline: f64,
        past: VecDeque<f32>,
        distances: Vec<f32>,
        best: usize,
        unbroken: u32,
        distance: f64,
        envelope: f64,
    }, if |it| it.past.len() == it.distances.len() && it.past.len() <= LAG_BITS as usize + 1;

    struct Forecast {
        last: [f64; 3],
        sums: [[f64; 5]; 4],
        weights: [f64; 4],
        mean_square_error: f64,
        count: u64,
    }
    struct Gauge { count: f64, mean: f64, variance: f64, largest: f64, limit: f64 }

    struct Rhythm { end: Option<usize>, timers: [Timer; 2] }
    struct Timer { running: Option<f64>, mean: f64, count: f64, misses: [f64; 2] }

    struct Calendar {
        means: Vec<f32>,
        peaks: Vec<u8>,
        first: i64,
        hour: i64,
        began: i64,
        sum: f64,
        count: f64,
        peak: f64,
        habit: f64,
        cycles: [Cycle; 2],
        forgotten: f64,
        moved: f64,
    }, if |it| it.means.len() == it.peaks.len() && it.means.len() <= HOURS;

    struct Cycle {
        usual: Option<Interval>,
        is_known: bool,
        last_miss: f64,
        mean_miss: f64,
        trials: f64,
    }

    struct Drift {
        blocks: Vec<[f32; 2]>,
        doublings: u32,
        block: [f32; 2],
        count: u32,
        began: Timestamp,
        trend: Option<Trend>,
    }, if |it| it.doublings <= 20 && it.trend.is_none_or(|trend| trend.way < 2);

    struct Trend { way: usize, since: Timestamp, base: f32, record: f32, stalled: usize }
}
