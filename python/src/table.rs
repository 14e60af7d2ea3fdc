//! The library's rows, gathered into an Arrow table for Python.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, RecordBatch,
    builder::{Float64Builder, Int64Builder, LargeStringBuilder, TimestampNanosecondBuilder},
};
use arrow_pyarrow::PyArrowType;
use streamlearner::{
    Error, Result, Sink,
    format::{Cell, Row},
    job::embed::{ColumnKind, digits_of},
};

pub type Batch = PyArrowType<RecordBatch>;

pub struct Table(Vec<(&'static str, Column)>);

enum Column {
    Text(LargeStringBuilder),
    Count(Int64Builder),
    Number(Float64Builder),
    Time(TimestampNanosecondBuilder),
}

impl Column {
    fn new(kind: ColumnKind) -> Self {
        match kind {
            ColumnKind::Text => Self::Text(LargeStringBuilder::new()),
            ColumnKind::Count => Self::Count(Int64Builder::new()),
            ColumnKind::Number => Self::Number(Float64Builder::new()),
            ColumnKind::Time => Self::Time(TimestampNanosecondBuilder::new().with_timezone("UTC")),
        }
    }

    /// Says whether the `cell` is of its kind.
    #[inline]
    fn push(&mut self, cell: Cell<'_>) -> bool {
        match (self, cell) {
            (Self::Text(it), Cell::Text(text)) => it.append_value(text),
            (Self::Text(it), Cell::Id(id)) => it.append_option(str::from_utf8(&digits_of(id)).ok()),
            (Self::Count(it), Cell::Count(count)) => it.append_option(count.try_into().ok()),
            (Self::Number(it), Cell::Number(number)) => {
                it.append_option(number.is_finite().then_some(number))
            }
            (Self::Time(it), Cell::Time(time)) => it.append_value(time.as_nanos()),
            (Self::Text(it), Cell::Empty) => it.append_null(),
            (Self::Count(it), Cell::Empty) => it.append_null(),
            (Self::Number(it), Cell::Empty) => it.append_null(),
            (Self::Time(it), Cell::Empty) => it.append_null(),
            _ => return false,
        }
        true
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Text(mut it) => Arc::new(it.finish()),
            Self::Count(mut it) => Arc::new(it.finish()),
            Self::Number(mut it) => Arc::new(it.finish()),
            Self::Time(mut it) => Arc::new(it.finish()),
        }
    }
}

impl Table {
    /// For some of the columns of `detect`, whose names say their kinds.
    pub fn new(columns: &[&'static str]) -> Self {
        Self(columns.iter().map(|&name| (name, Column::new(ColumnKind::of_name(name)))).collect())
    }

    /// Of a few `rows`, whose cells say the kinds. A column with no value is one of numbers.
    pub fn of((columns, rows): (Vec<&'static str>, Vec<impl Row>)) -> Result<Batch> {
        let mut kinds = vec![ColumnKind::Number; columns.len()];
        for row in &rows {
            let mut kinds = kinds.iter_mut();
            row.cells(|cell| {
                _ = kinds.next().zip(ColumnKind::of_cell(cell)).map(|(it, own)| *it = own)
            });
        }
        let mut table = Self(columns.into_iter().zip(kinds.into_iter().map(Column::new)).collect());
        rows.into_iter().try_for_each(|row| table.write(row))?;
        table.finish()
    }

    pub fn finish(self) -> Result<Batch> {
        let columns = self.0.into_iter().map(|(name, column)| (name, column.finish(), true));
        RecordBatch::try_from_iter_with_nullable(columns).map(PyArrowType).map_err(Error::other)
    }
}

impl<R: Row> Sink<R> for Table {
    fn write(&mut self, row: R) -> Result<()> {
        let (mut columns, mut fits) = (self.0.iter_mut(), true);
        row.cells(|cell| fits &= columns.next().is_none_or(|(_, column)| column.push(cell)));
        columns.for_each(|(_, column)| _ = column.push(Cell::Empty));
        if fits { Ok(()) } else { Err(Error::other("a cell is not of its column's type")) }
    }
}
