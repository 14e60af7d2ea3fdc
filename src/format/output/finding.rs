//! The columns of `detect`.

use serde::{Serialize, Serializer};

use super::{
    Cell, Row,
    machine::{ALERT_COLUMNS, SCORE_COLUMNS},
    row,
};
use crate::{
    event::{Sensor, Timestamp},
    model::{Emit, Finding, Incident},
};

const COLUMNS: &[&str] = &[
    "timestamp",
    "machine",
    "sensor",
    "index",
    "value",
    "score",
    "probability",
    "start_time",
    "start_index",
    "id",
    "status",
    "incident",
    "reason",
    "duration",
    "count",
    "peak",
    "peak_value",
    "cause",
    "seen",
    "expected_min",
    "expected_max",
    "rarity",
    "explanation",
];

impl Emit {
    /// The columns of these rows. Of a sensor's rows, only incidents have those after `incident`.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Incidents => COLUMNS,
            Self::Anomalies | Self::Scores | Self::Trace => &COLUMNS[..12],
            Self::Alerts => ALERT_COLUMNS,
            Self::MachineScores => SCORE_COLUMNS,
        }
    }
}

/// As its row, with the columns of `detect`.
impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = if self.incident().is_some() { Emit::Incidents } else { Emit::Scores };
        row::serialize(self, rows.columns(), serializer)
    }
}

impl Row for Finding {
    #[inline]
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        let (reading, verdict, incident) = (self.reading(), self.verdict(), self.incident());
        put(Cell::Time(reading.time()));
        let (machine, name) = self.sensor().names();
        put(Cell::Text(machine));
        put(Cell::Text(name));
        put(Cell::Count(self.index()));
        put(Cell::Number(reading.value()));
        put(Cell::Number(self.score()));
        put(number(verdict.and_then(|v| v.probability())));
        let start_time = verdict.and_then(|v| v.start_time());
        put(start_time.or(incident.map(Incident::start_time)).map_or(Cell::Empty, Cell::Time));
        let start_index = verdict.and_then(|v| v.start_index());
        put(start_index.or(incident.map(Incident::start_index)).map_or(Cell::Empty, Cell::Count));
        put(Cell::Id(self.id()));
        put(incident
            .map_or(Cell::Empty, |it| Cell::Text(if it.is_open() { "opened" } else { "closed" })));
        put(self.incident_id().map_or(Cell::Empty, Cell::Id));
        if let Some(incident) = incident {
            incident_cells(incident, &mut put);
        }
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        Some((self.sensor(), self.reading().time()))
    }

    fn finding(&self) -> Option<&Finding> {
        Some(self)
    }
}

fn incident_cells(incident: &Incident, put: &mut dyn FnMut(Cell<'_>)) {
    let outcome = incident.reason().map_or([Cell::Empty; 5], |reason| {
        [
            Cell::Text(reason.name()),
            Cell::Number(incident.duration().as_secs_f64()),
            Cell::Count(incident.count()),
            Cell::Number(incident.peak()),
            number(incident.peak_value()),
        ]
    });
    outcome.into_iter().for_each(&mut *put);
    let why = incident.explanation();
    put(Cell::Text(why.cause().name()));
    put(Cell::Number(why.seen()));
    put(number(why.expected().map(|range| *range.start())));
    put(number(why.expected().map(|range| *range.end())));
    put(number(why.rarity()));
    put(Cell::Text(&why.to_string()));
}

fn number(number: Option<f64>) -> Cell<'static> {
    number.map_or(Cell::Empty, Cell::Number)
}
