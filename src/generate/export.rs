//! A [`Factory`]'s data, metadata and labels as text.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};

use super::{
    Factory,
    factory::{MAX_SENSORS, machine_name, time},
    rdf,
    signal::Signal,
};
use crate::error::{Error, Result, within};

/// Cells 0 to 3 of the challenge's rows are the machine, date, time and cycle.
const FIRST_DIMENSION: usize = 4;
/// The challenge has one dimension that is text.
const TEXT_DIMENSION: usize = 105;
const TEXT: &str = "MOULD7";
/// How many bytes are gathered for each write.
const CHUNK: usize = 1 << 16;

/// Writes a file's bytes.
pub(crate) type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// How the data is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExportFormat {
    /// The CSV of the DEBS 2017 Grand Challenge.
    Debs,
    /// The N-Triples of the DEBS 2017 Grand Challenge.
    Ntriples,
    /// CSV with a header: timestamp, machine, and a column for each sensor.
    Wide,
    /// CSV with a header: timestamp, machine, sensor, value.
    Long,
}

impl ExportFormat {
    /// N-Triples if `path` is named so, and else the challenge's CSV.
    pub(crate) fn of_path(path: &Path) -> Self {
        let name = path.to_string_lossy().to_lowercase();
        let triples = [".nt", ".nt.gz", ".nt.zst"].iter().any(|ending| name.ends_with(ending));
        if triples { Self::Ntriples } else { Self::Debs }
    }

    pub(crate) fn is_challenge(self) -> bool {
        matches!(self, Self::Debs | Self::Ntriples)
    }
}

/// How many of the challenge's first `dimensions` are numbers.
pub(crate) fn numeric_dimensions(dimensions: usize) -> Result<usize> {
    within("dimensions", dimensions as u64, 1..=MAX_SENSORS)?;
    Ok(dimensions - usize::from(dimensions > TEXT_DIMENSION - FIRST_DIMENSION))
}

/// Writes a factory's data, metadata and labels in one format.
#[derive(Debug)]
pub(crate) struct Export {
    factory: Factory,
    format: ExportFormat,
    /// In the challenge's formats, the sensor that each dimension shows; none for the text.
    /// Sensors with higher numbers than the factory's only fill up the row, and have no faults.
    cells: Vec<Option<usize>>,
    /// The dimension of each of the factory's sensors.
    modelled: Vec<usize>,
}

impl Export {
    /// The challenge's formats spread the factory's sensors evenly over `dimensions`, of which
    /// at least as many must be numeric.
    pub(crate) fn new(factory: Factory, format: ExportFormat, dimensions: usize) -> Result<Self> {
        let (sensors, numeric) = (factory.names.len(), numeric_dimensions(dimensions)?);
        let (mut cells, mut modelled, mut others) = (Vec::new(), Vec::new(), 0);
        for dimension in FIRST_DIMENSION..FIRST_DIMENSION + dimensions {
            let place = (modelled.len() + others) as u64;
            cells.push(if dimension == TEXT_DIMENSION {
                None
            } else if modelled.len() as u64 * numeric as u64 <= place * sensors as u64 {
                modelled.push(dimension);
                Some(modelled.len() - 1)
            } else {
                others += 1;
                Some(sensors + others - 1)
            });
        }
        Ok(Self { factory, format, cells, modelled })
    }

    /// Writes the readings, and tells `progress` how many rows are done.
    pub(crate) fn write_data(&self, out: &mut dyn Write, progress: impl Fn(u64)) -> io::Result<()> {
        let mut text = Vec::new();
        match self.format {
            ExportFormat::Wide => {
                writeln!(text, "timestamp,machine,{}", self.factory.names.join(","))?
            }
            ExportFormat::Long => writeln!(text, "timestamp,machine,sensor,value")?,
            ExportFormat::Debs | ExportFormat::Ntriples => {}
        }
        for number in 0..self.factory.all_rows() {
            match self.format {
                ExportFormat::Wide | ExportFormat::Long => self.table_row(number, &mut text)?,
                ExportFormat::Debs | ExportFormat::Ntriples => {
                    self.challenge_row(number, &mut text)?
                }
            }
            if text.len() >= CHUNK {
                out.write_all(&text)?;
                text.clear();
                progress(number + 1);
            }
        }
        out.write_all(&text)
    }

    fn table_row(&self, number: u64, text: &mut Vec<u8>) -> io::Result<()> {
        let (machine, row) = self.factory.locate(number);
        let hundredths = self.factory.hundredths(machine, row);
        let start = format!("{},{}", time(row), machine_name(machine));
        for (sensor, name) in self.factory.names.iter().enumerate() {
            match (self.format, sensor) {
                (ExportFormat::Long, 0) => write!(text, "{start},{name}")?,
                (ExportFormat::Long, _) => write!(text, "\n{start},{name}")?,
                (_, 0) => text.extend(start.as_bytes()),
                _ => {}
            }
            text.push(b',');
            push_decimal(hundredths(sensor), text);
        }
        writeln!(text)
    }

    fn challenge_row(&self, number: u64, text: &mut Vec<u8>) -> io::Result<()> {
        let (machine, row) = self.factory.locate(number);
        let hundredths = self.factory.hundredths(machine, row);
        let push_cell = |cell: Option<usize>, text: &mut Vec<u8>| match cell {
            Some(sensor) => push_decimal(hundredths(sensor), text),
            None => text.extend(TEXT.as_bytes()),
        };
        let instant = jiff::Timestamp::from_nanosecond(time(row).as_nanos().into());
        let local = jiff::tz::offset(1).to_datetime(instant.map_err(io::Error::other)?);
        let cycle = row + 1;
        if self.format == ExportFormat::Debs {
            write!(text, "{machine}, {}, {cycle}", local.strftime("%Y%m%d, %H:%M:%S"))?;
            for &cell in &self.cells {
                text.extend(b", ");
                push_cell(cell, text);
            }
            return writeln!(text);
        }
        rdf::group(text, number, machine, cycle, format_args!("{local}+01:00"))?;
        for (place, &cell) in self.cells.iter().enumerate() {
            let id = number * self.cells.len() as u64 + place as u64;
            let kind = if cell.is_some() { "double" } else { "string" };
            let property = (machine, FIRST_DIMENSION + place);
            rdf::observation(text, number, id, property, kind, |text| push_cell(cell, text));
        }
        Ok(())
    }

    /// Writes the challenge's metadata.
    pub(crate) fn write_metadata(&self, out: &mut dyn Write) -> io::Result<()> {
        for machine in 0..self.factory.machines {
            rdf::machine(out, machine)?;
            for (sensor, &dimension) in self.modelled.iter().enumerate() {
                // A cycle gets a cluster for each step, and others 10 to 99, as in the challenge.
                let clusters = Signal::of(sensor).steps().unwrap_or(10 + sensor * 37 % 90);
                rdf::property(out, machine, dimension, clusters)?;
            }
        }
        Ok(())
    }

    /// Writes the faults as CSV, naming machines and sensors as the data does.
    pub(crate) fn write_labels(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "machine,sensor,start,end,kind")?;
        for fault in self.factory.schedule.all() {
            if self.format.is_challenge() {
                write!(out, "{},{}", fault.machine, self.modelled[fault.sensor])?;
            } else {
                write!(
                    out,
                    "{},{}",
                    machine_name(fault.machine),
                    self.factory.names[fault.sensor]
                )?;
            }
            writeln!(out, ",{},{},{}", time(fault.rows.start), time(fault.rows.end), fault.kind)?;
        }
        Ok(())
    }
}

/// Writes a file, compressed as its extension says, or standard output for `-`.
pub(crate) fn write_file(path: &Path, content: Content<'_>) -> Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        content(&mut out).and_then(|()| out.flush())
    };
    if path == "-" {
        return buffered(&mut io::stdout().lock())
            .map_err(|error| Error::from(error).at("standard output"));
    }
    let write = || {
        let mut file = File::create(path)?;
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gz") => {
                let mut packed = GzEncoder::new(file, Compression::fast());
                buffered(&mut packed).and_then(|()| packed.try_finish())
            }
            Some("zst") => {
                let mut packed = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                buffered(&mut packed).and_then(|()| packed.do_finish())
            }
            _ => buffered(&mut file),
        }
    };
    write().map_err(|error| Error::from(error).at(path.display()))
}

/// Writes hundredths as a decimal with no trailing zeros.
fn push_decimal(hundredths: i64, text: &mut Vec<u8>) {
    if hundredths < 0 {
        text.push(b'-');
    }
    let (whole, part) = (hundredths.unsigned_abs() / 100, (hundredths.unsigned_abs() % 100) as u8);
    text.extend(itoa::Buffer::new().format(whole).as_bytes());
    match (part / 10, part % 10) {
        (0, 0) => {}
        (tenths, 0) => text.extend([b'.', b'0' + tenths]),
        (tenths, rest) => text.extend([b'.', b'0' + tenths, b'0' + rest]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_spelt_as_the_shortest_float() {
        for hundredths in -1_100..1_100 {
            let mut text = Vec::new();
            push_decimal(hundredths, &mut text);
            assert_eq!(text, (hundredths as f64 / 100.0).to_string().as_bytes());
        }
    }

    #[test]
    fn every_sensor_gets_one_numeric_dimension() {
        for dimensions in [1, 2, 55, 101, 102, 103, 117] {
            let numeric = numeric_dimensions(dimensions).unwrap();
            for sensors in 1..=numeric {
                let factory = Factory::builder().sensors(sensors).build().unwrap();
                let export = Export::new(factory, ExportFormat::Debs, dimensions).unwrap();
                assert_eq!(export.modelled.len(), sensors);
                let mut shown: Vec<_> = export.cells.into_iter().flatten().collect();
                shown.sort_unstable();
                assert!(shown.into_iter().eq(0..numeric));
            }
        }
    }
}
