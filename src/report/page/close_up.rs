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
const RIGHT: f64 = 36.0;
const TOP: f64 = 8.0;
const HEIGHT: f64 = 100.0;
/// The room that a label on the axis of time needs.
const TICK_ROOM: f64 = 70.0;

/// From one time to another.
pub(crate) type Span = (Timestamp, Timestamp);

/// What the drawings of several sensors have in common.
#[derive(Clone, Copy)]
pub(crate) struct Axes<'a> {
    pub(crate) span: Span,
    /// The times of alerts, which are shaded.
    pub(crate) alerts: &'a [Span],
    /// In units of which a letter is 11 high.
    pub(crate) width: f64,
    pub(crate) local: &'a LocalTime,
}

#[derive(Clone, Debug)]
pub(crate) struct CloseUp {
    pub(crate) sensor: Sensor,
    pub(crate) is_rate: bool,
    points: Vec<Point>,
    /// How many rows make a point.
    stride: u64,
}

/// Successive rows: the time of the first, the extremes that were seen, and sums for the means.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) time: Timestamp,
    pub(crate) rows: u64,
    pub(crate) low: f64,
    pub(crate) high: f64,
    pub(crate) seen: f64,
    pub(crate) expected: f64,
}

// The report's state and the watch's log, which hold these, have the versions.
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

    /// What was seen and what was expected, on average.
    pub(crate) fn means(&self) -> [f64; 2] {
        [self.seen, self.expected].map(|sum| sum / self.rows as f64)
    }
}

impl CloseUp {
    pub(crate) fn new(sensor: Sensor) -> Self {
        Self { sensor, is_rate: false, points: Vec::new(), stride: 1 }
    }

    pub(crate) fn points(&self) -> &[Point] {
        &self.points
    }

    /// The part of it that lies in a span of time.
    pub(crate) fn within(&self, (first, last): Span) -> Self {
        let points = self.points.iter().filter(|point| (first..=last).contains(&point.time));
        Self { sensor: self.sensor.clone(), points: points.copied().collect(), ..*self }
    }

    /// Adds its sensor's part of a traced row.
    pub(crate) fn add(&mut self, row: &MachineFinding) {
        let Some(own) = row.trace().iter().find(|it| it.sensor == self.sensor) else { return };
        let (time, seen, expected) = (row.time(), own.seen, own.expected);
        self.is_rate = own.is_rate;
        self.push(Point { time, rows: 1, low: seen, high: seen, seen, expected });
    }

    /// Adds a point, unless time has gone back.
    pub(crate) fn push(&mut self, new: Point) {
        match self.points.last_mut() {
            Some(last) if new.time < last.time => {}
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
    pub(crate) fn span(&self) -> Option<Span> {
        Some((self.points.first()?.time, self.points.last()?.time))
    }

    /// The drawing holds numbers and times only, never users' text.
    pub(crate) fn write_svg(&self, f: &mut Formatter<'_>, axes: Axes<'_>) -> fmt::Result {
        let (Axes { span: (first, last), alerts, local, .. }, width) =
            (axes, axes.width - LEFT - RIGHT);
        let values = self.points.iter().flat_map(|it| [it.low, it.high, it.means()[1]]);
        let (low, high) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        let within = |share: f64| if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) };
        let x = |time: Timestamp| {
            LEFT + width * within(time.since(first).div_duration_f64(last.since(first)))
        };
        let y = |value: f64| TOP + HEIGHT * (1.0 - within((value - low) / (high - low)));

        write!(f, r#"<svg viewBox="0 0 {} 130" role="img""#, axes.width)?;
        f.write_str(r#" aria-label="Seen against expected">"#)?;
        for alert in alerts.iter().filter(|alert| alert.0 <= last && first <= alert.1) {
            let (from, width) = (x(alert.0), (x(alert.1) - x(alert.0)).max(3.0));
            write!(f, r#"<path class="alert" d="M{from:.1} 0h{width:.1}v112h-{width:.1}z"/>"#)?;
        }
        for value in [high, f64::midpoint(low, high), low] {
            let (y, label) = (y(value), axis_label(value, high - low));
            write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}h{width}"/>"#)?;
            write!(
                f,
                r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
                LEFT - 6.0,
                y + 4.0
            )?;
        }
        let ticks = local.ticks(first, last);
        let every = (ticks.len() as f64 * TICK_ROOM / width).ceil().max(1.0) as usize;
        for (time, label) in ticks.into_iter().step_by(every) {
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
        if points.clone().any(|it| it.rows > 1) {
            let highs = points.clone().map(|it| (it.time, it.high));
            line("extremes", &mut highs.chain(points.clone().rev().map(|it| (it.time, it.low))))?;
        }
        line("state", &mut points.clone().map(|it| (it.time, it.means()[1])))?;
        line("value", &mut points.map(|it| (it.time, it.means()[0])))?;
        f.write_str("</svg>")
    }
}
