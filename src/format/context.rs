//! What a decoder is told about its input.

use super::{Reopen, Table, debs::Metadata};

/// What is known of an input besides its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) metadata: Option<Metadata>,
    pub(crate) table: Table,
    /// The input's name, as messages give it.
    pub(crate) name: String,
    /// The machine of rows that name none, if the input is one of several.
    pub(crate) machine: Option<String>,
    /// Set for a regular file, which can be read ahead to settle an ambiguity.
    pub(crate) reopen: Option<Reopen>,
    /// Whether the input is a pipe or the like, whose end may be far off.
    pub(crate) live: bool,
}
