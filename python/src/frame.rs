//! An Arrow table from Python, as the library reads it.

use arrow_array::{
    Array, BooleanArray, Float64Array, Int64Array, LargeStringArray, RecordBatch,
    TimestampNanosecondArray, cast::AsArray,
};
use arrow_pyarrow::FromPyArrow;
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use pyo3::{exceptions::PyTypeError, prelude::*};
use streamlearner::{
    Timestamp,
    job::embed::{Frame, Value},
};

pub struct ArrowFrame {
    schema: SchemaRef,
    rows: usize,
    columns: Vec<Column>,
}

/// `streamlearner/_frames.py` casts every column to one of these.
enum Column {
    Bool(BooleanArray),
    Integer(Int64Array),
    Float(Float64Array),
    Time(TimestampNanosecondArray),
    LocalTime(TimestampNanosecondArray),
    Text(LargeStringArray),
}

impl ArrowFrame {
    pub fn new(batch: &Bound<'_, PyAny>) -> PyResult<Self> {
        let batch = RecordBatch::from_pyarrow_bound(batch)?;
        let columns = batch.columns().iter().map(|array| {
            Ok(match array.data_type() {
                DataType::Boolean => Column::Bool(array.as_boolean().clone()),
                DataType::Int64 => Column::Integer(array.as_primitive().clone()),
                DataType::Float64 => Column::Float(array.as_primitive().clone()),
                DataType::Timestamp(TimeUnit::Nanosecond, Some(_)) => {
                    Column::Time(array.as_primitive().clone())
                }
                DataType::Timestamp(TimeUnit::Nanosecond, None) => {
                    Column::LocalTime(array.as_primitive().clone())
                }
                DataType::LargeUtf8 => Column::Text(array.as_string().clone()),
                other => return Err(PyTypeError::new_err(format!("a column is of type {other}"))),
            })
        });
        Ok(Self {
            columns: columns.collect::<PyResult<_>>()?,
            rows: batch.num_rows(),
            schema: batch.schema(),
        })
    }
}

impl Frame for ArrowFrame {
    fn names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    fn value(&self, row: usize, column: usize) -> Value<'_> {
        match &self.columns[column] {
            Column::Bool(it) if it.is_valid(row) => Value::Bool(it.value(row)),
            Column::Integer(it) if it.is_valid(row) => Value::Integer(it.value(row)),
            Column::Float(it) if it.is_valid(row) => Value::Float(it.value(row)),
            Column::Time(it) if it.is_valid(row) => {
                Value::Time(Timestamp::from_nanos(it.value(row)))
            }
            Column::LocalTime(it) if it.is_valid(row) => {
                Value::LocalTime(Timestamp::from_nanos(it.value(row)))
            }
            Column::Text(it) if it.is_valid(row) => Value::Text(it.value(row)),
            _ => Value::Empty,
        }
    }
}
