//! One row of a detector's results, and its stable id.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Incident;
use crate::{
    event::{Reading, Sensor, Timestamp},
    learner::Verdict,
};

/// The kinds of row, as they go into an [`Id`]. A closing row's kind is its incident's id.
const READING: u64 = 0;
const OPENED: u64 = 1;
const SILENCE: u64 = 2;

/// A reading, and what its sensor's detector made of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    reading: Reading,
    ordinal: Ordinal,
    verdict: Option<Verdict>,
    /// The incident, and the id that pairs its opening and closing rows.
    incident: Option<Box<(Incident, Id)>>,
    /// The centre of the reading's state, in a traced run.
    state: Option<f64>,
}

impl Finding {
    pub(super) fn new(reading: &Reading, ordinal: Ordinal, verdict: Option<Verdict>) -> Self {
        Self { reading: reading.clone(), ordinal, verdict, incident: None, state: None }
    }

    pub(super) fn in_state(self, state: Option<f64>) -> Self {
        Self { state, ..self }
    }

    pub(crate) fn state(&self) -> Option<f64> {
        self.state
    }

    /// Makes this the row that opens `incident`, and gives the id that pairs it with its closing.
    pub(super) fn opening(self, incident: Incident) -> (Self, Id) {
        // A silence's id comes from the last reading, since the time of noticing it can vary.
        let kind = if incident.is_silence() { SILENCE } else { OPENED };
        let id = Id::new(self.sensor(), incident.start_time(), self.ordinal.rank, kind);
        (self.closing(incident, id), id)
    }

    /// Makes this the row that closes `incident`, which was opened with `id`.
    pub(super) fn closing(self, incident: Incident, id: Id) -> Self {
        Self { incident: Some(Box::new((incident, id))), ..self }
    }

    /// The reading that triggered it; for an incident that ends with its sensor, the last one.
    /// When a silence opens there is none: the time is when it was noticed, and the value NaN.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The sensor that the row is about.
    pub fn sensor(&self) -> &Sensor {
        self.reading.sensor()
    }

    /// The triggering reading's number within its sensor, from 0.
    pub fn index(&self) -> u64 {
        self.ordinal.index
    }

    /// The detector's verdict; `None` while it is warming up, and when an incident closes.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The verdict's score, or an incident's highest; 0 while the detector is warming up.
    pub fn score(&self) -> f64 {
        let of_reading = self.verdict.map_or(0.0, |verdict| verdict.score());
        self.incident().map_or(of_reading, Incident::peak)
    }

    /// The incident that it opens or closes, with [`Emit::Incidents`](super::Emit::Incidents).
    pub fn incident(&self) -> Option<&Incident> {
        self.incident.as_deref().map(|(incident, _)| incident)
    }

    /// What pairs an incident's two rows: the [`id`](Self::id) of the first.
    pub fn incident_id(&self) -> Option<Id> {
        self.incident.as_deref().map(|&(_, id)| id)
    }

    /// The same whenever this row is produced again, in any run.
    pub fn id(&self) -> Id {
        let kind = match self.incident.as_deref() {
            None => READING,
            Some((incident, id)) if incident.is_open() => return *id,
            Some((_, id)) => id.0,
        };
        Id::new(self.sensor(), self.reading.time(), self.ordinal.rank, kind)
    }
}

/// Tells a repeated result from a new one. It displays as 16 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(u64);

impl Id {
    /// Users' stored results carry ids, so the hash must never change.
    pub(crate) fn new(sensor: &Sensor, time: Timestamp, rank: u64, kind: u64) -> Self {
        let (time, rank) = (time.as_nanos().to_le_bytes(), rank.to_le_bytes());
        let (machine, name) = sensor.bytes();
        let of_sensor = xxh3_64_with_seed(name, xxh3_64_with_seed(machine, kind));
        Self(xxh3_64_with_seed(&rank, xxh3_64_with_seed(&time, of_sensor)))
    }

    /// The same text as `Display` gives, without the cost of formatting.
    pub(crate) fn digits(self) -> [u8; 16] {
        std::array::from_fn(|at| b"0123456789abcdef"[(self.0 >> (60 - 4 * at)) as usize & 15])
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Where a reading stands among its sensor's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ordinal {
    pub(super) index: u64,
    /// Tells apart the sensor's readings that have the same time.
    pub(crate) rank: u64,
}

/// Gives a sensor's readings their [`Ordinal`]s.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Numbering {
    pub(super) count: u64,
    pub(super) latest: Timestamp,
    pub(super) at_latest: u64,
}

impl Numbering {
    pub(crate) fn new() -> Self {
        Self { count: 0, latest: Timestamp::MIN, at_latest: 0 }
    }

    #[inline]
    pub(crate) fn next(&mut self, reading: &Reading) -> Ordinal {
        let (index, time) = (self.count, reading.time());
        self.count += 1;
        // Old times are not remembered, so a reading out of order (as in a repeated hour) gets
        // a rank that no other can have.
        if time < self.latest || time != reading.clock() {
            return Ordinal { index, rank: !index };
        }
        let rank = if time == self.latest { self.at_latest } else { 0 };
        (self.latest, self.at_latest) = (time, rank + 1);
        Ordinal { index, rank }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn ids(machine: &str, name: &str, seconds: &[i64]) -> Vec<Id> {
        let mut numbering = Numbering::new();
        let id = |&second| {
            let reading =
                Reading::new(Sensor::new(machine, name), Timestamp::from_secs(second), 0.);
            Finding::new(&reading, numbering.next(&reading), None).id()
        };
        seconds.iter().map(id).collect()
    }

    #[test]
    fn ids_differ_at_equal_and_repeated_times_and_between_sensors() {
        let seconds = [1, 2, 2, 3, 1, 2, 2, 3, 4, 1];
        let all = [ids("ab", "c", &seconds), ids("a", "bc", &seconds)].concat();
        assert_eq!(all.iter().collect::<HashSet<_>>().len(), all.len());
    }

    #[test]
    fn an_id_does_not_depend_on_where_the_input_began() {
        assert_eq!(ids("m", "a", &[1, 2, 3, 3])[2..], ids("m", "a", &[3, 3]));
    }

    #[test]
    fn ids_never_change() {
        let id = ids("59", "31", &[1_483_228_830])[0];
        assert_eq!(id.to_string(), "035d8dfba4f3e8a1");
        assert_eq!(id.digits(), id.to_string().as_bytes());
    }
}
