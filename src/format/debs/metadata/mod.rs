//! Reads the challenge's metadata, and looks sensors up in it.

mod settings;
mod statements;

use std::{fs::File, io::Read, path::Path, sync::Arc};

use foldhash::HashMap;

pub use self::settings::Settings;
use self::statements::{Statements, data_as_metadata};
use super::{csv::Dialect, dimension::Dimension, triple};
use crate::{
    error::{Error, Result},
    event::Sensor,
    format::{LineBuffer, MAX_LINE_BYTES, lines::Lines, number, refuse_binary, unpack},
};

/// The challenge's metadata: which sensors are modelled, each with its own [`Settings`].
///
/// Clones share their contents.
///
/// ```
/// use streamlearner::{Sensor, format::debs::Metadata};
///
/// let text = r#"
///     <plant#_59_31> <rdf#type> <plant#StatefulProperty> .
///     <plant#_59_31> <plant#hasNumberOfClusters> "3" .
///     _:limit <plant#isThresholdForProperty> <plant#_59_31> .
///     _:limit <iot#valueLiteral> "0.005" ."#
///     .replace("plant#", "http://www.agtinternational.com/ontologies/WeidmullerMetadata#")
///     .replace("iot#", "http://www.agtinternational.com/ontologies/IoTCore#")
///     .replace("rdf#", "http://www.w3.org/1999/02/22-rdf-syntax-ns#");
///
/// let metadata = Metadata::read(text.as_bytes())?;
/// let settings = metadata.get(&Sensor::new("59", "31")).unwrap();
/// assert_eq!((settings.clusters(), settings.threshold()), (3, 0.005));
/// assert_eq!(metadata.get(&Sensor::new("59", "32")), None);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metadata(Arc<Contents>);

#[derive(Debug, Default)]
struct Contents {
    /// Sorted by machine, then by dimension.
    dimensions: Vec<Dimension>,
    /// In the order of `dimensions`.
    settings: Vec<Settings>,
    /// Each machine's range in `dimensions` and `settings`.
    machines: HashMap<u64, std::ops::Range<usize>>,
}

impl Metadata {
    /// Reads a file of N-Triples, plain or compressed with gzip or zstd.
    ///
    /// # Errors
    /// As [`read`](Self::read), with the file's name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        File::open(path).map_err(Error::from).and_then(Self::read).map_err(|e| e.at(path.display()))
    }

    /// Reads N-Triples, plain or compressed with gzip or zstd, in any order.
    ///
    /// # Errors
    /// If the text is malformed or lists no sensor, or a sensor lacks a possible number of
    /// clusters or threshold.
    pub fn read(reader: impl Read + Send) -> Result<Self> {
        let mut reader = unpack(reader, None)?;
        let mut buffer = LineBuffer::new(MAX_LINE_BYTES);
        let (mut lines, mut statements) = (Lines::default(), Statements::default());
        while !buffer.has_ended() {
            let outcome = buffer.read_from(&mut reader);
            if lines.count() == 0 {
                refuse_binary(buffer.unused())?;
                if Dialect::recognise(buffer.lines(), true).is_some() {
                    return Err(data_as_metadata());
                }
            }
            let (mut text, end) = (buffer.lines(), buffer.has_ended());
            while triple::take(&mut lines, &mut text, end, |it, line| statements.add(it, line))? {}
            buffer.consume(buffer.lines().len() - text.len());
            outcome.map_err(|error| error.on_line(lines.count() + 1))?;
        }

        let mut contents = Contents::default();
        for (at, ((machine, number), settings)) in statements.sensors()?.into_iter().enumerate() {
            contents.dimensions.push(Dimension::new(machine, number));
            contents.settings.push(settings);
            contents.machines.entry(machine).or_insert(at..at).end += 1;
        }
        Ok(Self(Arc::new(contents)))
    }

    /// The settings of `sensor`, if it is modelled.
    pub fn get(&self, sensor: &Sensor) -> Option<Settings> {
        let range = self.0.machines.get(&number::whole(sensor.machine().as_bytes())?)?;
        let number = usize::try_from(number::whole(sensor.name().as_bytes())?).ok()?;
        let at = self.0.dimensions[range.clone()].binary_search_by_key(&number, |d| d.number);
        Some(self.0.settings[range.start + at.ok()?])
    }

    /// The modelled sensors, by ascending machine and dimension.
    pub fn sensors(&self) -> impl Iterator<Item = (&Sensor, Settings)> {
        let sensors = self.0.dimensions.iter().map(|dimension| &dimension.sensor);
        sensors.zip(self.0.settings.iter().copied())
    }

    pub(super) fn highest_dimension(&self) -> usize {
        self.0.dimensions.iter().map(|dimension| dimension.number).max().unwrap_or(0)
    }

    /// The modelled dimensions of a machine that has some, ascending.
    #[inline]
    pub(super) fn dimensions(&self, machine: u64) -> Option<&[Dimension]> {
        Some(&self.0.dimensions[self.0.machines.get(&machine)?.clone()])
    }
}
