//! Results to bytes, one row at a time.

mod cell;
mod challenge;
mod derived;
mod finding;
mod time;

use std::path::Path;

pub(crate) use self::{cell::Cell, finding::finding_columns};
use self::{cell::Cells, challenge::Anomaly};
use crate::event::{Sensor, Timestamp};

/// A result that can be written.
pub(crate) trait Row {
    /// Gives its cells in the order of the columns.
    fn cells(&self, put: impl FnMut(Cell<'_>));

    /// The sensor and time that it is about, by which a broker may keep rows together.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code))]
    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        None
    }

    /// What the challenge's N-Triples would say of it, if anything.
    fn anomaly(&self) -> Option<Anomaly<'_>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum OutputFormat {
    /// Comma-separated values, with a header
    Csv,
    /// One JSON object a line
    Jsonl,
    /// The DEBS 2017 challenge's five triples an anomaly
    Ntriples,
}

impl OutputFormat {
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "nt" | "ntriples" => Some(Self::Ntriples),
            _ => None,
        }
    }
}

/// Spells rows in one format.
#[derive(Debug)]
pub(crate) struct Encoder {
    format: OutputFormat,
    columns: Vec<String>,
    cells: Cells,
    /// N-Triples number their anomalies, so a resumed run must go on from here.
    pub(crate) anomalies: u64,
}

impl Encoder {
    /// A row's cells beyond the `columns` are left out.
    pub(crate) fn new(format: OutputFormat, columns: &[impl AsRef<str>]) -> Self {
        let columns = columns.iter().map(|name| name.as_ref().to_owned()).collect();
        Self { format, columns, cells: Cells::default(), anomalies: 0 }
    }

    /// Spells out control characters in CSV, which a terminal would obey.
    pub(crate) fn for_terminal(mut self, terminal: bool) -> Self {
        self.cells.terminal = terminal;
        self
    }

    /// Appends what comes before the first row of a file, if anything.
    pub(crate) fn header(&mut self, out: &mut Vec<u8>) {
        if self.format == OutputFormat::Csv {
            for name in &self.columns {
                self.cells.csv(Cell::Text(name), out);
                out.push(b',');
            }
            out.pop();
            out.push(b'\n');
        }
    }

    /// Appends a row, with its final newline.
    pub(crate) fn encode(&mut self, row: &impl Row, out: &mut Vec<u8>) {
        let mut columns = self.columns.iter();
        match self.format {
            OutputFormat::Csv => {
                row.cells(|cell| {
                    if columns.next().is_some() {
                        self.cells.csv(cell, out);
                        out.push(b',');
                    }
                });
                out.pop();
                out.push(b'\n');
            }
            OutputFormat::Jsonl => {
                out.push(b'{');
                row.cells(|cell| {
                    if let Some(name) = columns.next() {
                        self.cells.json(Cell::Text(name), out);
                        out.push(b':');
                        self.cells.json(cell, out);
                        out.push(b',');
                    }
                });
                out.pop();
                out.extend_from_slice(b"}\n");
            }
            OutputFormat::Ntriples => {
                if let Some(anomaly) = row.anomaly() {
                    anomaly.write(self.anomalies, out);
                    self.anomalies += 1;
                }
            }
        }
    }
}
