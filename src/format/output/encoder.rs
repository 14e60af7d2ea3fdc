//! Spells rows as CSV, JSON Lines, N-Triples, line protocol or Parquet.

use std::{path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Cell, Row, cell::Cells, challenge::Anomaly, influx};
use crate::error::Result;

/// How an [`Encoder`] spells rows. It serialises in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OutputFormat {
    /// Comma-separated values, with a header.
    Csv,
    /// One JSON object a line.
    Jsonl,
    /// The DEBS 2017 challenge's five triples for each anomaly, and nothing for other rows.
    Ntriples,
    /// InfluxDB's line protocol: a point a row, in the measurement `streamlearner`.
    LineProtocol,
    /// A Parquet file, which is whole only after [`Encoder::finish`].
    #[cfg(feature = "parquet")]
    Parquet,
}

impl OutputFormat {
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::Jsonl),
            "nt" | "ntriples" => Some(Self::Ntriples),
            "lp" => Some(Self::LineProtocol),
            #[cfg(feature = "parquet")]
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    /// Whether rows are lines, which can be sent one by one, and added to an earlier run's.
    pub(crate) fn has_lines(self) -> bool {
        matches!(self, Self::Csv | Self::Jsonl | Self::Ntriples | Self::LineProtocol)
    }
}

/// Spells [`Row`]s in one format, for a [`Writer`](crate::connector::Writer) or a sink of your own.
///
/// ```
/// use streamlearner::format::{Encoder, OutputFormat};
/// use streamlearner::{Reading, Sensor, Timestamp};
///
/// let reading = Reading::new(Sensor::new("oven", "air"), Timestamp::from_secs(0), 21.5);
/// let mut encoder = Encoder::new(OutputFormat::Csv, &["time", "machine", "sensor", "value"]);
/// let mut text = Vec::new();
/// encoder.header(&mut text);
/// encoder.encode(&reading, &mut text);
/// assert_eq!(text, b"time,machine,sensor,value\n1970-01-01T00:00:00Z,oven,air,21.5\n");
/// ```
#[derive(Debug)]
pub struct Encoder {
    pub(crate) format: OutputFormat,
    columns: Arc<[String]>,
    cells: Cells,
    /// N-Triples number their anomalies, so a resumed run must go on from here.
    pub(crate) anomalies: u64,
    /// The file that is being gathered. The lock is never taken: it keeps the encoder `Sync` and
    /// safe to unwind past, which the library's writer is not.
    #[cfg(feature = "parquet")]
    parquet: Option<std::sync::Mutex<Box<super::parquet::ParquetFile>>>,
}

impl Encoder {
    /// For rows with these `columns`, such as [`Emit::columns`](crate::model::Emit::columns). A
    /// row's further cells are left out.
    pub fn new(format: OutputFormat, columns: &[impl AsRef<str>]) -> Self {
        let columns: Vec<_> = columns.iter().map(|name| name.as_ref().to_owned()).collect();
        Self {
            #[cfg(feature = "parquet")]
            parquet: (format == OutputFormat::Parquet)
                .then(|| Box::new(super::parquet::ParquetFile::new(&columns)).into()),
            format,
            columns: columns.into(),
            cells: Cells::default(),
            anomalies: 0,
        }
    }

    /// Another that spells rows alike, unless a row's bytes depend on the rows before it.
    pub(crate) fn fork(&self) -> Option<Self> {
        use OutputFormat::*;
        matches!(self.format, Csv | Jsonl | LineProtocol).then(|| Self {
            format: self.format,
            columns: Arc::clone(&self.columns),
            cells: self.cells.clone(),
            anomalies: 0,
            #[cfg(feature = "parquet")]
            parquet: None,
        })
    }

    /// Spells out control characters in CSV, which a terminal would obey.
    pub(crate) fn for_terminal(mut self, terminal: bool) -> Self {
        self.cells.terminal = terminal;
        self
    }

    /// Appends what comes before the first row of a file, if anything.
    pub fn header(&mut self, out: &mut Vec<u8>) {
        if self.format == OutputFormat::Csv {
            for name in &*self.columns {
                self.cells.csv(Cell::Text(name), out);
                out.push(b',');
            }
            out.pop();
            out.push(b'\n');
        }
    }

    /// Appends a row, with its final newline. Parquet appends many rows at a time.
    pub fn encode(&mut self, row: &impl Row, out: &mut Vec<u8>) {
        let mut columns = self.columns.iter();
        match self.format {
            OutputFormat::Csv => {
                // Inlined, each cell's kind is known where it is spelled.
                row.cells(
                    #[inline(always)]
                    |cell| {
                        if columns.next().is_some() {
                            self.cells.csv(cell, out);
                            out.push(b',');
                        }
                    },
                );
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
                if let Some(anomaly) = row.finding().and_then(Anomaly::of) {
                    anomaly.write(self.anomalies, out);
                    self.anomalies += 1;
                }
            }
            OutputFormat::LineProtocol => influx::write(row, &self.columns, &mut self.cells, out),
            #[cfg(feature = "parquet")]
            OutputFormat::Parquet => {
                if let Some(Ok(file)) = self.parquet.as_mut().map(|it| it.get_mut()) {
                    file.push(row, out);
                }
            }
        }
    }

    /// Appends what comes after the last row of a file, if anything. Only Parquet has such an end,
    /// and it takes no rows after it.
    ///
    /// # Errors
    ///
    /// If a Parquet column was given [`Cell`]s of several kinds. The file is whole, but has only
    /// those of the first kind.
    #[cfg_attr(not(feature = "parquet"), allow(unused_variables, clippy::ptr_arg))]
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(Ok(file)) = self.parquet.take().map(|it| it.into_inner()) {
            file.finish(out)?;
        }
        Ok(())
    }
}
