//! The source that reads its inputs one after another.

use std::{
    collections::VecDeque,
    fmt,
    time::{Duration, Instant},
};

use super::{
    cursor::Cursor,
    input::PendingInput,
    offsets::{FileOffsets, Start},
    record::Stage,
    stored::StoredFiles,
    stream::{LastLine, Step, Stream, StreamOptions},
};
use crate::{
    connector::{Progress, position::Position, reject_log::RejectLog},
    error::{Error, Result},
    runtime::{Batch, Flow, Source},
};

/// How long [`Source::fill`] waits for a reading.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// Reads files, pipes or standard input, one after another.
///
/// Each input's format is told from its content, and so is compression with gzip or zstd.
/// A malformed row is skipped, counted in the [`Progress`] and reported as a
/// [`Notice`](crate::connector::Notice). An input with no usable reading is an error, unless it
/// merely has no values and another input has.
///
/// ```
/// use streamlearner::{Batch, Flow, Source, connector::Files};
///
/// let rows = "59, 20170101, 01:00:01, 13, 9433.11, 4215.07\n\
///             59, 20170101, 01:00:02, 14, 9433.11, oops\n\
///             59, 20170101, 01:00:03, 15, 9433.12, NaN\n";
/// let mut files = Files::builder()
///     .reader("rows", rows.as_bytes())
///     .on_notice(|notice| eprintln!("{notice}"))
///     .open()?;
///
/// let mut values = Vec::new();
/// let (mut batch, mut flow) = (Batch::new(1024), Flow::More);
/// while flow == Flow::More {
///     flow = files.fill(&mut batch)?;
///     values.extend(batch.drain().map(|reading| reading.value()));
/// }
/// assert_eq!(values, [9433.11, 4215.07, 9433.12]);
/// assert_eq!((files.progress().rejected(), files.progress().missing()), (1, 1));
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub struct Files {
    pub(super) waiting: VecDeque<PendingInput>,
    pub(super) current: Option<Stream>,
    pub(super) options: StreamOptions,
    pub(super) log: RejectLog,
    pub(super) offsets: FileOffsets,
    /// Whether some input has had readings, in this run or an earlier one.
    pub(super) has_had_readings: bool,
}

impl Files {
    /// A handle on its counts, which stays current after the source is given to a pipeline.
    pub fn progress(&self) -> Progress {
        self.log.progress.clone()
    }

    fn read_into(&mut self, batch: &mut Batch) -> Result<Flow> {
        let deadline = Instant::now() + POLL_TIMEOUT;
        if batch.readings.is_empty() {
            batch.outline.clear();
        }
        while !batch.is_full() && Instant::now() < deadline {
            let Some(stream) = &mut self.current else {
                let Some(input) = self.waiting.pop_front() else { return Ok(self.end()) };
                self.current = self.open_input(input)?;
                continue;
            };
            let before = batch.readings.len();
            let step = stream.step(batch, &mut self.log, deadline);
            batch.origin = stream.origin(self.waiting.len());
            let stage = match step {
                Ok(Step::Ended(stage)) => stage,
                _ => Stage::Begun,
            };
            if batch.origin.stored {
                self.offsets.advance(&stream.cursor, batch.readings.len() - before, stage)?;
            }
            match step? {
                Step::Busy => {}
                Step::Idle => break,
                Step::Ended(_) => {
                    // The rows that an earlier run has had, or that wait, may be all there are.
                    let is_sound = stream.cursor.is_resumed() || stage == Stage::Waiting;
                    let may_be_empty = self.has_had_readings || !self.waiting.is_empty();
                    self.has_had_readings |=
                        self.log.close(stream.name(), is_sound, may_be_empty)?;
                    self.current = None;
                    return Ok(if self.waiting.is_empty() { self.end() } else { Flow::More });
                }
            }
        }
        Ok(Flow::More)
    }

    /// The stream of `input`, unless an earlier run has read all of it.
    fn open_input(&mut self, mut input: PendingInput) -> Result<Option<Stream>> {
        let (mut cursor, mut last_line) = (Cursor::default(), LastLine::Read);
        input.convert(&self.options.context.table)?;
        if let Some(text) = input.reopen(self.options.max_line_bytes) {
            let start = self.offsets.open(&mut input, text, &self.waiting);
            let Start::At { cursor: at, readings, has_stood_still } =
                start.map_err(|error| Error::from(error).at(&input.name))?
            else {
                self.log
                    .note(&input.name, "an earlier run has read all of it, so it is passed over");
                return Ok(None);
            };
            if at.is_resumed() {
                let note = format!("going on after {readings} readings of an earlier run");
                self.log.note(&input.name, &note);
            }
            cursor = at;
            if self.offsets.is_resumable {
                last_line = LastLine::MayWait { has_stood_still };
            }
        }
        Stream::open(input, (cursor, last_line), &self.options, &self.log.progress).map(Some)
    }

    fn end(&mut self) -> Flow {
        for name in self.offsets.unfinished() {
            let advice = "an earlier run stopped part of the way through; name it to read the rest";
            self.log.note(name, advice);
        }
        Flow::End
    }
}

/// The first error ends the input.
impl Source for Files {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        self.read_into(batch).inspect_err(|_| {
            self.current = None;
            self.waiting.clear();
        })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        let files = self.offsets.save(self.waiting.len())?;
        StoredFiles { files, rejects: self.log.save()? }.encode()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let name = self.waiting.front().map_or("", |input| &input.name);
        let found = Position::find(saved, |message| self.log.warn(name, message))?;
        let StoredFiles { files, rejects } = found.unwrap_or_default();
        // A log that has just been rotated has no rows yet.
        self.has_had_readings = files.iter().any(|file| !file.covered.is_empty());
        self.offsets.restore(files);
        self.log.restore(rejects)
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").field("progress", &self.log.progress).finish_non_exhaustive()
    }
}
