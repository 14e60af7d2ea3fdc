//! One input while it is read: from bytes to lines, to a decoder, to a batch.

use std::time::{Duration, Instant};

use super::{input::PendingInput, text_reader::TextReader};
use crate::{
    connector::{Progress, reject_log::RejectLog},
    error::{Error, Result},
    format::{Context, Decoded, Decoder, HEAD_BYTES, LineBuffer, refuse_binary, sniff},
    runtime::{Batch, Origin},
};

/// How long after a pipe's first line its format is chosen, even if little more has come.
const SNIFF_TIME: Duration = Duration::from_millis(30);
/// After a pause this long in a pipe, the decoder must make do with the lines that it has.
const PAUSE: Duration = Duration::from_millis(1);
/// How much a decoder may leave unused, beyond the longest line.
const BACKLOG_BYTES: usize = 64 << 20;

/// How every input is read.
pub(super) struct StreamOptions {
    pub(super) threads: usize,
    pub(super) max_line_bytes: usize,
    pub(super) context: Context,
}

pub(super) enum Step {
    Busy,
    /// Nothing more is at hand.
    Idle,
    Finished,
}

pub(super) struct Stream {
    context: Context,
    reader: TextReader,
    buffer: LineBuffer,
    /// An error in reading, which is raised once the lines before it are decoded.
    failure: Option<Error>,
    first_line_at: Option<Instant>,
    decoder: Option<Box<dyn Decoder>>,
}

impl Stream {
    pub(super) fn open(
        input: PendingInput,
        options: &StreamOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let (name, live) = (input.name.clone(), input.size.is_none());
        let (machine, reopen) = (input.machine.clone(), input.reopen(options.max_line_bytes));
        let reader = TextReader::open(input, options.threads, progress.clone());
        Ok(Self {
            reader: reader.map_err(|error| Error::from(error).at(&name))?,
            context: Context { name, machine, reopen, live, ..options.context.clone() },
            buffer: LineBuffer::new(options.max_line_bytes),
            failure: None,
            first_line_at: None,
            decoder: None,
        })
    }

    pub(super) fn origin(&self, number: usize) -> Origin {
        let long = self.decoder.as_ref().is_some_and(|decoder| decoder.is_long());
        Origin { number, stored: !self.context.live, long }
    }

    /// Decodes or reads a little. With an empty batch, it may wait until `deadline`.
    pub(super) fn step(
        &mut self,
        batch: &mut Batch,
        log: &mut RejectLog,
        deadline: Instant,
    ) -> Result<Step> {
        let deadline = if batch.readings().is_empty() { deadline } else { Instant::now() };
        let step = match self.decoder {
            None => self.choose_decoder(log, deadline),
            Some(_) => self.advance(batch, log, deadline),
        };
        step.map_err(|error| error.at(&self.context.name))
    }

    fn choose_decoder(&mut self, log: &mut RejectLog, deadline: Instant) -> Result<Step> {
        let wanted =
            if has_content(self.buffer.head(HEAD_BYTES)) { HEAD_BYTES } else { 64 * HEAD_BYTES };
        let head = self.buffer.head(wanted);
        let due = (self.context.live && has_content(head))
            .then(|| *self.first_line_at.get_or_insert_with(Instant::now) + SNIFF_TIME);
        let enough = head.len() >= wanted
            || self.buffer.has_ended()
            || self.failure.is_some()
            || due.is_some_and(|due| due <= Instant::now());
        if !enough {
            return Ok(self.read(due.map_or(deadline, |due| due.min(deadline))));
        }
        refuse_binary(self.buffer.unused())?;
        if head.trim_ascii_start().is_empty() && head.len() < wanted {
            self.raise_failure()?;
            return log.close().map(|()| Step::Finished);
        }
        let sniffed = sniff(head, &self.context);
        let decoder = sniffed.or_else(|error| self.raise_failure().and(Err(error)))?;
        if let Some(flag) = self.context.table.flag_for_tables().filter(|_| !decoder.is_table()) {
            let message = format!("this is DEBS data, on which {flag} has no effect");
            log.warn(&self.context.name, &message);
        }
        self.decoder = Some(decoder);
        Ok(Step::Busy)
    }

    fn advance(&mut self, batch: &mut Batch, log: &mut RejectLog, until: Instant) -> Result<Step> {
        let last = self.buffer.has_ended() || self.failure.is_some();
        if self.decode(batch, log, last)? {
            return Ok(Step::Busy);
        }
        if last {
            self.raise_failure()?;
            return log.close().map(|()| Step::Finished);
        }
        if self.buffer.lines().len() > self.buffer.max_line().saturating_add(BACKLOG_BYTES) {
            let cause = "the record does not end; --max-line-bytes raises the limit";
            return Err(Error::input(cause).on_line(self.lines_used() + 1));
        }
        let pause = if self.buffer.lines().is_empty() { Duration::ZERO } else { PAUSE };
        if self.context.live
            && !self.reader.wait(until.min(Instant::now() + pause))
            && self.decode(batch, log, true)?
        {
            return Ok(Step::Busy);
        }
        Ok(self.read(until))
    }

    /// Offers the lines at hand to the decoder, and says whether it used any or gave a result.
    fn decode(&mut self, batch: &mut Batch, log: &mut RejectLog, idle: bool) -> Result<bool> {
        let Some(decoder) = &mut self.decoder else { return Ok(false) };
        let (before, room) = (batch.readings().len(), batch.room());
        if before == 0 && self.context.live {
            batch.set_due(Instant::now());
        }
        let mut out = Decoded { idle, ..Decoded::new(&mut batch.readings, before + room) };
        if let TextReader::Shared(text, parallel) = &mut self.reader
            && text.is_verbatim()
            && self.failure.is_none()
            && parallel.decode(&mut **decoder, &mut self.buffer, &mut out)?
        {
            return log.record(&self.context.name, before, out).map(|()| true);
        }
        let used = decoder.decode(self.buffer.lines(), self.buffer.has_ended(), &mut out);
        let found = out.readings.len() > before || !out.rejects.is_empty();
        log.record(&self.context.name, before, out)?;
        let used = used?;
        self.buffer.consume(used);
        Ok(found || used > 0)
    }

    fn read(&mut self, deadline: Instant) -> Step {
        if !self.reader.wait(deadline) {
            return Step::Idle;
        }
        self.failure = self.buffer.read_from(&mut self.reader).err();
        Step::Busy
    }

    fn raise_failure(&mut self) -> Result<()> {
        match self.failure.take() {
            Some(error) if self.buffer.span().end == 0 => Err(error),
            Some(error) => Err(error.on_line(self.buffer.next_line(self.lines_used()))),
            None => Ok(()),
        }
    }

    fn lines_used(&self) -> u64 {
        self.decoder.as_ref().map_or(0, |decoder| decoder.lines())
    }
}

/// Whether `head` has more than blank lines and comments, which may come before any format.
fn has_content(head: &[u8]) -> bool {
    let mut lines = head.split(|byte| b"\r\n".contains(byte));
    lines.any(|line| !matches!(line.trim_ascii_start(), [] | [b'#', ..]))
}
