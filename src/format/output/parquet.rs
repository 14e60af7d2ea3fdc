//! Rows as a Parquet file, a row group at a time.

use std::{fmt, sync::Arc};

use parquet::{
    basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical},
    data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type},
    errors::Result,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::types::Type,
};

use super::{Cell, Row, kind::ColumnKind as Kind};
use crate::{error::Error, format::printable::quoted};

/// Bounds the memory: a row group is written once it has this many rows.
const GROUP_ROWS: usize = 1 << 16;

/// One column of the row group that is being gathered.
#[derive(Default)]
struct Column {
    name: String,
    /// Set by its first value.
    kind: Option<Kind>,
    /// How many values of another kind were left empty.
    misfits: u64,
    /// 1 for each row that has a value, and else 0. Only the vector of its kind holds the values.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    numbers: Vec<f64>,
}

impl Column {
    fn push(&mut self, cell: Cell<'_>) {
        let mut is = |kind| *self.kind.get_or_insert(kind) == kind;
        match cell {
            Cell::Text(text) if is(Kind::Text) => {
                // Most rows repeat a name, and then share its bytes.
                let same = self.texts.last().filter(|last| last.data() == text.as_bytes());
                self.texts.push(same.cloned().unwrap_or_else(|| text.into()));
            }
            Cell::Id(id) if is(Kind::Text) => self.texts.push(id.digits().to_vec().into()),
            Cell::Count(count) if is(Kind::Count) => {
                self.integers.push(count.try_into().unwrap_or(i64::MAX))
            }
            Cell::Time(time) if is(Kind::Time) => self.integers.push(time.as_nanos()),
            Cell::Number(number) if !number.is_finite() => return self.levels.push(0),
            Cell::Number(number) if is(Kind::Number) => self.numbers.push(number),
            Cell::Empty => return self.levels.push(0),
            _ => {
                self.misfits += 1;
                return self.levels.push(0);
            }
        }
        self.levels.push(1);
    }

    fn declare(&mut self) -> Result<Arc<Type>> {
        let (physical, logical) = match self.kind.get_or_insert(Kind::of_name(&self.name)) {
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Kind::Count => (Physical::INT64, None),
            Kind::Number => (Physical::DOUBLE, None),
            Kind::Time => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::NANOS))),
        };
        let column = Type::primitive_type_builder(&self.name, physical);
        column
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
            .map(Arc::new)
    }
}

pub(super) struct ParquetFile {
    columns: Vec<Column>,
    rows: usize,
    /// Made with the first row group, which shows the columns' kinds.
    writer: Option<SerializedFileWriter<Vec<u8>>>,
}

impl ParquetFile {
    pub(super) fn new(names: &[String]) -> Self {
        let column = |name: &String| Column { name: name.clone(), ..Column::default() };
        Self { columns: names.iter().map(column).collect(), rows: 0, writer: None }
    }

    /// Takes a row, and appends a row group to `out` if that fills one.
    pub(super) fn push(&mut self, row: &impl Row, out: &mut Vec<u8>) {
        let mut columns = self.columns.iter_mut();
        row.cells(|cell| {
            if let Some(column) = columns.next() {
                column.push(cell);
            }
        });
        columns.for_each(|column| column.push(Cell::Empty));
        self.rows += 1;
        if self.rows == GROUP_ROWS {
            self.write(false, out).expect(IN_MEMORY);
        }
    }

    /// Appends the last rows and the footer.
    pub(super) fn finish(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.write(true, out).expect(IN_MEMORY);
        match self.columns.iter().find(|column| column.misfits > 0) {
            Some(Column { name, misfits, .. }) => Err(Error::other(format!(
                "a Parquet column has one type, so {misfits} values of another type in {} are left empty",
                quoted(name)
            ))),
            None => Ok(()),
        }
    }

    fn write(&mut self, is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let fields = self.columns.iter_mut().map(Column::declare).collect::<Result<_>>()?;
                let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
                let settings =
                    WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                self.writer.insert(SerializedFileWriter::new(
                    Vec::new(),
                    schema.into(),
                    settings.into(),
                )?)
            }
        };
        if std::mem::take(&mut self.rows) > 0 {
            let mut group = writer.next_row_group()?;
            for Column { kind, levels, texts, integers, numbers, .. } in &mut self.columns {
                let Some(mut chunk) = group.next_column()? else { break };
                match kind {
                    Some(Kind::Text) => {
                        chunk.typed::<ByteArrayType>().write_batch(texts, Some(levels), None)
                    }
                    Some(Kind::Number) => {
                        chunk.typed::<DoubleType>().write_batch(numbers, Some(levels), None)
                    }
                    _ => chunk.typed::<Int64Type>().write_batch(integers, Some(levels), None),
                }?;
                chunk.close()?;
                (*levels, *texts, *integers, *numbers) = Default::default();
            }
            group.close()?;
        }
        if is_last {
            writer.finish()?;
        }
        out.append(writer.inner_mut());
        Ok(())
    }
}

const IN_MEMORY: &str = "columns of equal length and of their declared types are written to memory";

impl fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParquetFile").field("rows", &self.rows).finish_non_exhaustive()
    }
}
