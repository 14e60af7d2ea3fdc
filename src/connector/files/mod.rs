//! Files, pipes and standard input as a source.

mod builder;
mod input;
mod machines;
mod offsets;
mod parallel;
mod reader_thread;
mod source;
mod stream;
mod text_reader;

pub use self::{builder::FilesBuilder, source::Files};
