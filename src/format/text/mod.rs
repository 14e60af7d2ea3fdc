//! Delimited text and JSON Lines, as rows for [`table`](super::table).
//!
//! `header` finds the syntax and the first row, and `records` cuts the text into rows by it. If a
//! row could be read in two ways, `lookahead` searches for one that settles it. A JSON object that
//! holds many rows is a `document`. A `fork` decodes a part of a file on another thread.

pub(super) mod delimited;
pub(super) mod json;
pub(super) mod record;
pub(super) mod records;

mod decoder;
mod document;
mod fork;
mod header;
mod lookahead;
mod profile;
#[cfg(test)]
pub(super) mod tests;
mod token;
mod tree;

pub(super) use decoder::TextDecoder;
