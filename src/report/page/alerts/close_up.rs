//! One sensor around an alert, seen against expected.

use std::fmt::{self, Formatter};

use crate::{
    codec::forms,
    event::{Sensor, Timestamp},
    model::MachineFinding,
    report::page::{chart::axis_label, time::LocalTime},
};

/// Beyond this many points, neighbours are merged.
const MOST_POINTS: usize = 200;

const LEFT: f64 = 64.0;
const WIDTH: f64 = 900.0;
const TOP: f64 = 8.0;
const HEIGHT: f64 = 100.0;

#[derive(Debug)]
pub(super) struct CloseUp {
    pub(super) sensor: Sensor,
    pub(super) is_rate: bool,
    points: Vec<Point>,
    /// How many rows make a point.
    stride: u64,
}

/// Successive rows: the time of the first, the extremes that were seen, and sums for the means.
#[derive(Clone, Copy, Debug)]
struct Point {
    time: Timestamp,
    rows: u64,
    low: f64,
    high: f64,
    seen: f64,
    expected: f64,
}

// The report's state, which holds these, has the version.
forms! {
    struct CloseUp { sensor: Sensor, is_rate: bool, points: Vec<Point>, stride: u64 }
    struct Point { time: Timestamp, rows: u64, low: f64, high: f64, seen: f64, expected: f64 }
}

impl Point {
    fn join(self, next: Self) -> Self {
        Self {
            time: self.time,
            rows: self.rows + next.rows,
            low: self.low.min(next.low),
            high: self.high.max(next.high),
            seen: self.seen + next.seen,
            expected: self.expected + next.expected,
        }
    }

    fn means(&self) -> [f64; 2] {
        [self.seen, self.expected].map(|sum| sum / self.rows as f64)
    }
}

impl CloseUp {
    pub(super) fn new(sensor: Sensor) -> Self {
        Self { sensor, is_rate: false, points: Vec::new(), stride: 1 }
    }

    /// Adds its sensor's part of a traced row, unless time has gone back.
    pub(super) fn add(&mut self, row: &MachineFinding) {
        let Some(own) = row.trace().iter().find(|it| it.sensor == self.sensor) else { return };
        let (time, seen, expected) = (row.time(), own.seen, own.expected);
        let new = Point { time, rows: 1, low: seen, high: seen, seen, expected };
        self.is_rate = own.is_rate;
        match self.points.last_mut() {
            Some(last) if time < last.time => {}
            Some(last) if last.rows < self.stride => *last = last.join(new),
            _ => self.points.push(new),
        }
        if self.points.len() > MOST_POINTS {
            let pairs = self.points.chunks(2);
            self.points = pairs.filter_map(|it| it.iter().copied().reduce(Point::join)).collect();
            self.stride *= 2;
        }
    }

    /// The times of its first and last point.
    pub(super) fn span(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.points.first()?.time, self.points.last()?.time))
    }

    /// Draws it from `first` to `last`, with the time of the `alert` shaded. The drawing holds
    /// numbers and times only, never users' text.
    pub(super) fn write_svg(
        &self,
        f: &mut Formatter<'_>,
        (first, last): (Timestamp, Timestamp),
        alert: (Timestamp, Timestamp),
        local: &LocalTime,
    ) -> fmt::Result {
        let values = self.points.iter().flat_map(|it| [it.low, it.high, it.means()[1]]);
        let (low, high) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        let within = |share: f64| if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) };
        let x = |time: Timestamp| {
            LEFT + WIDTH * within(time.since(first).div_duration_f64(last.since(first)))
        };
        let y = |value: f64| TOP + HEIGHT * (1.0 - within((value - low) / (high - low)));

        f.write_str(
            r#"<svg viewBox="0 0 1000 130" role="img" aria-label="Seen against expected">"#,
        )?;
        let (from, width) = (x(alert.0), (x(alert.1) - x(alert.0)).max(3.0));
        write!(f, r#"<path class="alert" d="M{from:.1} 0h{width:.1}v112h-{width:.1}z"/>"#)?;
        for value in [high, f64::midpoint(low, high), low] {
            let (y, label) = (y(value), axis_label(value, high - low));
            write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}h{WIDTH}"/>"#)?;
            write!(
                f,
                r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
                LEFT - 6.0,
                y + 4.0
            )?;
        }
        for (time, label) in local.ticks(first, last) {
            write!(f, r#"<path class="grid" d="M{:.1} {TOP}v106"/>"#, x(time))?;
            write!(f, r#"<text x="{:.1}" y="126" text-anchor="middle">{label}</text>"#, x(time))?;
        }
        let mut line = |class: &str, points: &mut dyn Iterator<Item = (Timestamp, f64)>| {
            write!(f, r#"<path class="{class}" d="M"#)?;
            for (time, value) in points {
                write!(f, "{:.1} {:.1} ", x(time), y(value))?;
            }
            f.write_str(r#""/>"#)
        };
        let points = self.points.iter();
        if self.stride > 1 {
            let highs = points.clone().map(|it| (it.time, it.high));
            line("extremes", &mut highs.chain(points.clone().rev().map(|it| (it.time, it.low))))?;
        }
        line("state", &mut points.clone().map(|it| (it.time, it.means()[1])))?;
        line("value", &mut points.map(|it| (it.time, it.means()[0])))?;
        f.write_str("</svg>")
    }
}
