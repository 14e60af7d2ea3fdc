//! Predicts the splitter's latency from how many selections will overlap.

mod line;
mod mars;

use std::time::Duration;

use serde::Serialize;

use self::{line::Line, mars::Mars};
use super::Split;
use crate::{event::Timestamp, metrics::Forecast};

/// The regression learns from the median of each so many measurements. A thread that is paused
/// once would otherwise outweigh thousands of them.
const GROUP: usize = 9;

/// How a [`LatencyPredictor`] relates latency to overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regression {
    /// A straight line, updated online by least squares.
    Linear,
    /// Multivariate adaptive regression splines: a line with bends, fitted again now and then.
    /// Beyond the overlaps it was fitted to, it goes on with the straight line's slope.
    Mars,
}

/// Predicts when the oldest selection will close, and how long the splitter will take then.
///
/// It is meant for [`Selections::between`](super::Selections::between), whose cost grows with
/// the number of open selections.
///
/// ```
/// use streamlearner::cep::{LatencyPredictor, Regression, Selections};
/// use streamlearner::{Reading, Timestamp, metrics::Forecast, source};
///
/// let readings = (0..1000).map(|second| Reading::new((), Timestamp::from_secs(second), second));
/// let mut predictor = LatencyPredictor::new(Forecast::moving_average(100)?, Regression::Linear);
/// Selections::between(|_| true, |first, later| later.value() == first.value() + 50)
///     .on_split(|split| predictor.observe(split))
///     .run(source::iter(readings), &mut Vec::new(), |_| Some(()))?;
///
/// let next = predictor.predict().unwrap();
/// assert_eq!((next.time(), next.overlap()), (Timestamp::from_secs(1000), 50));
/// println!("the splitter will take {:?}", next.latency());
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LatencyPredictor {
    /// The seconds that a selection stays open.
    lifetime: Forecast,
    /// The seconds from one selection's opening to the next.
    interval: Forecast,
    last_opening: Option<Timestamp>,
    now: Timestamp,
    oldest: Option<Timestamp>,
    open: usize,
    /// The measurements since the last median: an overlap and a latency in seconds.
    group: Vec<(f64, f64)>,
    line: Line,
    mars: Option<Mars>,
}

/// What a [`LatencyPredictor`] expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Prediction {
    time: Timestamp,
    overlap: usize,
    latency: Duration,
}

impl LatencyPredictor {
    /// One copy of `forecast` follows the selections' lifetimes, and one the time between them.
    pub fn new(forecast: Forecast, regression: Regression) -> Self {
        Self {
            lifetime: forecast.clone(),
            interval: forecast,
            last_opening: None,
            now: Timestamp::MIN,
            oldest: None,
            open: 0,
            group: Vec::new(),
            line: Line::default(),
            mars: (regression == Regression::Mars).then(Mars::default),
        }
    }

    /// Learns from one reading's way through the splitter.
    pub fn observe(&mut self, split: Split<'_>) {
        (self.now, self.oldest, self.open) = (split.time, split.oldest, split.open.1);
        for _ in 0..split.opened {
            if let Some(last) = self.last_opening.replace(self.now) {
                self.interval.observe(self.now.since(last).as_secs_f64());
            }
        }
        for &start in split.ended {
            self.lifetime.observe(self.now.since(start).as_secs_f64());
        }

        self.group.push((split.overlap() as f64, split.latency.as_secs_f64()));
        if self.group.len() == GROUP {
            self.group.sort_by(|a, b| a.1.total_cmp(&b.1));
            let (overlap, latency) = self.group[GROUP / 2];
            self.group.clear();
            self.line.add(overlap, latency);
            if let Some(mars) = &mut self.mars {
                mars.add(overlap, latency);
            }
        }
    }

    /// `None` while no selection is open, or none has closed yet, or too few readings have come.
    pub fn predict(&self) -> Option<Prediction> {
        let age = self.now.since(self.oldest?).as_secs_f64();
        let rest = (self.lifetime.predict()? - age).max(0.0);
        let interval = self.interval.predict()?;
        let opening =
            if 0.0 < interval && interval < rest { (rest / interval) as usize } else { 0 };
        let overlap = self.open.saturating_add(opening);
        let time = self.now.saturating_add(seconds(rest));
        Some(Prediction { time, overlap, latency: self.latency_at(overlap)? })
    }

    /// The latency expected with this many selections open. `None` for the first few readings.
    pub fn latency_at(&self, overlap: usize) -> Option<Duration> {
        let bent = self.mars.as_ref().and_then(|mars| mars.at(overlap as f64, self.line.slope()));
        bent.or_else(|| self.line.at(overlap as f64)).map(seconds)
    }
}

/// A duration from a forecast, which may be negative or huge.
fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

impl Prediction {
    /// When the oldest selection is expected to close, in event time; now, if it is overdue.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// How many selections are expected to be open then.
    pub fn overlap(&self) -> usize {
        self.overlap
    }

    /// How long the splitter is expected to take over a reading then.
    pub fn latency(&self) -> Duration {
        self.latency
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predictor(regression: Regression) -> LatencyPredictor {
        LatencyPredictor::new(Forecast::moving_average(10).unwrap(), regression)
    }

    /// A reading that opens one selection, and takes 10 ns for each open one beyond 100.
    fn split(second: i64, open: usize, oldest: i64, ended: &[Timestamp]) -> Split<'_> {
        let latency = Duration::from_nanos(10 * open.saturating_sub(100) as u64);
        let (time, oldest) = (Timestamp::from_secs(second), Some(Timestamp::from_secs(oldest)));
        Split { time, latency, open: (open, open), opened: 1, ended, oldest }
    }

    #[test]
    fn it_adds_the_selections_that_open_before_the_oldest_closes() {
        let mut predictor = predictor(Regression::Linear);
        (0..50).for_each(|step| predictor.observe(split(2 * step, 200 + step as usize, 0, &[])));
        assert_eq!(predictor.predict(), None);

        // Selections live for 100 s, one opens every 2 s, and the oldest is 79 s old.
        predictor.observe(split(100, 250, 21, &[Timestamp::from_secs(0)]));
        let (time, latency) = (Timestamp::from_secs(121), Duration::from_nanos(1600));
        assert_eq!(predictor.predict(), Some(Prediction { time, overlap: 260, latency }));

        predictor.observe(split(500, 250, 21, &[]));
        let overdue = predictor.predict().unwrap();
        assert_eq!((overdue.time(), overdue.overlap()), (Timestamp::from_secs(500), 250));
    }

    #[test]
    fn pauses_are_ignored_and_no_latency_is_negative() {
        for regression in [Regression::Linear, Regression::Mars] {
            let mut predictor = predictor(regression);
            for open in 200..3000 {
                let mut split = split(0, open, 0, &[]);
                split.latency += Duration::from_millis(if open % 50 == 0 { 20 } else { 0 });
                predictor.observe(split);
            }
            assert_eq!(predictor.latency_at(10_100), Some(Duration::from_micros(100)));
            assert_eq!(predictor.latency_at(0), Some(Duration::ZERO));
        }
    }
}
