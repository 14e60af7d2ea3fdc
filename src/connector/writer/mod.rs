//! Rows to a file, to standard output or to any stream.

mod file;

use std::{
    fmt,
    io::{self, IsTerminal, Write},
    mem,
    path::Path,
};

pub(crate) use self::file::Opening;
pub(super) use self::file::{Mark, OutputFile};
use crate::{
    codec::{self, Found, Tag},
    error::{Error, Result},
    format::{Encoder, OWN_MEASUREMENT, OutputFormat, Row},
    runtime::{
        Sink,
        sink::{Encoded, EncodedRows, RowEncoder},
    },
};

const TAG: Tag = Tag { name: "writer", version: 2 };

/// Where the file stood, and how many anomalies were numbered. The same in version 1.
type Stored = (Option<Mark>, u64);

const BUFFER_BYTES: usize = 1 << 16;
const NO_APPENDING: &str =
    "this run would add to the file, which Parquet does not allow; name a new one";

/// A [`Sink`] that writes [`Row`]s as the command does: whole rows only, and the header even if
/// there are none.
///
/// ```
/// use streamlearner::format::{Encoder, OutputFormat};
/// use streamlearner::model::{Adaptive, Detect, Emit};
/// use streamlearner::{Pipeline, connector::Writer, generate::Factory};
///
/// let mut csv = Vec::new();
/// let encoder = Encoder::new(OutputFormat::Csv, Emit::Incidents.columns());
/// Pipeline::builder()
///     .operator(Detect::new(|_sensor| Ok(Adaptive::default())).emit(Emit::Incidents))
///     .run(Factory::builder().build()?, Writer::new("memory", &mut csv, encoder))?;
/// assert!(csv.starts_with(b"timestamp,machine,sensor,"));
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub struct Writer<'a> {
    /// The target, as errors name it.
    name: String,
    target: Target<'a>,
    encoder: Encoder,
    header: Vec<u8>,
    buffer: Vec<u8>,
    is_refused: bool,
}

enum Target<'a> {
    File(OutputFile),
    Stream(Box<dyn Write + Send + 'a>),
}

impl<'a> Writer<'a> {
    /// Writes to any `stream`, which errors call `name`.
    pub fn new(name: &str, stream: impl Write + Send + 'a, encoder: Encoder) -> Self {
        Self::to(name.to_owned(), Target::Stream(Box::new(stream)), encoder)
    }

    /// Writes to standard output. On a terminal, control characters are spelt out.
    pub fn stdout(encoder: Encoder) -> Self {
        Self::new("standard output", io::stdout(), encoder.for_terminal(io::stdout().is_terminal()))
    }

    /// Replaces the file at `path`, unless the run goes on from a checkpoint. It is then added to,
    /// and rows that a killed run wrote after that checkpoint are not written twice. A file with other
    /// columns or in another format is not added to: the run fails.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn create(path: impl AsRef<Path>, encoder: Encoder) -> Result<Self> {
        Self::file(path.as_ref(), Opening { append: false, checkpointed: true }, encoder)
    }

    pub(crate) fn file(path: &Path, opening: Opening, encoder: Encoder) -> Result<Self> {
        let name = path.display().to_string();
        if opening.append
            && !encoder.format.has_lines()
            && path.metadata().is_ok_and(|it| it.len() > 0)
        {
            return Err(Error::usage(NO_APPENDING).at(name));
        }
        let file = OutputFile::open(path, opening).map_err(|error| Error::from(error).at(&name))?;
        let mut writer = Self::to(name, Target::File(file), encoder);
        writer.check_kind().map(|()| writer)
    }

    /// Refuses to add to a file that begins with another header, or is in another format.
    fn check_kind(&mut self) -> Result<()> {
        let expected = match self.encoder.format {
            OutputFormat::Csv => self.header.clone(),
            OutputFormat::Jsonl => b"{".to_vec(),
            OutputFormat::Ntriples => b"<".to_vec(),
            OutputFormat::LineProtocol => [OWN_MEASUREMENT, ","].concat().into_bytes(),
            #[cfg(feature = "parquet")]
            OutputFormat::Parquet => Vec::new(),
        };
        let found = self.with_file(|file| file.kept_start(expected.len()))?.unwrap_or_default();
        // A killed run may have written only some of its header, and an editor may add a CR.
        if expected.starts_with(found.trim_ascii_end()) {
            return Ok(());
        }
        let cause = "this file holds other columns or another format than this run writes; \
                     name another output, or move the file away";
        Err(Error::usage(cause).at(&self.name))
    }

    fn to(name: String, target: Target<'a>, mut encoder: Encoder) -> Self {
        let mut header = Vec::new();
        encoder.header(&mut header);
        Self { name, target, encoder, header, buffer: Vec::new(), is_refused: false }
    }

    fn drain(&mut self) -> Result<()> {
        let mut buffer = mem::take(&mut self.buffer);
        let written = self.put(&buffer);
        buffer.clear();
        self.buffer = buffer;
        written
    }

    fn put(&mut self, rows: &[u8]) -> Result<()> {
        let written = match &mut self.target {
            Target::File(file) => file.write(&self.header, rows),
            Target::Stream(stream) => (stream.write_all(&mem::take(&mut self.header)))
                .and_then(|()| stream.write_all(rows))
                .and_then(|()| stream.flush()),
        };
        written.map_err(|error| Error::from(error).at(&self.name))
    }

    /// Whether the next row may be in the file already. Such rows are compared one by one.
    fn is_catching_up(&self) -> bool {
        matches!(&self.target, Target::File(file) if file.is_catching_up())
    }

    /// Writes the end of the file, in a format that has one.
    fn finish(&mut self) -> Result<()> {
        let rows = self.buffer.len();
        let finished = self.encoder.finish(&mut self.buffer);
        if self.buffer.len() > rows {
            self.drain()?;
        }
        finished.map_err(|error| error.at(&self.name))
    }

    /// Calls `work` if the target is a file.
    fn with_file<T>(
        &mut self,
        work: impl FnOnce(&mut OutputFile) -> io::Result<T>,
    ) -> Result<Option<T>> {
        let Target::File(file) = &mut self.target else { return Ok(None) };
        work(file).map(Some).map_err(|error| Error::from(error).at(&self.name))
    }
}

impl<R: Row> Sink<R> for Writer<'_> {
    fn write(&mut self, row: R) -> Result<()> {
        self.encoder.encode(&row, &mut self.buffer);
        if self.is_catching_up() || self.buffer.len() >= BUFFER_BYTES {
            self.drain()
        } else {
            Ok(())
        }
    }

    fn encoder(&self) -> Option<Box<dyn RowEncoder<R>>> {
        Some(Box::new(ForTubes(self.encoder.fork()?)))
    }

    fn write_encoded(&mut self, mut rows: EncodedRows<'_>) -> Result<()> {
        while self.is_catching_up()
            && let Some(row) = rows.take_first()
        {
            self.put(row)?;
        }
        self.put(rows.bytes())
    }

    fn flush(&mut self) -> Result<()> {
        self.drain()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.drain()?;
        TAG.encode::<Stored>(&(self.with_file(OutputFile::save)?, self.encoder.anomalies))
    }

    fn close(&mut self) -> Result<()> {
        self.finish()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        if !self.encoder.format.has_lines() {
            self.is_refused = true;
            return Err(Error::usage(NO_APPENDING).at(&self.name));
        }
        // After another kind of sink, the file is simply added to.
        let mark;
        (mark, self.encoder.anomalies) = match TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode::<Stored>(form)?,
            Found::Untagged => codec::decode(saved).unwrap_or_default(),
            Found::Other { .. } => Stored::default(),
        };
        self.with_file(|file| file.restore(mark))?;
        self.check_kind()
    }
}

/// An encoder that the tubes share, by each working on a copy.
struct ForTubes(Encoder);

impl<R: Row> RowEncoder<R> for ForTubes {
    fn encode(&self, rows: &mut dyn Iterator<Item = &R>, out: &mut Encoded) {
        if let Some(mut encoder) = self.0.fork() {
            rows.for_each(|row| encoder.encode(row, out.next_row()));
        }
    }
}

/// A run that fails or is stopped closes no sink, but its results so far must be readable.
impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // A refused restore leaves the earlier run's file as it is.
        if !self.is_refused {
            _ = self.finish();
        }
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("to", &self.name).finish_non_exhaustive()
    }
}
