//! The source that reads its inputs one after another.

use std::{
    collections::VecDeque,
    fmt,
    time::{Duration, Instant},
};

use super::{
    input::PendingInput,
    offsets::FileOffsets,
    stream::{Step, Stream, StreamOptions},
};
use crate::{
    connector::{Progress, position::Position, reject_log::RejectLog},
    error::Result,
    runtime::{Batch, Flow, Source},
};

/// How long [`Source::fill`] waits for a reading.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// Reads files, pipes or standard input, one after another.
///
/// Each input's format is told from its content, and so is compression with gzip or zstd.
/// A malformed row is skipped, counted in the [`Progress`] and reported as a
/// [`Notice`](crate::connector::Notice). An input with no usable reading is an error.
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
}

impl Files {
    /// A handle on its counts, which stays current after the source is given to a pipeline.
    pub fn progress(&self) -> Progress {
        self.log.progress.clone()
    }

    fn read_into(&mut self, batch: &mut Batch) -> Result<Flow> {
        let deadline = Instant::now() + POLL_TIMEOUT;
        while !batch.is_full() && Instant::now() < deadline {
            let stream = match &mut self.current {
                Some(stream) => stream,
                None => {
                    let Some(input) = self.waiting.pop_front() else { return Ok(Flow::End) };
                    if self.offsets.get(self.waiting.len()).is_some_and(|offset| offset.finished) {
                        continue;
                    }
                    self.current.insert(Stream::open(input, &self.options, &self.log.progress)?)
                }
            };
            let before = batch.readings.len();
            let step = stream.step(batch, &mut self.log, deadline);
            if let Some(offset) = self.offsets.get(self.waiting.len()) {
                offset.advance(&mut batch.readings, before);
                offset.finished = matches!(step, Ok(Step::Finished));
            }
            batch.origin = stream.origin(self.waiting.len());
            match step? {
                Step::Busy => {}
                Step::Idle => break,
                Step::Finished => {
                    self.current = None;
                    return Ok(if self.waiting.is_empty() { Flow::End } else { Flow::More });
                }
            }
        }
        Ok(Flow::More)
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
        self.offsets.save()?.encode()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let name = self.waiting.front().map_or("", |input| &input.name);
        let files = Position::find(saved, |message| self.log.warn(name, message))?;
        self.offsets
            .restore(files.unwrap_or_default(), |input, message| self.log.note(input, message))
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").field("progress", &self.log.progress).finish_non_exhaustive()
    }
}
