//! The settings that files and brokers share.

use std::io::Write;

use super::notice::Listener;
use crate::format::Context;

/// How a source decodes its input, and what it does with bad rows.
#[derive(Default)]
pub(crate) struct ReadSettings {
    pub(crate) context: Context,
    pub(crate) strict: bool,
    pub(crate) listener: Option<Listener>,
    pub(crate) rejects: Option<Box<dyn Write + Send>>,
}

/// The public setters of a builder that has its [`ReadSettings`] in the field `settings`.
macro_rules! read_setters {
    () => {
        /// Says how to read delimited text and JSON. By default, all is guessed.
        pub fn table(mut self, table: crate::format::Table) -> Self {
            self.settings.context.table = table;
            self
        }

        /// Reads only these sensors. The default is all, and of DEBS data every numeric dimension.
        pub fn metadata(mut self, metadata: crate::format::debs::Metadata) -> Self {
            self.settings.context.metadata = Some(metadata);
            self
        }

        /// Makes the first malformed row an error. The readings before it are still delivered.
        /// A broker's message that holds it is not acknowledged, so it comes again.
        pub fn strict(mut self, strict: bool) -> Self {
            self.settings.strict = strict;
            self
        }

        /// Writes each malformed row to `writer`, on a line: the input, the line's number, the
        /// cause and the row as it was read, with tabs between them. A failed write ends the run.
        pub fn rejects(mut self, writer: impl std::io::Write + Send + 'static) -> Self {
            self.settings.rejects = Some(Box::new(writer));
            self
        }

        /// Calls `listener` with how each input is read, each warning and each skipped row.
        /// A broker also calls it, from another thread, when its connection comes or goes.
        pub fn on_notice(mut self, listener: impl FnMut(&Notice<'_>) + Send + 'static) -> Self {
            self.settings.listener = Some(Box::new(listener));
            self
        }
    };
}
pub(super) use read_setters;
