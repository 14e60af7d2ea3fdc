//! Alarms against labels: the Numenta Anomaly Benchmark's scores, and the plain counts.
//!
//! The NAB scores follow Lavin and Ahmad's benchmark, github.com/numenta/NAB.

use std::{
    iter::Sum,
    ops::{AddAssign, RangeInclusive},
    time::Duration,
};

use crate::event::Timestamp;

/// NAB's weights for a false alarm and a miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NabProfile {
    /// A false alarm costs 0.11 of a timely alarm, and a miss 1.
    Standard,
    /// A false alarm costs 0.22.
    LowFalsePositives,
    /// A miss costs 2.
    LowFalseNegatives,
}

/// How well alarms matched labels. Scores of several recordings add up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score {
    readings: u64,
    labels: u64,
    pub(super) outside: u64,
    found: u64,
    alarms: u64,
    false_alarms: u64,
    delay_rows: u64,
    delay_time: Duration,
    nab: Nab,
    /// The sum of the series' VUS-PR, and the number of series that have one.
    pub(super) vus_pr: (f64, u64),
}

/// The sums behind NAB's score. They skip a series' probation: its first 15%, up to 750 rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Nab {
    windows: f64,
    found: f64,
    /// Up to 1 for each window found, the earlier the more.
    reward: f64,
    /// Up to 1 for each false alarm; less just after a window.
    penalty: f64,
}

impl Score {
    /// Scores one series, given its labelled `windows` and its `alarms` as rows.
    pub(super) fn of_series(
        times: &[Timestamp],
        readings: u64,
        mut windows: Vec<RangeInclusive<usize>>,
        mut alarms: Vec<usize>,
    ) -> Self {
        windows.sort_unstable_by_key(|rows| *rows.start());
        alarms.sort_unstable();
        let probation = (times.len() * 15 / 100).min(750);
        let first_from = |row| alarms.get(alarms.partition_point(|&alarm| alarm < row)).copied();

        let mut score = Self { readings, alarms: alarms.len() as u64, ..Self::default() };
        for rows in &windows {
            let (start, end) = (*rows.start(), *rows.end());
            score.labels += 1;
            if let Some(alarm) = first_from(start).filter(|&alarm| alarm <= end) {
                score.found += 1;
                score.delay_rows += (alarm - start) as u64;
                score.delay_time += times[alarm].since(times[start]);
            }
            score.nab.windows += f64::from(end >= probation);
            if let Some(alarm) = first_from(start.max(probation)).filter(|&alarm| alarm <= end) {
                let earliness = (end - alarm + 1) as f64 / (end - start + 1) as f64;
                score.nab.found += 1.0;
                score.nab.reward += sigmoid(-earliness) / sigmoid(-1.0);
            }
        }
        for &alarm in &alarms {
            let begun = &windows[..windows.partition_point(|rows| *rows.start() <= alarm)];
            let latest = begun.iter().max_by_key(|rows| rows.end());
            if latest.is_some_and(|rows| rows.contains(&alarm)) {
                continue;
            }
            score.false_alarms += 1;
            if alarm >= probation {
                score.nab.penalty -= latest.map_or(-1.0, |rows| {
                    sigmoid((alarm - rows.end()) as f64 / (rows.end() - rows.start()).max(1) as f64)
                });
            }
        }
        score
    }

    /// NAB's score: 0 for never raising an alarm, 100 for perfect. `None` with nothing to find.
    pub fn nab(&self, profile: NabProfile) -> Option<f64> {
        let (false_alarm, miss) = match profile {
            NabProfile::Standard => (0.11, 1.0),
            NabProfile::LowFalsePositives => (0.22, 1.0),
            NabProfile::LowFalseNegatives => (0.11, 2.0),
        };
        let Nab { windows, found, reward, penalty } = self.nab;
        let gain = reward + miss * found - false_alarm * penalty;
        (windows > 0.0).then(|| 100.0 * gain / ((1.0 + miss) * windows))
    }

    /// VUS-PR, from 0 to 1: how well scores rank labelled readings above the others. It is the
    /// mean over the series with a label, and `None` unless the pipeline's results have scores.
    pub fn vus_pr(&self) -> Option<f64> {
        ratio(self.vus_pr.0, self.vus_pr.1)
    }

    /// The readings that were judged.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// The labels that there were to find.
    pub fn labels(&self) -> u64 {
        self.labels
    }

    /// The labels that were left out, because no reading falls in them.
    pub fn labels_outside(&self) -> u64 {
        self.outside
    }

    /// The labels with an alarm in them.
    pub fn found(&self) -> u64 {
        self.found
    }

    /// All alarms.
    pub fn alarms(&self) -> u64 {
        self.alarms
    }

    /// The alarms that are in no label.
    pub fn false_alarms(&self) -> u64 {
        self.false_alarms
    }

    /// The share of alarms that are in a label.
    pub fn precision(&self) -> Option<f64> {
        ratio((self.alarms - self.false_alarms) as f64, self.alarms)
    }

    /// The share of labels that were found.
    pub fn recall(&self) -> Option<f64> {
        ratio(self.found as f64, self.labels)
    }

    /// False alarms per 10,000 readings.
    pub fn false_alarm_rate(&self) -> Option<f64> {
        ratio(10_000.0 * self.false_alarms as f64, self.readings)
    }

    /// The mean number of a sensor's readings from a label's start to its first alarm.
    pub fn mean_delay(&self) -> Option<f64> {
        ratio(self.delay_rows as f64, self.found)
    }

    /// The mean event time from a label's start to its first alarm.
    pub fn mean_delay_time(&self) -> Option<Duration> {
        (self.found > 0).then(|| self.delay_time.div_f64(self.found as f64))
    }
}

fn ratio(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

/// Falls from 1 to -1 around a window's end, with `position` in window lengths after it.
fn sigmoid(position: f64) -> f64 {
    if position > 3.0 { -1.0 } else { 2.0 / (1.0 + (5.0 * position).exp()) - 1.0 }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.readings += other.readings;
        self.labels += other.labels;
        self.outside += other.outside;
        self.found += other.found;
        self.alarms += other.alarms;
        self.false_alarms += other.false_alarms;
        self.delay_rows += other.delay_rows;
        self.delay_time += other.delay_time;
        self.vus_pr = (self.vus_pr.0 + other.vus_pr.0, self.vus_pr.1 + other.vus_pr.1);
        self.nab.windows += other.nab.windows;
        self.nab.found += other.nab.found;
        self.nab.reward += other.nab.reward;
        self.nab.penalty += other.nab.penalty;
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        let mut total = Self::default();
        scores.for_each(|score| total += score);
        total
    }
}

#[cfg(test)]
mod tests {
    use super::{NabProfile::*, *};

    fn score(alarms: &[usize]) -> Score {
        let times: Vec<_> = (0..1000).map(|row| Timestamp::from_secs(row * 60)).collect();
        Score::of_series(&times, 1000, vec![700..=799, 400..=499], alarms.to_vec())
    }

    fn profiles(alarms: &[usize]) -> [f64; 3] {
        [Standard, LowFalsePositives, LowFalseNegatives]
            .map(|profile| (score(alarms).nab(profile).unwrap() * 100.0).round() / 100.0)
    }

    #[test]
    fn nab_runs_from_silence_to_perfection() {
        assert_eq!(profiles(&[]), [0.0; 3]);
        assert_eq!(profiles(&[400, 410, 700]), [100.0; 3]);
        assert_eq!(profiles(&[400]), [50.0; 3]);
    }

    #[test]
    fn the_profiles_weigh_false_alarms_and_lateness_differently() {
        assert_eq!(profiles(&[200, 400, 700]), [97.25, 94.5, 98.17]);
        // Halfway through a window the reward is tanh(1.25) / tanh(2.5) = 0.8598.
        assert_eq!(profiles(&[400, 750]), [96.49, 96.49, 97.66]);
        // One window's length after it, a false alarm costs tanh(2.5) = 0.9866 of the whole.
        assert_eq!(profiles(&[400, 598, 700]), [97.29, 94.57, 98.19]);
    }

    #[test]
    fn only_nab_forgives_the_probation() {
        let score = score(&[149, 404, 450, 700]);
        assert_eq!(score.nab, self::score(&[404, 700]).nab);
        assert_eq!((score.precision(), score.false_alarm_rate()), (Some(0.75), Some(10.0)));
        assert_eq!(score.mean_delay(), Some(2.0));
        assert_eq!(score.mean_delay_time(), Some(Duration::from_secs(120)));
    }
}
