use std::{
    collections::BTreeMap,
    fmt,
    io::Read,
    path::{Path, PathBuf},
};

use super::{Files, input::PendingInput, machines, offsets::FileOffsets, stream::StreamOptions};
use crate::{
    connector::{
        Notice, Opening, Progress,
        reject_log::RejectLog,
        settings::{ReadSettings, read_setters},
    },
    error::{Error, Result},
    format::{InMemory, MAX_LINE_BYTES},
};

/// The inputs and settings of [`Files`].
#[must_use]
pub struct FilesBuilder {
    inputs: Vec<PendingInput>,
    threads: usize,
    max_line_bytes: usize,
    settings: ReadSettings,
    /// Whether the run has checkpoints. Otherwise that shows when the source is saved or restored.
    pub(crate) is_resumable: bool,
    /// A file for rejected rows, which unlike any other writer can go on from a checkpoint.
    pub(crate) rejects_file: Option<PathBuf>,
}

impl Default for FilesBuilder {
    fn default() -> Self {
        let settings = ReadSettings::default();
        Self {
            inputs: Vec::new(),
            threads: 1,
            max_line_bytes: MAX_LINE_BYTES,
            settings,
            is_resumable: false,
            rejects_file: None,
        }
    }
}

impl Files {
    /// Reads one file with the default settings; `-` is standard input.
    ///
    /// # Errors
    /// As [`FilesBuilder::open`].
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        Self::builder().path(path).open()
    }

    /// Starts with no inputs and the default settings.
    pub fn builder() -> FilesBuilder {
        FilesBuilder::default()
    }
}

impl FilesBuilder {
    /// Adds a file or a named pipe; `-` is standard input.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(PendingInput::path(path.into()));
        self
    }

    /// Adds several, as [`path`](Self::path) does.
    pub fn paths(self, paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        paths.into_iter().fold(self, Self::path)
    }

    /// Adds the input that is `in_memory` under this `path`, or else the file.
    pub(crate) fn input(mut self, path: &Path, in_memory: &BTreeMap<PathBuf, InMemory>) -> Self {
        let Some(rows) = in_memory.get(path) else { return self.path(path) };
        self.inputs.push(PendingInput::in_memory(&path.to_string_lossy(), rows.clone()));
        self
    }

    /// Adds any reader, which messages call `name`.
    ///
    /// It may block, so it is read on a thread of its own. If the source is dropped first, that
    /// thread ends when the reader next returns.
    pub fn reader(mut self, name: &str, reader: impl Read + Send + 'static) -> Self {
        self.inputs.push(PendingInput::reader(name, reader));
        self
    }

    read_setters!();

    /// How many threads may decompress or decode a file. With 1, the default, the caller does.
    /// The readings are the same for any number.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// The longest line to accept, which bounds memory. The default is 4 MiB.
    pub fn max_line_bytes(mut self, bytes: usize) -> Self {
        self.max_line_bytes = bytes;
        self
    }

    /// Checks the settings and the inputs. Nothing is read yet.
    ///
    /// # Errors
    /// If there is no input, a path is missing, unreadable or a folder, or a number is 0.
    pub fn open(self) -> Result<Files> {
        let Self { mut inputs, threads, max_line_bytes, mut settings, is_resumable, rejects_file } =
            self;
        for (name, number) in [
            ("the number of inputs", inputs.len()),
            ("threads", threads),
            ("max-line-bytes", max_line_bytes),
        ] {
            if number == 0 {
                return Err(Error::parameter(name, "at least 1", number));
            }
        }
        inputs.iter_mut().try_for_each(PendingInput::check)?;
        let paths: Vec<_> = inputs.iter().map(|input| Path::new(&input.name)).collect();
        let machines = machines::name_after(&paths);
        let several = inputs.len() > 1;
        for (input, machine) in inputs.iter_mut().zip(machines) {
            input.machine = several.then_some(machine);
            input.encoding = settings.context.table.encoding;
        }
        let progress = Progress::new(inputs.iter().map(|input| input.size).sum());
        let mut log = RejectLog::new(progress, &mut settings);
        if let Some(path) = rejects_file {
            log.write_to(&path, Opening { append: false, checkpointed: is_resumable })?;
        }
        let options = StreamOptions { threads, max_line_bytes, context: settings.context };
        let offsets = FileOffsets::new(is_resumable);
        Ok(Files {
            waiting: inputs.into(),
            current: None,
            options,
            log,
            offsets,
            has_had_readings: false,
        })
    }
}

impl fmt::Debug for FilesBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs.iter().map(|input| &input.name).collect();
        f.debug_struct("FilesBuilder").field("inputs", &inputs).finish_non_exhaustive()
    }
}
