//! Each sensor's times and alarms, and how labels fall on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use foldhash::HashMap;

use super::{Label, Score, vus};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
};

/// The time of each of one sensor's readings, here called rows, and the rows with an alarm.
#[derive(Debug, Default)]
struct Series {
    times: Vec<Timestamp>,
    /// Whether time ever goes back, which rules out a binary search.
    unsorted: bool,
    alarms: Vec<usize>,
    scores: Vec<f64>,
    /// The first values, which tell its period.
    values: Vec<f64>,
}

impl Series {
    /// The first row at `time` or else after it.
    fn row_at(&self, time: Timestamp) -> Option<usize> {
        if self.unsorted {
            let exact = self.times.iter().position(|&other| other == time);
            return exact.or_else(|| self.times.iter().position(|&other| other > time));
        }
        Some(self.times.partition_point(|&other| other < time))
            .filter(|&row| row < self.times.len())
    }

    /// A label's rows, if it has any. As in NAB, they end at the first row with its last time.
    fn rows(&self, label: &Label) -> Option<RangeInclusive<usize>> {
        let last = match self.row_at(label.end) {
            Some(row) if self.times[row] == label.end => row,
            after => after.unwrap_or(self.times.len()).checked_sub(1)?,
        };
        Some(self.row_at(label.start)?..=last).filter(|rows| !rows.is_empty())
    }

    /// The row for an alarm at `time`: the first that is not earlier, or else the last.
    fn place(&self, time: Timestamp) -> usize {
        self.row_at(time).unwrap_or(self.times.len() - 1)
    }
}

#[derive(Debug, Default)]
pub(super) struct SeriesSet(HashMap<Sensor, Series>);

impl SeriesSet {
    pub(super) fn record(&mut self, reading: &Reading) {
        let series = self.0.entry(reading.sensor().clone()).or_default();
        series.unsorted |= series.times.last().is_some_and(|&last| last > reading.time());
        series.times.push(reading.time());
        if series.values.len() < vus::PERIOD_VALUES {
            series.values.push(reading.value());
        }
    }

    pub(super) fn add_scores(&mut self, mut scores: HashMap<Sensor, Vec<f64>>) {
        for (sensor, series) in &mut self.0 {
            series.scores = scores.remove(sensor).unwrap_or_default();
        }
    }

    pub(super) fn alarm(&mut self, reading: &Reading, index: Option<u64>) -> Result<()> {
        let (sensor, time) = (reading.sensor(), reading.time());
        let unknown = || Error::other(format!("there is an alarm for {sensor}, but no reading"));
        let series = self.0.get_mut(sensor).ok_or_else(unknown)?;
        // An evicted sensor is numbered from 0 again, so the index is only a hint.
        let hint =
            index.map(|index| index as usize).filter(|&row| series.times.get(row) == Some(&time));
        series.alarms.push(hint.unwrap_or_else(|| series.place(time)));
        Ok(())
    }

    pub(super) fn score(&self, labels: &[Label]) -> Score {
        let mut machines = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (sensor, series) in &self.0 {
            machines.entry(sensor.machine()).or_default().insert(sensor.name(), series);
        }
        let (mut total, mut used) = (Score::default(), BTreeSet::new());
        for (machine, sensors) in machines {
            let mut own: Vec<_> = labels.iter().enumerate().collect();
            own.retain(|(_, label)| {
                label.machine.as_ref().is_none_or(|name| name == machine)
                    && label.sensor.as_deref().is_none_or(|name| sensors.contains_key(name))
            });
            // With a label for the whole machine, its sensors are scored together, as one series.
            if own.iter().any(|(_, label)| label.sensor.is_none()) {
                let all: Vec<_> = sensors.into_values().collect();
                total += score(&all, own.into_iter(), &mut used);
                continue;
            }
            for (name, series) in sensors {
                let own = own.iter().filter(|(_, label)| label.sensor.as_deref() == Some(name));
                total += score(&[series], own.copied(), &mut used);
            }
        }
        total.outside = (labels.len() - used.len()) as u64;
        total
    }
}

/// Scores `all` as one series with the rows of the longest, and adds its labels to `used`.
fn score<'a>(
    all: &[&Series],
    labels: impl Iterator<Item = (usize, &'a Label)>,
    used: &mut BTreeSet<usize>,
) -> Score {
    let Some(&longest) = all.iter().max_by_key(|series| series.times.len()) else {
        return Score::default();
    };
    let place = |series: &Series, row: usize| {
        let time = series.times[row];
        if longest.times[row] == time { row } else { longest.place(time) }
    };
    let alarms = all.iter().flat_map(|it| it.alarms.iter().map(|&row| place(it, row))).collect();
    let (numbers, windows): (Vec<_>, Vec<_>) =
        labels.filter_map(|(number, label)| Some((number, longest.rows(label)?))).unzip();
    used.extend(numbers);
    let readings = all.iter().map(|series| series.times.len() as u64).sum();
    let mut vus_pr = None;
    if !windows.is_empty() && all.iter().all(|it| it.scores.len() == it.times.len()) {
        let mut highest = vec![f64::MIN; longest.times.len()];
        for series in all {
            for (row, &score) in series.scores.iter().enumerate() {
                let highest = &mut highest[place(series, row)];
                *highest = highest.max(score);
            }
        }
        vus_pr = vus::vus_pr(&highest, &windows, vus::widest_margin(&longest.values));
    }
    let mut score = Score::of_series(&longest.times, readings, windows, alarms);
    score.vus_pr = vus_pr.map_or((0.0, 0), |it| (it, 1));
    score
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(start: i64, end: i64) -> Label {
        Label::new(Timestamp::from_secs(start), Timestamp::from_secs(end))
    }

    #[test]
    fn a_label_covers_the_rows_within_its_times() {
        for unsorted in [false, true] {
            let times = [10, 20, 20, 30, 40].map(Timestamp::from_secs).into();
            let series = Series { times, unsorted, ..Series::default() };
            let rows = |(start, end)| series.rows(&label(start, end));
            let covered = [(20, 30), (0, 20), (15, 35), (35, 99)].map(rows);
            assert_eq!(covered, [1..=3, 0..=1, 1..=3, 4..=4].map(Some));
            assert_eq!([(21, 29), (0, 5), (41, 50)].map(rows), [None, None, None]);
        }
    }

    #[test]
    fn an_alarm_counts_only_within_its_labels_scope() {
        let sensors = [("m", "a"), ("m", "b"), ("n", "a")].map(|(m, s)| Sensor::new(m, s));
        let reading = |at: usize, second| {
            Reading::new(sensors[at].clone(), Timestamp::from_secs(second), 0.0)
        };
        let mut set = SeriesSet::default();
        (0..300).for_each(|n| set.record(&reading(n % 3, n as i64 / 3)));
        set.alarm(&reading(1, 55), None).unwrap();

        for (label, expected) in [
            (label(50, 60), [2, 1, 0, 0]),
            (label(50, 60).on_machine("m"), [1, 1, 0, 0]),
            (label(50, 60).on_machine("n"), [1, 0, 1, 0]),
            (label(50, 60).on_sensor(&sensors[1]), [1, 1, 0, 0]),
            (label(50, 60).on_sensor(&sensors[0]), [1, 0, 1, 0]),
            (label(50, 60).on_machine("absent"), [0, 0, 1, 1]),
        ] {
            let score = set.score(&[label]);
            let counts = [score.labels(), score.found(), score.false_alarms(), score.outside];
            assert_eq!(counts, expected);
            assert_eq!(score.readings(), 300);
        }
    }
}
