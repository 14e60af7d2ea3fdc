//! Bytes to readings, and results to bytes.

pub mod debs;

mod context;
mod decoder;
mod encoding;
mod lines;
#[cfg(feature = "_broker")]
mod message;
mod number;
mod numeral;
mod output;
mod printable;
mod sniff;
mod table;
mod text;
mod time;
mod unpack;

pub use numeral::DecimalMark;
pub use output::{Cell, Encoder, OutputFormat, Row};
pub use table::options::{Layout, Table};
pub use time::{DateOrder, EpochUnit};

pub(crate) use context::Context;
pub(crate) use decoder::{Attempt, Decoded, Decoder, FastPath, Note, Reject};
pub(crate) use encoding::{Encoding, Utf8};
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
