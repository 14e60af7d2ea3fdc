//! Files, pipes and standard input as a source.

mod builder;
mod cursor;
mod fingerprint;
mod input;
mod last_line;
mod machines;
mod offsets;
mod parallel;
mod reader_thread;
mod record;
mod source;
mod stored;
mod stream;
mod text_reader;

pub(super) use self::stored::{FileV2, StoredFiles};
pub use self::{builder::FilesBuilder, source::Files};
