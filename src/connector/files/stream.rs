//! One input while it is read: from bytes to lines, to a decoder, to a batch.

use std::{
    io::Read,
    time::{Duration, Instant},
};

use super::{Options, input::Input, pump::Pump};
use crate::{
    connector::{Progress, ledger::Ledger},
    error::{Error, Result},
    format::{Context, Decoded, Decoder, HEAD_BYTES, LineBuffer, refuse_binary, sniff},
    runtime::Batch,
};

/// How long after a pipe's first line its format is chosen, if the head is still short.
const SNIFF_TIME: Duration = Duration::from_millis(30);
/// How long a pipe must pause before a decoder may no longer wait for more.
const PAUSE: Duration = Duration::from_millis(1);
/// How much a decoder may leave unused, beyond the longest line.
const BACKLOG_BYTES: usize = 64 << 20;

pub(super) enum Step {
    Busy,
    /// Nothing more is at hand.
    Quiet,
    Finished,
}

enum Feed {
    Inline(Box<dyn Read + Send>),
    Pumped(Pump),
}

pub(super) struct Stream {
    context: Context,
    feed: Feed,
    buffer: LineBuffer,
    max_line_bytes: usize,
    /// Why no more can be read; it is raised once the lines before it are decoded.
    failure: Option<Error>,
    first_line_at: Option<Instant>,
    decoder: Option<Box<dyn Decoder>>,
}

impl Stream {
    pub(super) fn open(input: Input, options: &Options, progress: &Progress) -> Result<Self> {
        let (name, live) = (input.name.clone(), input.size.is_none());
        let progress = progress.clone();
        let feed = if live {
            Pump::start(move || input.open(progress)).map(Feed::Pumped)
        } else {
            input.open(progress).map(Feed::Inline)
        };
        Ok(Self {
            feed: feed.map_err(|error| Error::from(error).at(&name))?,
            context: Context { name, live, ..options.context.clone() },
            buffer: LineBuffer::new(options.max_line_bytes),
            max_line_bytes: options.max_line_bytes,
            failure: None,
            first_line_at: None,
            decoder: None,
        })
    }

    /// Decodes or reads a little. With an empty batch, it may wait until `deadline`.
    pub(super) fn step(
        &mut self,
        batch: &mut Batch,
        ledger: &mut Ledger,
        deadline: Instant,
    ) -> Result<Step> {
        let deadline = if batch.readings().is_empty() { deadline } else { Instant::now() };
        let step = match self.decoder {
            None => self.choose_decoder(ledger, deadline),
            Some(_) => self.advance(batch, ledger, deadline),
        };
        step.map_err(|error| error.at(&self.context.name))
    }

    fn choose_decoder(&mut self, ledger: &mut Ledger, deadline: Instant) -> Result<Step> {
        let blank = self.buffer.lines().trim_ascii_start().is_empty();
        let due = (!blank && self.context.live)
            .then(|| *self.first_line_at.get_or_insert_with(Instant::now) + SNIFF_TIME);
        let enough = self.buffer.lines().len() >= if blank { BACKLOG_BYTES } else { HEAD_BYTES }
            || self.buffer.has_ended()
            || self.failure.is_some()
            || due.is_some_and(|due| due <= Instant::now());
        if !enough {
            return Ok(self.read(due.map_or(deadline, |due| due.min(deadline))));
        }
        refuse_binary(self.buffer.unused())?;
        if blank {
            self.raise_failure()?;
            return ledger.close().map(|()| Step::Finished);
        }
        let sniffed = sniff(self.buffer.lines(), &self.context);
        self.decoder = Some(sniffed.or_else(|error| self.raise_failure().and(Err(error)))?);
        Ok(Step::Busy)
    }

    fn advance(&mut self, batch: &mut Batch, ledger: &mut Ledger, until: Instant) -> Result<Step> {
        let last = self.buffer.has_ended() || self.failure.is_some();
        if self.decode(batch, ledger, last)? {
            return Ok(Step::Busy);
        }
        if last {
            self.raise_failure()?;
            return ledger.close().map(|()| Step::Finished);
        }
        if self.buffer.lines().len() > self.max_line_bytes.saturating_add(BACKLOG_BYTES) {
            let cause = "the record does not end; --max-line-bytes raises the limit";
            return Err(Error::input(cause).on_line(self.lines_used() + 1));
        }
        let pause = if self.buffer.lines().is_empty() { Duration::ZERO } else { PAUSE };
        if self.context.live
            && !self.wait(until.min(Instant::now() + pause))
            && self.decode(batch, ledger, true)?
        {
            return Ok(Step::Busy);
        }
        Ok(self.read(until))
    }

    /// Offers the lines at hand to the decoder, and says whether it got anywhere.
    fn decode(&mut self, batch: &mut Batch, ledger: &mut Ledger, idle: bool) -> Result<bool> {
        let Some(decoder) = &mut self.decoder else { return Ok(false) };
        let (before, room) = (batch.readings().len(), batch.room());
        let mut out = Decoded { idle, ..Decoded::new(&mut batch.readings, before + room) };
        let used = decoder.decode(self.buffer.lines(), self.buffer.has_ended(), &mut out);
        let found = out.readings.len() > before || !out.rejects.is_empty();
        ledger.record(&self.context.name, before, out)?;
        let used = used?;
        self.buffer.consume(used);
        Ok(found || used > 0)
    }

    fn wait(&mut self, deadline: Instant) -> bool {
        match &mut self.feed {
            Feed::Inline(_) => true,
            Feed::Pumped(pump) => pump.wait(deadline),
        }
    }

    fn read(&mut self, deadline: Instant) -> Step {
        if !self.wait(deadline) {
            return Step::Quiet;
        }
        let reader: &mut dyn Read = match &mut self.feed {
            Feed::Inline(reader) => reader,
            Feed::Pumped(pump) => pump,
        };
        self.failure = self.buffer.read_from(reader).err();
        Step::Busy
    }

    fn raise_failure(&mut self) -> Result<()> {
        let line = self.buffer.next_line(self.lines_used());
        self.failure.take().map_or(Ok(()), |error| Err(error.on_line(line)))
    }

    fn lines_used(&self) -> u64 {
        self.decoder.as_ref().map_or(0, |decoder| decoder.lines())
    }
}
