//! Results to bytes, one row at a time.

mod cell;
mod challenge;
mod encoder;
mod finding;
mod influx;
#[cfg(feature = "parquet")]
pub(crate) mod kind;
mod machine;
#[cfg(feature = "parquet")]
mod parquet;
mod reading;
mod row;
mod time;

pub use self::{
    cell::Cell,
    encoder::{Encoder, OutputFormat},
    row::Row,
};
pub(crate) use self::{cell::csv_text, reading::READING_COLUMNS};
