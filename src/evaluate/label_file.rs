//! Labels as they are stored: NAB's windows, a table of spans, or a column beside the data.

use std::{
    collections::BTreeMap,
    fs,
    path::{self, Path},
};

use jiff::{civil::DateTime, tz::TimeZone};

use super::Label;
use crate::{
    connector::NoValues,
    error::{Error, Result},
    event::{Sensor, Timestamp},
    format::NoSuchColumn,
    runtime::{Batch, Flow, Source},
};

/// Each recording's labels, by its name. Those under the empty name are for every recording.
pub(super) type LabelFile = BTreeMap<String, Vec<Label>>;

/// Reads the labels of one `recording` from a `label_file`.
///
/// The file is NAB's JSON, or CSV with the columns `start` and `end`, and optionally `file`,
/// `machine` and `sensor`. A label that names a file applies if `recording` ends with that name.
///
/// # Errors
///
/// If the file cannot be read, is malformed, or labels only other recordings.
pub fn read_labels(
    label_file: impl AsRef<Path>,
    recording: impl AsRef<Path>,
) -> Result<Vec<Label>> {
    let file = read(label_file.as_ref())?;
    let labels = labels_of(&file, &path::absolute(recording)?);
    labels.ok_or_else(|| only_others(&file).at(label_file.as_ref().display()))
}

/// The labels for the absolute path `recording`; `None` if the `file` does not mention it.
pub(super) fn labels_of(file: &LabelFile, recording: &Path) -> Option<Vec<Label>> {
    // Every path ends with the empty name, whose labels are for all recordings.
    let lists = file.iter().filter(|(name, _)| recording.ends_with(name));
    lists.map(|(_, labels)| labels.clone()).reduce(|all, more| [all, more].concat())
}

/// The error for a `file` that mentions none of the recordings.
pub(super) fn only_others(file: &LabelFile) -> Error {
    let example = file.keys().next().map_or(String::new(), |name| format!(", such as {name:?}"));
    Error::input(format!("it labels only other files{example}"))
}

pub(super) fn read(path: &Path) -> Result<LabelFile> {
    let read = || {
        let text = fs::read_to_string(path)?;
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') { windows(text) } else { spans(text) }
    };
    read().map_err(|error| error.at(path.display()))
}

/// NAB's JSON: `{"group/name.csv": [["start", "end"], …], …}`
fn windows(text: &str) -> Result<LabelFile> {
    let files: BTreeMap<String, Vec<[String; 2]>> =
        serde_json::from_str(text).map_err(|error| {
            Error::input(format!("expected each file's list of [start, end] windows: {error}"))
        })?;
    let labels = |(name, windows): (String, Vec<[String; 2]>)| {
        let labels: Result<_> = windows.iter().map(|[start, end]| span(start, end)).collect();
        let labels = labels.map_err(|error| Error::input(format!("{name}: {error}")))?;
        Ok((name, labels))
    };
    files.into_iter().map(labels).collect()
}

/// CSV with `start` and `end`, and optionally `file`, `machine` and `sensor`.
fn spans(text: &str) -> Result<LabelFile> {
    let first_line = text.lines().next().unwrap_or_default();
    let delimiter = [b',', b';', b'\t'].into_iter().find(|&it| first_line.contains(char::from(it)));
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(b','))
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(text.as_bytes());
    let header = reader.headers().map_err(Error::input)?.clone();
    let [file, machine, sensor, start, end] = ["file", "machine", "sensor", "start", "end"]
        .map(|name| header.iter().position(|column| column.eq_ignore_ascii_case(name)));
    if start.is_none() || end.is_none() {
        let cause = "expected JSON windows, or CSV with the columns start and end; for labels \
                     in a column of the data, use --label-column";
        return Err(Error::input(cause).on_line(1));
    }
    let mut labels = LabelFile::new();
    if file.is_none() {
        labels.insert(String::new(), Vec::new());
    }
    for row in reader.records() {
        let row = row.map_err(Error::input)?;
        let line = row.position().map_or(0, csv::Position::line);
        // Spreadsheets save their empty rows too.
        if row.iter().all(str::is_empty) {
            continue;
        }
        if row.len() != header.len() {
            let cause = format!("expected {} cells, found {}", header.len(), row.len());
            return Err(Error::input(cause).on_line(line));
        }
        let cell = |column: Option<usize>| column.map_or("", |column| &row[column]);
        let label = span(cell(start), cell(end)).map_err(|error| error.on_line(line))?;
        let name = |column| Some(cell(column).to_owned()).filter(|name| !name.is_empty());
        let label = Label { machine: name(machine), sensor: name(sensor), ..label };
        labels.entry(cell(file).to_owned()).or_default().push(label);
    }
    Ok(labels)
}

fn span(start: &str, end: &str) -> Result<Label> {
    let (from, to) = (time(start)?, time(end)?);
    if to < from {
        return Err(Error::input(format!("the end {end:?} is before the start {start:?}")));
    }
    Ok(Label::new(from, to))
}

/// Parses an ISO 8601 time, which is in UTC if it names no zone.
fn time(text: &str) -> Result<Timestamp> {
    text.parse().or_else(|error| {
        let instant = text.parse::<DateTime>().and_then(|civil| TimeZone::UTC.to_timestamp(civil));
        let nanos = instant.ok().and_then(|instant| instant.as_nanosecond().try_into().ok());
        nanos.map(Timestamp::from_nanos).ok_or(error)
    })
}

/// A label for each run of values other than 0 in `source`, which reads only the label `column`.
/// `None` if the input has no such column, or nothing in it.
pub(crate) fn from_column(mut source: impl Source, column: &str) -> Result<Option<Vec<Label>>> {
    let is_absent = |error: &Error| {
        error.cause_as().is_some_and(|it: &NoSuchColumn| it.wanted == column)
            || error.cause_as::<NoValues>().is_some()
    };
    let (mut labels, mut open) = (Vec::<Label>::new(), BTreeMap::<Sensor, usize>::new());
    let (mut batch, mut flow) = (Batch::new(4096), Flow::More);
    while flow != Flow::End {
        flow = match source.fill(&mut batch) {
            Err(error) if is_absent(&error) => return Ok(None),
            flow => flow?,
        };
        for reading in batch.drain() {
            let (sensor, time) = (reading.sensor(), reading.time());
            if reading.value() == 0.0 {
                open.remove(sensor);
            } else if let Some(&at) = open.get(sensor) {
                labels[at].end = time;
            } else {
                open.insert(sensor.clone(), labels.len());
                // A long table names the column `SENSOR.column`, and the label is that sensor's.
                let name = Some(sensor.name()).filter(|name| !name.eq_ignore_ascii_case(column));
                let owner = name.and_then(|name| Some(name.rsplit_once('.')?.0.to_owned()));
                let label = Label::new(time, time).on_machine(sensor.machine());
                labels.push(Label { sensor: owner, ..label });
            }
        }
    }
    Ok(Some(labels))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_file_give_the_same_label() {
        let label = Label::new(Timestamp::from_secs(60), Timestamp::from_secs(120));
        let expected = LabelFile::from([("a.csv".into(), vec![label])]);
        let json = r#"{"a.csv": [["1970-01-01 00:01:00.000000", "1970-01-01 00:02:00.000000"]]}"#;
        assert_eq!(windows(json).unwrap(), expected);
        let table =
            "File; Start; End\r\na.csv; 1970-01-01T01:01:00+01:00; 1970-01-01T00:02:00Z\r\n";
        assert_eq!(spans(table).unwrap(), expected);
        assert_eq!(spans(&format!("{table};;\r\n   \r\n;;;;\r\n")).unwrap(), expected);
    }

    #[test]
    fn a_bad_label_is_refused_with_its_line() {
        for (row, words) in [
            ("soon,later", "found \"soon\""),
            ("2024-01-02,2024-01-01", "before"),
            ("2024-01-02", "2 cells"),
        ] {
            let error = spans(&format!("start,end\n2024-01-01,2024-01-02\n{row}\n")).unwrap_err();
            assert!(error.line() == Some(3) && error.to_string().contains(words), "{error}");
        }
    }
}
