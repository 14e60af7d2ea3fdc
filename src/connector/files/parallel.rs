//! Reads and decodes chunks of a large, plain file on several threads.
//!
//! The threads only guess where records begin, and take only those that a [`FastPath`] can.
//! A chunk is used if it begins where the last one ended. At the first mismatch the ordinary
//! decoder takes over from there, so every reject and error comes from it, as with one thread.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Receiver, bounded};
use memchr::memchr;

use crate::{
    connector::Progress,
    event::Reading,
    format::{Attempt, Decoded, Decoder, FastPath, LineBuffer},
};

/// Chunks are long, so that little is read twice at their boundaries. Tests want many boundaries.
const CHUNK_BYTES: u64 = if cfg!(test) { 16 << 10 } else { 8 << 20 };
/// How far the ordinary decoder goes on alone after a mismatch, in case more follow.
const BACKOFF_BYTES: u64 = 4 * CHUNK_BYTES;
/// How many chunks a thread may be ahead.
const CHUNKS_AHEAD: usize = 4;

pub(super) struct ParallelDecoder {
    /// This handle shares its cursor with the ordinary reader.
    file: Arc<File>,
    size: u64,
    threads: usize,
    progress: Progress,
    /// No threads are started before this position.
    next_try: u64,
    workers: Option<Workers>,
}

impl ParallelDecoder {
    pub(super) fn new(file: File, size: u64, threads: usize, progress: Progress) -> Self {
        Self { file: Arc::new(file), size, threads, progress, next_try: 1, workers: None }
    }

    /// Adds the next chunk to `out`, and moves `decoder` and `buffer` past it. Returns false if
    /// it is the decoder's turn.
    pub(super) fn decode(
        &mut self,
        decoder: &mut dyn Decoder,
        buffer: &mut LineBuffer,
        out: &mut Decoded<'_>,
    ) -> io::Result<bool> {
        let position = buffer.span().start;
        if self.workers.is_none() {
            self.workers = self.start(decoder, buffer)?;
        }
        let Some(workers) = &mut self.workers else { return Ok(false) };
        let Some(mut chunk) = workers.next().filter(|chunk| chunk.span.start == position) else {
            (self.workers, self.next_try) = (None, position + BACKOFF_BYTES);
            // On some systems, the threads' reads have moved the cursor.
            self.file.seek(SeekFrom::Start(buffer.span().end))?;
            return Ok(false);
        };
        out.readings.append(&mut chunk.readings);
        out.missing += chunk.missing;
        out.unlisted += chunk.unlisted;
        decoder.skip(chunk.lines);
        let unread = chunk.span.end.wrapping_sub(buffer.span().end);
        self.progress.0.bytes_read.fetch_add(unread, Relaxed);
        buffer.skip_to(chunk.span.end);
        Ok(true)
    }

    fn start(&mut self, decoder: &dyn Decoder, buffer: &LineBuffer) -> io::Result<Option<Workers>> {
        let start = buffer.span().start;
        let chunks = self.size.saturating_sub(start).div_ceil(CHUNK_BYTES);
        if start < self.next_try || chunks < 2 || decoder.fast_path().is_none() {
            return Ok(None);
        }
        let threads = self.threads.min(chunks.try_into().unwrap_or(usize::MAX));
        let mut workers = Workers::default();
        for (turn, mut fast_path) in (0..threads).map_while(|it| Some((it, decoder.fast_path()?))) {
            let (file, mut buffer) = (Arc::clone(&self.file), LineBuffer::new(buffer.max_line()));
            let starts = (0..chunks).map(move |number| start + number * CHUNK_BYTES);
            let (send, chunks) = bounded(CHUNKS_AHEAD);
            workers.queues.push(chunks);
            workers.threads.push(thread::Builder::new().name("decoder".into()).spawn(
                move || {
                    for start in starts.skip(turn).step_by(threads) {
                        let chunk = Chunk::read(&file, start, &mut *fast_path, &mut buffer);
                        if chunk.is_none_or(|chunk| send.send(chunk).is_err()) {
                            break;
                        }
                    }
                },
            )?);
        }
        Ok(Some(workers))
    }
}

/// Threads that take chunks in turn.
#[derive(Default)]
struct Workers {
    queues: Vec<Receiver<Chunk>>,
    threads: Vec<JoinHandle<()>>,
    turn: usize,
}

impl Workers {
    fn next(&mut self) -> Option<Chunk> {
        let chunk = self.queues[self.turn].recv().ok();
        self.turn = (self.turn + 1) % self.queues.len();
        chunk
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.queues.clear();
        // A worker's panic can be ignored: the ordinary decoder meets the same bytes next.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Consecutive records, decoded.
#[derive(Default)]
struct Chunk {
    span: Range<u64>,
    lines: u64,
    readings: Vec<Reading>,
    missing: u64,
    unlisted: u64,
}

impl Chunk {
    /// The records that begin within [`CHUNK_BYTES`] of `start`, up to the first that `fast_path`
    /// declines or that cannot be read.
    fn read(
        file: &File,
        start: u64,
        fast_path: &mut dyn FastPath,
        buffer: &mut LineBuffer,
    ) -> Option<Self> {
        let end = start + CHUNK_BYTES;
        let read = |buffer: &mut LineBuffer| {
            let more = !buffer.has_ended();
            (more && buffer.read_from(&mut ReadAt(file, buffer.span().end)).is_ok()).then_some(())
        };
        // From one byte earlier, to see whether a line begins at `start`.
        buffer.skip_to(start - 1);
        read(buffer)?;
        buffer.consume(memchr(b'\n', buffer.lines())? + 1);
        let first = loop {
            if let Some(first) = fast_path.find(buffer.lines()) {
                break first;
            }
            buffer.consume(buffer.lines().len());
            read(buffer).filter(|()| buffer.span().start < end)?;
        };
        buffer.consume(first);

        let (start, mut lines, mut readings) = (buffer.span().start, 0, Vec::new());
        let mut out = Decoded::new(&mut readings, usize::MAX);
        while buffer.span().start < end {
            match fast_path.take(buffer.lines(), !buffer.has_ended(), &mut out) {
                Attempt::Taken { bytes, lines: more } => {
                    buffer.consume(bytes);
                    lines += more;
                }
                Attempt::Short if read(buffer).is_some() => {}
                _ => break,
            }
        }
        let Decoded { missing, unlisted, .. } = out;
        Some(Self { span: start..buffer.span().start, lines, readings, missing, unlisted })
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
