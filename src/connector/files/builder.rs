use std::{
    fmt,
    io::{Read, Write},
    path::PathBuf,
};

use super::{Files, Options, bookmarks::Bookmarks, input::Input, machines};
use crate::{
    connector::{
        Notice, Progress,
        ledger::{Ledger, Listener},
    },
    error::{Error, Result},
    format::{Context, MAX_LINE_BYTES, Table, debs::Metadata},
};

/// The inputs and settings of [`Files`].
#[must_use]
pub struct FilesBuilder {
    inputs: Vec<Input>,
    options: Options,
    strict: bool,
    listener: Option<Listener>,
    rejects: Option<Box<dyn Write + Send>>,
}

impl Default for FilesBuilder {
    fn default() -> Self {
        let options =
            Options { threads: 1, max_line_bytes: MAX_LINE_BYTES, context: Context::default() };
        Self { inputs: Vec::new(), options, strict: false, listener: None, rejects: None }
    }
}

impl FilesBuilder {
    /// Adds a file or a named pipe; `-` is standard input.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(Input::path(path.into()));
        self
    }

    /// Adds several, as [`path`](Self::path) does.
    pub fn paths(self, paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        paths.into_iter().fold(self, Self::path)
    }

    /// Adds any reader, which messages call `name`.
    ///
    /// It may block, so it is read on a thread of its own. If the source is dropped first, that
    /// thread ends when the reader next returns.
    pub fn reader(mut self, name: &str, reader: impl Read + Send + 'static) -> Self {
        self.inputs.push(Input::reader(name, reader));
        self
    }

    /// Says how to read delimited text and JSON Lines. By default, all is guessed.
    pub fn table(mut self, table: Table) -> Self {
        self.options.context.table = table;
        self
    }

    /// Reads only these sensors. By default it reads all, and of DEBS data every numeric dimension.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.options.context.metadata = Some(metadata);
        self
    }

    /// How many threads may decompress or decode a file. With 1, the default, the caller does.
    /// The readings are the same for any number.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = threads;
        self
    }

    /// Makes the first malformed row an error. The readings before it are still delivered.
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Writes each malformed row to `writer`, on a line: the input, the line's number, the cause
    /// and the row as it was read, with tabs between them. A failed write ends the run.
    pub fn rejects(mut self, writer: impl Write + Send + 'static) -> Self {
        self.rejects = Some(Box::new(writer));
        self
    }

    /// The longest line to accept, which bounds memory. The default is 4 MiB.
    pub fn max_line_bytes(mut self, bytes: usize) -> Self {
        self.options.max_line_bytes = bytes;
        self
    }

    /// Calls `listener` with how each input is read, each warning and each skipped row.
    pub fn on_notice(mut self, listener: impl FnMut(&Notice<'_>) + Send + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Checks the settings and the inputs. Nothing is read yet.
    ///
    /// # Errors
    /// If there is no input, a path is missing, unreadable or a folder, or a number is 0.
    pub fn open(self) -> Result<Files> {
        let Self { mut inputs, options, strict, listener, rejects } = self;
        for (name, number) in [
            ("the number of inputs", inputs.len()),
            ("threads", options.threads),
            ("max-line-bytes", options.max_line_bytes),
        ] {
            if number == 0 {
                return Err(Error::parameter(name, "at least 1", number));
            }
        }
        inputs.iter_mut().try_for_each(Input::check)?;
        let machines = machines::name_after(&inputs.iter().map(Input::title).collect::<Vec<_>>());
        let several = inputs.len() > 1;
        for (input, machine) in inputs.iter_mut().zip(machines) {
            input.machine = several.then_some(machine);
            input.encoding = options.context.table.encoding;
        }
        let progress = Progress::new(inputs.iter().map(|input| input.size).sum());
        let mut ledger = Ledger::new(progress, strict, listener, rejects);
        ledger.may_be_empty = options.context.table.results;
        let bookmarks = Bookmarks::new(inputs.iter().map(Input::regular_file));
        Ok(Files { waiting: inputs.into(), current: None, options, ledger, bookmarks })
    }
}

impl fmt::Debug for FilesBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().map(|input| &input.name).collect();
        f.debug_struct("FilesBuilder").field("inputs", &inputs).finish_non_exhaustive()
    }
}
