//! Bytes to readings, and results to bytes.

pub mod debs;

mod decoder;
mod lines;
mod number;
mod sniff;
mod unpack;

pub(crate) use decoder::{Decoded, Decoder, Note, Reject};
pub(crate) use lines::{LineBuffer, MAX_LINE_BYTES};
pub(crate) use sniff::{Context, HEAD_BYTES, refuse_binary, sniff};
pub(crate) use unpack::unpack;
