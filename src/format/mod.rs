//! Bytes to readings, and results to bytes.

pub mod debs;

mod binary;
mod context;
mod converted;
#[cfg(any(feature = "parquet", feature = "excel"))]
mod damage;
mod decoder;
mod encoding;
#[cfg(feature = "_embed")]
pub(crate) mod frame;
mod in_memory;
mod influx;
mod lines;
#[cfg(feature = "_broker")]
mod message;
mod number;
mod numeral;
pub(crate) mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod printable;
mod sniff;
mod table;
mod text;
mod time;
#[cfg(feature = "parquet")]
mod typed;
mod unpack;
#[cfg(feature = "excel")]
mod workbook;

pub use numeral::DecimalMark;
pub use output::{Cell, Encoder, OutputFormat, Row};
pub use table::options::{Layout, Table};
pub use time::{DateOrder, EpochUnit};

pub(crate) use binary::{convert, open_converted};
pub(crate) use context::Context;
pub(crate) use converted::Converted;
pub(crate) use decoder::{Attempt, Decoded, Decoder, FastPath, Note, Passage, Reject};
pub(crate) use encoding::{Encoding, Utf8, Verbatim};
pub(crate) use in_memory::InMemory;
pub(crate) use influx::OWN_MEASUREMENT;
use lines::whole_lines;
pub(crate) use lines::{LineBuffer, MAX_LINE_BYTES};
#[cfg(feature = "_broker")]
pub(crate) use message::{Envelope, MessageDecoder, TopicNames};
pub(crate) use printable::printable;
pub(crate) use sniff::{HEAD_BYTES, sniff};
pub(crate) use unpack::{Reopen, is_packed, refuse_binary, unpack};
pub(crate) use {
    output::READING_COLUMNS,
    table::{candidates::NoSuchColumn, options::Delimiter, result::OF_RULES},
};

/// Settings for a property test that tries the same `cases` on every run, unless
/// `PROPTEST_CASES` asks for a longer search at random.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_some() {
        return config;
    }
    Config { cases, rng_seed: RngSeed::Fixed(1), ..config }
}

/// One of the `seeds`, with a few stretches replaced by pieces of the others or by stray bytes.
#[cfg(test)]
fn damaged(seeds: Vec<Vec<u8>>) -> impl proptest::strategy::Strategy<Value = Vec<u8>> {
    use proptest::prelude::*;
    let all = seeds.concat();
    let piece = (0..all.len() - 24, 0..24_usize)
        .prop_map(move |(at, length)| all[at..at + length].to_vec());
    let stray =
        prop::collection::vec(prop::sample::select(&b"\"\n\r,;\t{}[]:=\\09-.e \0\xff"[..]), 0..3);
    let edit = (any::<prop::sample::Index>(), 0..6_usize, prop_oneof![piece, stray]);
    (prop::sample::select(seeds), prop::collection::vec(edit, 0..6)).prop_map(
        |(mut text, edits)| {
            for (at, length, piece) in edits {
                let at = at.index(text.len() + 1);
                text.splice(at..text.len().min(at + length), piece);
            }
            text
        },
    )
}
