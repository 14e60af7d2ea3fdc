//! Each sensor's times and alarms, and how labels fall on them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use foldhash::HashMap;

use super::{Label, Score};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
};

/// The rows of one series, and those at which there were alarms.
#[derive(Debug, Default)]
struct Track {
    times: Vec<Timestamp>,
    /// Whether time ever falls back, so that a search cannot bisect.
    unsorted: bool,
    alarms: Vec<usize>,
}

impl Track {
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

    /// The row nearest to `time` from above, or else the last.
    fn place(&self, time: Timestamp) -> usize {
        self.row_at(time).unwrap_or(self.times.len() - 1)
    }
}

#[derive(Debug, Default)]
pub(super) struct Tracks(HashMap<Sensor, Track>);

impl Tracks {
    pub(super) fn record(&mut self, reading: &Reading) {
        let track = self.0.entry(reading.sensor().clone()).or_default();
        track.unsorted |= track.times.last().is_some_and(|&last| last > reading.time());
        track.times.push(reading.time());
    }

    pub(super) fn alarm(&mut self, reading: &Reading, index: Option<u64>) -> Result<()> {
        let (sensor, time) = (reading.sensor(), reading.time());
        let unknown = || Error::other(format!("there is an alarm for {sensor}, but no reading"));
        let track = self.0.get_mut(sensor).ok_or_else(unknown)?;
        // An evicted sensor is numbered from 0 again, so the index is only a hint.
        let hint =
            index.map(|index| index as usize).filter(|&row| track.times.get(row) == Some(&time));
        track.alarms.push(hint.unwrap_or_else(|| track.place(time)));
        Ok(())
    }

    pub(super) fn score(&self, labels: &[Label]) -> Score {
        let mut machines = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (sensor, track) in &self.0 {
            machines.entry(sensor.machine()).or_default().insert(sensor.name(), track);
        }
        let (mut total, mut used) = (Score::default(), BTreeSet::new());
        for (machine, sensors) in machines {
            let mut own: Vec<_> = labels.iter().enumerate().collect();
            own.retain(|(_, label)| {
                label.machine.as_ref().is_none_or(|name| name == machine)
                    && label.sensor.as_deref().is_none_or(|name| sensors.contains_key(name))
            });
            // Once a label is for a whole machine, so is every alarm and every other label.
            if own.iter().any(|(_, label)| label.sensor.is_none()) {
                let tracks: Vec<_> = sensors.into_values().collect();
                total += score(&tracks, own.into_iter(), &mut used);
                continue;
            }
            for (name, track) in sensors {
                let own = own.iter().filter(|(_, label)| label.sensor.as_deref() == Some(name));
                total += score(&[track], own.copied(), &mut used);
            }
        }
        total.outside = (labels.len() - used.len()) as u64;
        total
    }
}

/// Scores `tracks` as one series with the rows of the longest, and notes the labels that it used.
fn score<'a>(
    tracks: &[&Track],
    labels: impl Iterator<Item = (usize, &'a Label)>,
    used: &mut BTreeSet<usize>,
) -> Score {
    let Some(&longest) = tracks.iter().max_by_key(|track| track.times.len()) else {
        return Score::default();
    };
    let mut alarms = Vec::new();
    for track in tracks {
        alarms.extend(track.alarms.iter().map(|&row| {
            let time = track.times[row];
            if longest.times[row] == time { row } else { longest.place(time) }
        }));
    }
    let (numbers, windows): (Vec<_>, _) =
        labels.filter_map(|(number, label)| Some((number, longest.rows(label)?))).unzip();
    used.extend(numbers);
    let readings = tracks.iter().map(|track| track.times.len() as u64).sum();
    Score::of_series(&longest.times, readings, windows, alarms)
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
            let track = Track { times, unsorted, alarms: Vec::new() };
            let rows = [(20, 30), (0, 20), (15, 35), (35, 99), (21, 29), (0, 5), (41, 50)]
                .map(|(start, end)| track.rows(&label(start, end)));
            assert_eq!(
                rows,
                [Some(1..=3), Some(0..=1), Some(1..=3), Some(4..=4), None, None, None]
            );
        }
    }

    #[test]
    fn an_alarm_counts_only_within_its_labels_scope() {
        let sensors = [("m", "a"), ("m", "b"), ("n", "a")].map(|(m, s)| Sensor::new(m, s));
        let reading = |at: usize, second| {
            Reading::new(sensors[at].clone(), Timestamp::from_secs(second), 0.0)
        };
        let mut tracks = Tracks::default();
        (0..300).for_each(|n| tracks.record(&reading(n % 3, n as i64 / 3)));
        tracks.alarm(&reading(1, 55), None).unwrap();

        for (label, expected) in [
            (label(50, 60), [2, 1, 0, 0]),
            (label(50, 60).on_machine("m"), [1, 1, 0, 0]),
            (label(50, 60).on_machine("n"), [1, 0, 1, 0]),
            (label(50, 60).on_sensor(&sensors[1]), [1, 1, 0, 0]),
            (label(50, 60).on_sensor(&sensors[0]), [1, 0, 1, 0]),
            (label(50, 60).on_machine("absent"), [0, 0, 1, 1]),
        ] {
            let score = tracks.score(&[label]);
            assert_eq!(
                [score.labels(), score.found(), score.false_alarms(), score.outside],
                expected
            );
            assert_eq!(score.readings(), 300);
        }
    }
}
