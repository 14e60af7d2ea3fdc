//! A table that is in memory, such as a data frame.

use std::{cell::RefCell, sync::Arc};

use foldhash::HashMap;

use super::{
    InMemory,
    table::{
        Cell, Origin, Place, Row,
        fast::TypedRow,
        schema::{Naming, Schema},
    },
    typed::{Cursor, TypedDecoder},
};
use crate::{error::Result, event::Timestamp};

/// One cell of a [`Frame`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Value<'a> {
    Empty,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Time(Timestamp),
    /// What a clock showed in some zone, as if that were UTC.
    LocalTime(Timestamp),
    Text(&'a str),
}

/// Typed columns of equal length.
pub trait Frame: Send + Sync + 'static {
    /// The columns' names. If all are empty, it is read like a file with no header.
    fn names(&self) -> Vec<&str>;

    /// How many rows it has.
    fn rows(&self) -> usize;

    /// The cell in a row and a column, each counted from 0.
    fn value(&self, row: usize, column: usize) -> Value<'_>;
}

impl InMemory {
    pub(crate) fn of(frame: impl Frame) -> Self {
        let frame = Arc::new(frame);
        Self(Arc::new(move |context| {
            let (names, mut schema) = (frame.names(), Schema::default());
            if names.iter().all(|name| name.is_empty()) {
                schema.naming = Naming::Positions;
            }
            schema.columns_of_header(names.iter().map(|name| name.trim().as_bytes()));
            let origin =
                Origin { format: "a frame".into(), trust_points: true, ..Origin::default() };
            let rows =
                Rows { frame: Arc::clone(&frame), schema, number: 0, codes: RefCell::default() };
            Ok(Box::new(TypedDecoder::new(rows, origin, None, context)?))
        }))
    }
}

struct Rows<F> {
    frame: Arc<F>,
    schema: Schema,
    number: usize,
    /// A number for each text that has been a name.
    codes: RefCell<HashMap<Box<[u8]>, u64>>,
}

impl<F: Frame> Cursor for Rows<F> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let has_more = self.number < self.frame.rows();
        self.number += usize::from(has_more);
        Ok(has_more)
    }

    fn rewind(&mut self, number: u64) -> Result<()> {
        self.number = number as usize;
        Ok(())
    }

    fn count(&self) -> u64 {
        self.frame.rows() as u64
    }
}

impl<F: Frame> Row for Rows<F> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn place(&self) -> Place {
        Place("row", self.number as u64)
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        (0..self.schema.names().len()).map(|column| (column, self.get(column)))
    }

    #[inline]
    fn get(&self, column: usize) -> Cell<'_> {
        match self.frame.value(self.number - 1, column) {
            Value::Empty => Cell::Empty,
            Value::Bool(value) => Cell::Bool(value),
            Value::Integer(value) => Cell::Integer(value),
            Value::Float(value) => Cell::Float(value),
            Value::Time(time) => Cell::Time(time),
            Value::LocalTime(time) => Cell::LocalTime(time),
            Value::Text(text) => Cell::Text(text.as_bytes().trim_ascii()),
        }
    }
}

impl<F: Frame> TypedRow for Rows<F> {
    #[inline]
    fn number(&self, column: usize) -> Option<f64> {
        match self.get(column) {
            Cell::Empty => Some(f64::NAN),
            Cell::Bool(value) => Some(value.into()),
            Cell::Integer(value) => Some(value as f64),
            Cell::Float(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    fn code(&self, column: usize) -> Option<u64> {
        match self.get(column) {
            Cell::Integer(value) => Some(value as u64),
            Cell::Text(text) => {
                let mut codes = self.codes.borrow_mut();
                let (known, new) = (codes.get(text).copied(), codes.len() as u64);
                Some(known.unwrap_or_else(|| *codes.entry(text.into()).or_insert(new)))
            }
            _ => None,
        }
    }

    fn generation(&self) -> usize {
        0
    }
}
