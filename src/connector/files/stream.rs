//! One input while it is read: from bytes to lines, to a decoder, to a batch.

use std::{
    fs::File,
    io,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use super::{
    cursor::Cursor, input::PendingInput, last_line, parallel::Turn, record::Stage,
    text_reader::TextReader,
};
use crate::{
    connector::{Progress, reject_log::RejectLog},
    error::{Error, Result},
    format::{
        Context, Decoded, Decoder, HEAD_BYTES, LineBuffer, is_packed, open_converted,
        refuse_binary, sniff,
    },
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
    /// Nothing more is at hand for this batch.
    Idle,
    Ended(Stage),
}

/// What becomes of a last line that has no line end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastLine {
    Read,
    /// A later run can read it, in case it is still being written.
    MayWait {
        has_stood_still: bool,
    },
    /// It is left for the next run, and has this many bytes.
    Waits(usize),
}

pub(super) struct Stream {
    context: Context,
    reader: TextReader,
    buffer: LineBuffer,
    /// An error in reading, which is raised once the lines before it are decoded.
    failure: Option<Error>,
    first_line_at: Option<Instant>,
    decoder: Option<Box<dyn Decoder>>,
    pub(super) cursor: Cursor,
    /// How much text the decoder has used, less the line ends after its last row. The writer may
    /// have yet to add those.
    used: u64,
    last_line: LastLine,
    /// For a converted file, how many of its bytes count as read, and how many it has.
    converted_bytes: Option<(u64, u64)>,
}

impl Stream {
    pub(super) fn open(
        input: PendingInput,
        (cursor, last_line): (Cursor, LastLine),
        options: &StreamOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let (name, live) = (input.name.clone(), input.size.is_none() && input.memory().is_none());
        let (machine, reopen) = (input.machine.clone(), input.reopen(options.max_line_bytes));
        let context = Context { name, machine, reopen, live, ..options.context.clone() };
        let failed = |error: Error| error.at(&context.name);
        let opened = match input.memory() {
            Some(rows) => {
                rows.0(&context).map(|decoder| Some((decoder, Box::new(io::empty()) as _)))
            }
            None => open_converted(&context),
        };
        let (decoder, uncounted, reader) = match opened.map_err(failed)? {
            Some((decoder, text)) => (Some(decoder), input.size, TextReader::Inline(text)),
            None => {
                let reader = TextReader::open(input, options.threads, progress.clone());
                (None, None, reader.map_err(|error| failed(error.into()))?)
            }
        };
        Ok(Self {
            reader,
            context,
            converted_bytes: uncounted.map(|size| (0, size)),
            buffer: LineBuffer::new(options.max_line_bytes),
            failure: None,
            first_line_at: None,
            decoder,
            cursor,
            used: 0,
            last_line,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.context.name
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
        if let (Some((counted, size)), Some(decoder)) = (&mut self.converted_bytes, &self.decoder) {
            let share = if matches!(step, Ok(Step::Ended(_))) { 1.0 } else { decoder.share_read() };
            let more = ((*size as f64 * share.min(1.0)) as u64).saturating_sub(*counted);
            log.progress.0.bytes_read.fetch_add(more, Relaxed);
            *counted += more;
        }
        step.map_err(|error| error.at(&self.context.name))
    }

    fn choose_decoder(&mut self, log: &mut RejectLog, deadline: Instant) -> Result<Step> {
        let wanted =
            if has_content(self.buffer.head(HEAD_BYTES)) { HEAD_BYTES } else { 64 * HEAD_BYTES };
        let head = self.buffer.head(wanted);
        let head = &head[..head.len().min(self.whole_lines())];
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
            return self.end(log);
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
        let most = match self.ask_workers(batch)? {
            Turn::Decoder(bytes) => bytes,
            Turn::NextBatch => return Ok(Step::Idle),
            Turn::Taken { used, missing, unlisted } => {
                self.used = used;
                let out = Decoded { missing, unlisted, ..Decoded::new(&mut batch.readings, 0) };
                return self.record(0, out, log).map(|()| Step::Idle);
            }
        };
        let is_cut = most <= self.whole_lines();
        if self.decode(batch, log, (most, last && !is_cut))? {
            return Ok(Step::Busy);
        }
        if let (true, TextReader::Shared(_, parallel)) = (is_cut, &mut self.reader) {
            parallel.pass_over_next();
            return Ok(Step::Busy);
        }
        if last {
            return self.end(log);
        }
        if self.buffer.lines().len() > self.buffer.max_line().saturating_add(BACKLOG_BYTES) {
            let cause = "the record does not end; --max-line-bytes raises the limit";
            return Err(Error::input(cause).on_line(self.lines_used() + 1));
        }
        let pause = if self.buffer.lines().is_empty() { Duration::ZERO } else { PAUSE };
        if self.context.live
            && !self.reader.wait(until.min(Instant::now() + pause))
            && self.decode(batch, log, (most, true))?
        {
            return Ok(Step::Busy);
        }
        Ok(self.read(until))
    }

    /// Fills an empty `batch` with what other threads have decoded, if that comes next.
    fn ask_workers(&mut self, batch: &mut Batch) -> io::Result<Turn> {
        let Self { reader, decoder, buffer, cursor, failure, last_line, .. } = self;
        if let (TextReader::Shared(text, parallel), Some(decoder), None) =
            (reader, decoder, failure)
            && let Some(text) = text.verbatim()
            && !(cursor.needs_single_rows() || matches!(last_line, LastLine::Waits(_)))
        {
            return parallel.decode((&mut **decoder, cursor.decoded), (buffer, text), batch);
        }
        Ok(Turn::Decoder(usize::MAX))
    }

    /// Offers the lines at hand to the decoder, and says whether it used any or gave a result.
    /// `offer` is the most bytes to offer, and whether the decoder must make do with them.
    fn decode(
        &mut self,
        batch: &mut Batch,
        log: &mut RejectLog,
        offer: (usize, bool),
    ) -> Result<bool> {
        if batch.readings().is_empty() && self.context.live {
            batch.set_due(Instant::now());
        }
        let went_on = self.decode_once(batch, log, offer)?;
        let mut goes_on = went_on;
        while goes_on && self.cursor.needs_single_rows() && !batch.is_full() {
            goes_on = self.decode_once(batch, log, offer)?;
        }
        batch.outline.extend(&batch.readings);
        Ok(went_on)
    }

    fn decode_once(
        &mut self,
        batch: &mut Batch,
        log: &mut RejectLog,
        (most, idle): (usize, bool),
    ) -> Result<bool> {
        let (length, before) = (self.whole_lines(), batch.readings().len());
        let Some(decoder) = &mut self.decoder else { return Ok(false) };
        let single_rows = self.cursor.needs_single_rows() && !self.context.live;
        let limit = before + if single_rows { 1 } else { batch.room() };
        let mut out = Decoded { idle, ..Decoded::new(&mut batch.readings, limit) };
        let text = &self.buffer.lines()[..length.min(most)];
        let is_waiting = matches!(self.last_line, LastLine::Waits(_));
        let end = self.buffer.has_ended() && !is_waiting && most > length;
        let lines = decoder.lines();
        let used = decoder.decode(text, end, &mut out);
        let count = *used.as_ref().unwrap_or(&0);
        if let Some(last) = text[..count].iter().rposition(|byte| !b"\r\n".contains(byte)) {
            self.used = self.buffer.span().start + last as u64 + 1;
        }
        self.buffer.consume(count);
        let has_results = out.readings.len() > before || !out.rejects.is_empty();
        let went_on = used.map(|used| used > 0 || has_results || decoder.lines() > lines);
        self.record(before, out, log).and(went_on)
    }

    /// Counts what `out` has gained since it held `before` readings.
    fn record(&mut self, before: usize, mut out: Decoded<'_>, log: &mut RejectLog) -> Result<()> {
        let position = self.decoder.as_ref().map_or(0, |decoder| decoder.position(self.used));
        self.cursor.advance(self.used, position, before, &mut out);
        log.record(&self.context.name, before, out)
    }

    /// How many bytes of the buffer's lines may be decoded.
    fn whole_lines(&self) -> usize {
        let waiting = if let LastLine::Waits(bytes) = self.last_line { bytes } else { 0 };
        self.buffer.lines().len() - waiting
    }

    fn read(&mut self, deadline: Instant) -> Step {
        if !self.reader.wait(deadline) {
            return Step::Idle;
        }
        let read = self.buffer.read_from(&mut self.reader);
        self.failure = read.and_then(|()| Ok(self.judge_last_line()?)).err();
        Step::Busy
    }

    fn judge_last_line(&mut self) -> io::Result<()> {
        if let (LastLine::MayWait { has_stood_still }, Some(file)) =
            (self.last_line, &self.context.reopen)
            && self.buffer.has_ended()
            && let Some(line) = self.buffer.lines().rsplit(|byte| b"\r\n".contains(byte)).next()
            && !line.trim_ascii().is_empty()
            && !is_packed(File::open(&file.path)?)?
            && last_line::is_unfinished(&file.path, line, has_stood_still)?
        {
            self.last_line = LastLine::Waits(line.len());
        }
        Ok(())
    }

    fn end(&mut self, log: &mut RejectLog) -> Result<Step> {
        self.raise_failure()?;
        self.cursor.finish();
        if !matches!(self.last_line, LastLine::Waits(_)) {
            return Ok(Step::Ended(Stage::Finished));
        }
        let line = self.buffer.next_line(self.lines_used());
        let message = format!(
            "line {line} has no line end and may still be being written, so it waits for the next run"
        );
        log.warn(&self.context.name, &message);
        Ok(Step::Ended(Stage::Waiting))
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
