//! Turns rows of typed cells into readings, whichever format they came from.
//!
//! A format presents each of its rows as a [`Row`] of [`Cell`]s, and passes it to a [`RowReader`].
//! The reader infers from the columns' names and the first row which columns hold the time, the
//! machine, the sensor and the values. Where one row cannot tell, the reader asks the format to
//! show it later ones first: to settle an ambiguous cell, or for a `survey` that checks the guesses.

pub(super) mod cell;
pub(super) mod column;
pub(super) mod error;
pub(super) mod findings;
pub(super) mod options;
pub(super) mod reader;
pub(super) mod result;
pub(super) mod roles;
pub(super) mod schema;
pub(super) mod sensors;
pub(super) mod states;
pub(super) mod times;
pub(super) mod vocabulary;

pub(super) mod candidates;
#[cfg(feature = "parquet")]
pub(super) mod fast;
mod ignored;
mod inference;
mod quantity;
mod summary;
mod survey;
mod tally;
#[cfg(test)]
mod tests;
mod warnings;

pub(super) use self::{
    cell::{Cell, Place, Row},
    reader::RowReader,
    summary::Origin,
    tally::Tally,
};
