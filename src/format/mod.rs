//! Bytes to readings, and results to bytes.

pub mod debs;

mod decoder;
mod lines;
mod number;
#[cfg(feature = "cli")]
mod output;
#[cfg(feature = "cli")]
mod printable;
mod shortcut;
mod sniff;
mod unpack;

pub(crate) use decoder::{Decoded, Decoder, Note, Reject};
pub(crate) use lines::{LineBuffer, MAX_LINE_BYTES};
pub(crate) use shortcut::{Attempt, Shortcut};
pub(crate) use sniff::{Context, HEAD_BYTES, refuse_binary, sniff};
pub(crate) use unpack::{is_packed, unpack};
#[cfg(feature = "cli")]
pub(crate) use {
    output::{Encoder, FINDING_COLUMNS, OutputFormat, Row},
    printable::printable,
};
