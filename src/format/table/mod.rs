//! Turns rows of typed cells into readings, whichever format they came from.
//!
//! A format presents each of its rows as a [`Row`] of [`Cell`]s, and passes it to a [`RowReader`].
//! The reader infers from the columns' names and the first row which columns hold the time, the
//! machine, the sensor and the values. It makes each guess when a row first needs it, so a live
//! feed waits for no sample, and the result does not depend on how the rows are batched.

pub(super) mod cell;
pub(super) mod column;
pub(super) mod error;
pub(super) mod options;
pub(super) mod reader;
pub(super) mod result;
pub(super) mod roles;
pub(super) mod schema;
pub(super) mod sensors;
pub(super) mod times;
pub(super) mod vocabulary;

mod candidates;
mod inference;
mod summary;
#[cfg(test)]
mod tests;
mod warnings;

pub(super) use self::{
    cell::{Cell, Place, Row},
    reader::RowReader,
    summary::Origin,
};
