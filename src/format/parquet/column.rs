//! Reads one column of a row group, a stretch of rows at a time.

use std::iter;

use parquet::{
    basic::Type,
    column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    data_type::DataType,
    errors::{ParquetError, Result},
};

use super::{
    dictionary::Dictionary,
    kind::{Kind, Slot},
    pages::{Chunk, Pages},
};
use crate::{event::Timestamp, format::table::Cell};

/// The cells of a stretch. The usual types are kept as they are decoded.
enum Stretch {
    /// NaN stands for an empty cell, and so does a negative code.
    Floats(Vec<f64>),
    Codes(Vec<i32>, Dictionary),
    Integers(Vec<i64>),
    Times(Vec<i64>),
    LocalTimes(Vec<i64>),
    Slots(Vec<Slot>),
}

pub(super) struct Column {
    chunk: Chunk,
    kind: Kind,
    reader: ColumnReader,
    /// Set while the `reader` gives codes in the place of texts.
    dictionary: Option<Dictionary>,
    decoded: usize,
    stretch: Stretch,
}

impl Column {
    pub(super) fn open(chunk: Chunk, kind: Kind) -> Result<Self> {
        let is_text =
            chunk.metadata().column_type() == Type::BYTE_ARRAY && matches!(kind, Kind::Plain);
        let dictionary = is_text.then(Dictionary::default);
        let reader = reader(&chunk, dictionary.clone())?;
        Ok(Self {
            chunk,
            kind,
            reader,
            dictionary,
            decoded: 0,
            stretch: Stretch::Slots(Vec::new()),
        })
    }

    #[inline(always)]
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        match &self.stretch {
            Stretch::Floats(values) if values[row].is_nan() => Cell::Empty,
            Stretch::Floats(values) => Cell::Float(values[row]),
            Stretch::Codes(codes, texts) => texts.text(codes[row]).map_or(Cell::Empty, Cell::Text),
            Stretch::Integers(values) => Cell::Integer(values[row]),
            Stretch::Times(nanos) => Cell::Time(Timestamp::from_nanos(nanos[row])),
            Stretch::LocalTimes(nanos) => Cell::LocalTime(Timestamp::from_nanos(nanos[row])),
            Stretch::Slots(slots) => slots[row].cell(),
        }
    }

    #[inline(always)]
    pub(super) fn number(&self, row: usize) -> Option<f64> {
        if let Stretch::Floats(values) = &self.stretch {
            return Some(values[row]);
        }
        match self.cell(row) {
            Cell::Empty => Some(f64::NAN),
            Cell::Float(value) => Some(value),
            Cell::Integer(value) => Some(value as f64),
            Cell::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn code(&self, row: usize) -> Option<u64> {
        match &self.stretch {
            Stretch::Codes(codes, _) => Some(codes[row] as u64),
            Stretch::Integers(values) => Some(values[row] as u64),
            Stretch::Floats(values) => Some(values[row].to_bits()),
            _ => None,
        }
    }

    /// Decodes the next `rows`.
    pub(super) fn read(&mut self, rows: usize) -> Result<()> {
        self.stretch = Stretch::Slots(Vec::new());
        let mut stretch = self.decode(rows);
        // The plain reader either gets further, or says what the damage is.
        if stretch.is_err() && self.dictionary.take().is_some() {
            self.reader = reader(&self.chunk, None)?;
            for start in (0..self.decoded).step_by(rows.max(1024)) {
                self.decode(rows.max(1024).min(self.decoded - start))?;
            }
            stretch = self.decode(rows);
        }
        (self.stretch, self.decoded) = (stretch?, self.decoded + rows);
        Ok(())
    }

    fn decode(&mut self, rows: usize) -> Result<Stretch> {
        use ColumnReader::*;
        let (kind, shape) =
            (self.kind, (rows, self.chunk.metadata().column_descr().max_def_level()));
        let (typed, nan) = (Slot::Typed, || f64::NAN);
        Ok(match &mut self.reader {
            Int32ColumnReader(it) if let Some(texts) = &self.dictionary => {
                Stretch::Codes(Values::read(it, shape)?.spread(|code| code, || -1), texts.clone())
            }
            DoubleColumnReader(it) => {
                Stretch::Floats(Values::read(it, shape)?.spread(|it| it, nan))
            }
            FloatColumnReader(it) => {
                Stretch::Floats(Values::read(it, shape)?.spread(f64::from, nan))
            }
            Int32ColumnReader(it) => match Values::read(it, shape)? {
                Values { values, gaps: None } if matches!(kind, Kind::Plain) => {
                    Stretch::Integers(values.into_iter().map(i64::from).collect())
                }
                values => values.slots(|value| kind.integer(value.into(), (value as u32).into())),
            },
            Int64ColumnReader(it) => match (Values::read(it, shape)?, kind) {
                (Values { values, gaps: None }, Kind::Plain) => Stretch::Integers(values),
                (Values { values, gaps: None }, Kind::Time { nanos, is_utc })
                    if values.iter().all(|count| count.checked_mul(nanos).is_some()) =>
                {
                    let times = values.into_iter().map(|count| count * nanos).collect();
                    if is_utc { Stretch::Times(times) } else { Stretch::LocalTimes(times) }
                }
                (values, _) => values.slots(|value| kind.integer(value, value as u64)),
            },
            BoolColumnReader(it) => {
                Values::read(it, shape)?.slots(|value| typed(Cell::Bool(value)))
            }
            // Spark and Impala write their times so.
            Int96ColumnReader(it) => Values::read(it, shape)?
                .slots(|time| typed(Cell::Time(Timestamp::from_nanos(time.to_nanos())))),
            ByteArrayColumnReader(it) => Values::read(it, shape)?.slots(|bytes| kind.bytes(bytes)),
            FixedLenByteArrayColumnReader(it) => {
                Values::read(it, shape)?.slots(|bytes| kind.bytes(bytes.into()))
            }
        })
    }
}

fn reader(chunk: &Chunk, dictionary: Option<Dictionary>) -> Result<ColumnReader> {
    let column = match dictionary {
        Some(_) => Dictionary::disguise(chunk.metadata().column_descr())?,
        None => chunk.metadata().column_descr_ptr(),
    };
    Ok(get_column_reader(column, Box::new(Pages::new(chunk, dictionary)?)))
}

/// The values of some rows, and which rows have none, if any.
struct Values<T> {
    values: Vec<T>,
    gaps: Option<Vec<bool>>,
}

impl<T> Values<T> {
    /// Reads so many `rows`, of which those with a value have the level `present`.
    fn read<D: DataType<T = T>>(
        reader: &mut ColumnReaderImpl<D>,
        (rows, present): (usize, i16),
    ) -> Result<Self> {
        let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::new());
        let (found, ..) = reader.read_records(rows, Some(&mut levels), None, &mut values)?;
        let gaps: Option<Vec<_>> =
            (values.len() != rows).then(|| levels.iter().map(|&level| level != present).collect());
        if found != rows || gaps.as_ref().is_some_and(|gaps| gaps.len() != rows) {
            return Err(ParquetError::General("a column has too few rows".to_owned()));
        }
        Ok(Self { values, gaps })
    }

    /// One item for each row.
    fn spread<U>(self, convert: impl Fn(T) -> U, gap: impl Fn() -> U) -> Vec<U> {
        let values = self.values.into_iter().map(convert);
        let Some(gaps) = self.gaps else { return values.collect() };
        let mut values = values.chain(iter::repeat_with(&gap));
        gaps.into_iter()
            .filter_map(|is_gap| if is_gap { Some(gap()) } else { values.next() })
            .collect()
    }

    fn slots(self, convert: impl Fn(T) -> Slot) -> Stretch {
        Stretch::Slots(self.spread(convert, || Slot::Typed(Cell::Empty)))
    }
}
