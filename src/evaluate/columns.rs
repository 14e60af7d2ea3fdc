//! A score's figures by name: for serde, as rows for programs, and as a table for people.

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::{NabProfile::*, Score};
use crate::{
    format::{Cell, Row, printable},
    report::text::{self, Record},
};

/// A column's name, its shorter heading in the table, and its value.
type Column<T> = (&'static str, &'static str, T);

impl Score {
    fn counts(&self) -> [Column<u64>; 5] {
        [
            ("readings", "readings", self.readings()),
            ("labels", "labels", self.labels()),
            ("found", "found", self.found()),
            ("alarms", "alarms", self.alarms()),
            ("false_alarms", "false", self.false_alarms()),
        ]
    }

    fn measures(&self) -> [Column<Option<f64>>; 9] {
        [
            ("nab_standard", "NAB", self.nab(Standard)),
            ("nab_low_fp", "low FP", self.nab(LowFalsePositives)),
            ("nab_low_fn", "low FN", self.nab(LowFalseNegatives)),
            ("precision", "precision", self.precision()),
            ("recall", "recall", self.recall()),
            ("false_per_10000", "false/10k", self.false_alarm_rate()),
            ("delay_readings", "delay", self.mean_delay()),
            ("delay_s", "delay s", self.mean_delay_time().map(|delay| delay.as_secs_f64())),
            ("vus_pr", "VUS-PR", self.vus_pr()),
        ]
    }
}

/// As a map with the columns of `streamlearner evaluate`, but for `file`.
impl Serialize for Score {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (counts, measures) = (self.counts(), self.measures());
        let mut map = serializer.serialize_map(Some(counts.len() + measures.len()))?;
        counts.iter().try_for_each(|(name, _, count)| map.serialize_entry(name, count))?;
        measures.iter().try_for_each(|(name, _, value)| map.serialize_entry(name, value))?;
        map.end()
    }
}

/// The score of one recording, or of all together.
pub(crate) struct FileScore {
    pub(crate) file: String,
    pub(crate) score: Score,
}

impl FileScore {
    /// The names of the cells of its [`Row`].
    pub(crate) fn columns() -> Vec<&'static str> {
        let any = Score::default();
        [&["file"][..], &any.counts().map(|it| it.0), &any.measures().map(|it| it.0)].concat()
    }

    pub(crate) fn table(scores: &[Self]) -> String {
        text::table(scores.iter().map(Self::record))
    }

    fn record(&self) -> Record {
        let mut record = vec![("file", printable(&self.file))];
        record.extend(self.score.counts().map(|(_, heading, count)| (heading, count.to_string())));
        record.extend(self.score.measures().map(|(name, heading, value)| {
            let decimals =
                if name.starts_with("delay") { 0 } else { 2 + usize::from(name == "vus_pr") };
            (heading, value.map_or("-".into(), |value| format!("{value:.decimals$}")))
        }));
        record
    }
}

impl Row for FileScore {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        put(Cell::Text(&self.file));
        let counts = self.score.counts().map(|(.., count)| Cell::Count(count));
        let measures = self.score.measures().map(|(.., it)| it.map_or(Cell::Empty, Cell::Number));
        counts.into_iter().chain(measures).for_each(put);
    }
}
