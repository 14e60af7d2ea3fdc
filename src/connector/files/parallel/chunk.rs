//! A stretch of a file, decoded by a worker.

use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use memchr::memchr;

use crate::{
    event::Reading,
    format::{Attempt, Decoded, FastPath, LineBuffer, Passage},
    runtime::Outline,
};

/// How far a read goes past a chunk's end, to take in the record that lies across it.
const OVERLAP_BYTES: u64 = 4 << 10;

/// So many readings take too little memory to matter.
const SMALL_CHUNK: usize = 1 << 12;

/// A worker's view of a file's text.
pub(super) struct Text {
    file: Arc<File>,
    /// The length of the byte-order mark, which is no part of the text.
    mark_bytes: u64,
    buffer: LineBuffer,
}

impl Text {
    pub(super) fn new(file: Arc<File>, mark_bytes: u64, max_line: usize) -> Self {
        Self { file, mark_bytes, buffer: LineBuffer::new(max_line) }
    }

    pub(super) fn another(&self) -> Self {
        Self::new(Arc::clone(&self.file), self.mark_bytes, self.buffer.max_line())
    }

    /// Reads on in a chunk that has this `end`; `None` if there is no more, or after an error.
    fn read(&mut self, end: u64) -> Option<()> {
        let position = self.buffer.span().end;
        let most = if position < end { end - position + OVERLAP_BYTES } else { u64::MAX };
        let mut reader = ReadAt(&self.file, position + self.mark_bytes).take(most);
        (!self.buffer.has_ended() && self.buffer.read_from(&mut reader).is_ok()).then_some(())
    }

    /// Goes to the first record that seems to begin within `bounds`.
    fn seek(&mut self, bounds: &Range<u64>, fast_path: &dyn FastPath) -> Option<()> {
        // From one byte earlier, to see whether a line begins right at the start.
        self.buffer.skip_to(bounds.start - 1);
        self.read(bounds.end)?;
        self.buffer.consume(memchr(b'\n', self.buffer.lines())? + 1);
        loop {
            if let Some(first) = fast_path.find(self.buffer.lines()) {
                self.buffer.consume(first);
                return Some(());
            }
            self.buffer.consume(self.buffer.lines().len());
            self.read(bounds.end).filter(|()| self.buffer.span().start < bounds.end)?;
        }
    }
}

/// Consecutive records, decoded.
#[derive(Default)]
pub(super) struct Chunk {
    /// Where its records are in the text; empty if it is of no use.
    pub(super) span: Range<u64>,
    /// The end of the span, less the line end there.
    pub(super) used: u64,
    pub(super) passage: Passage,
    pub(super) readings: Vec<Reading>,
    pub(super) outline: Outline,
    pub(super) missing: u64,
    pub(super) unlisted: u64,
}

impl Chunk {
    /// Takes the records that begin within `bounds`, up to the first that `fast_path` declines or
    /// that cannot be read, or until there are far more readings than were `expected`.
    pub(super) fn read(
        &mut self,
        text: &mut Text,
        bounds: Range<u64>,
        expected: usize,
        fast_path: &mut dyn FastPath,
    ) {
        self.span = 0..0;
        self.readings.clear();
        self.outline.clear();
        let Some(()) = text.seek(&bounds, fast_path) else { return };

        let (start, mut lines) = (text.buffer.span().start, 0);
        self.readings.reserve_exact(expected + expected / 8);
        let mut out = Decoded::new(&mut self.readings, 4 * expected.max(SMALL_CHUNK));
        while let wanted @ 1.. = bounds.end.saturating_sub(text.buffer.span().start)
            && !out.is_full()
        {
            let (ahead, can_wait) = (text.buffer.lines(), !text.buffer.has_ended());
            match fast_path.take(ahead, wanted as usize, can_wait, &mut out) {
                Attempt::Taken { bytes, lines: more } => {
                    let line_end =
                        ahead[..bytes].iter().rev().take_while(|it| b"\r\n".contains(it));
                    self.used = text.buffer.span().start + (bytes - line_end.count()) as u64;
                    text.buffer.consume(bytes);
                    lines += more;
                }
                Attempt::Short if text.read(bounds.end).is_some() => {}
                _ => break,
            }
            self.outline.extend(out.readings);
        }
        (self.missing, self.unlisted) = (out.missing, out.unlisted);
        if let Some(trace) = fast_path.finish(&out) {
            self.span = start..text.buffer.span().start;
            self.passage = Passage { bytes: self.span.end - start, lines, trace: Some(trace) };
        }
    }
}

/// Reads a file at a position, whatever other threads do.
struct ReadAt<'a>(&'a File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self.0, buffer, self.1);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self.0, buffer, self.1);
        #[cfg(not(any(unix, windows)))]
        return Err(io::ErrorKind::Unsupported.into());
    }
}
