//! Reads and decodes a large, plain file on several threads.
//!
//! The [`workers`] only guess where records begin, and take only those that a
//! [`FastPath`](crate::format::FastPath) can. A [`chunk`] is used if it begins where the ordinary
//! decoder stands, and if that decoder agrees. All other text is the ordinary decoder's, so every
//! message, reject and error comes from it, as with one thread.

mod chunk;
#[cfg(test)]
mod tests;
mod workers;

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    mem,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use self::{
    chunk::{Chunk, Text},
    workers::{Plan, Workers},
};
use crate::{
    connector::Progress,
    format::{Decoder, LineBuffer, Verbatim},
    runtime::Batch,
};

/// A chunk is about a batch, within these sizes. Tests want many boundaries.
const CHUNK_BYTES: [u64; 2] = if cfg!(test) { [1 << 10, 16 << 10] } else { [32 << 10, 8 << 20] };
/// However small batches are, a chunk should hold a few whole records.
const FEWEST_READINGS: usize = 64;
/// Past this number, the splitter could not keep up with the decoders.
const MAX_DECODERS: usize = 32;
/// The most chunks' worth of text that the ordinary decoder takes alone before another try.
const MAX_BACKOFF: u64 = 256;

pub(super) struct ParallelDecoder {
    /// The first handle shares its cursor with the ordinary reader, and the second is the workers'.
    files: (File, Arc<File>),
    size: u64,
    threads: usize,
    progress: Progress,
    /// No threads are started before this position.
    next_try: u64,
    /// For how many chunks the next pause lasts. It doubles while the workers are of little use.
    backoff: u64,
    workers: Option<Workers>,
}

/// Whose turn it is.
pub(super) enum Turn {
    /// The batch has been filled with a chunk, whose readings are still to be counted.
    Taken { used: u64, missing: u64, unlisted: u64 },
    /// A chunk is next, and needs a batch of its own.
    NextBatch,
    /// The ordinary decoder must go on, but for no more bytes than this.
    Decoder(usize),
}

impl ParallelDecoder {
    pub(super) fn new(files: (File, File), size: u64, threads: usize, progress: Progress) -> Self {
        let (files, threads) = ((files.0, Arc::new(files.1)), threads.min(MAX_DECODERS));
        Self { files, size, threads, progress, next_try: CHUNK_BYTES[0], backoff: 1, workers: None }
    }

    /// Takes the next chunk if it fits, and moves `decoder` and `buffer` past it. The decoder has
    /// given so many `readings` so far.
    pub(super) fn decode(
        &mut self,
        (decoder, readings): (&mut dyn Decoder, u64),
        (buffer, text): (&mut LineBuffer, Verbatim),
        batch: &mut Batch,
    ) -> io::Result<Turn> {
        let position = buffer.span().start;
        if self.workers.is_none() && position >= self.next_try {
            let wanted = (batch.readings.len() + batch.room()).max(FEWEST_READINGS) as u64;
            let bytes = (position.saturating_mul(wanted) / readings.max(1))
                .clamp(CHUNK_BYTES[0], CHUNK_BYTES[1]);
            let readings = (bytes.saturating_mul(readings) / position) as usize;
            let chunks = self.size.saturating_sub(position).div_ceil(bytes);
            let plan = Plan { start: position, bytes, readings, chunks, threads: self.threads };
            let file = Text::new(Arc::clone(&self.files.1), text.mark_bytes, buffer.max_line());
            self.workers = Workers::start(plan, &file, || decoder.fast_path(text.is_utf8))?;
        }
        let Some(workers) = &mut self.workers else { return Ok(Turn::Decoder(usize::MAX)) };

        let asked = Instant::now();
        let next = workers.first_from(position);
        if batch.readings.is_empty() {
            *batch.waited.get_or_insert_default() += asked.elapsed();
        }
        match next {
            Some(Chunk { span, .. }) if span.start > position => {
                Ok(Turn::Decoder((span.start - position) as usize))
            }
            Some(_) if !batch.readings.is_empty() => Ok(Turn::NextBatch),
            Some(chunk) if decoder.skip(&chunk.passage) => {
                mem::swap(&mut batch.readings, &mut chunk.readings);
                mem::swap(&mut batch.outline, &mut chunk.outline);
                let &mut Chunk { used, missing, unlisted, .. } = chunk;
                let end = chunk.span.end;
                self.progress.0.bytes_read.fetch_add(end.wrapping_sub(buffer.span().end), Relaxed);
                buffer.skip_to(end);
                self.files.0.seek(SeekFrom::Start(end + text.mark_bytes))?;
                workers.pass(true);
                Ok(Turn::Taken { used, missing, unlisted })
            }
            _ => {
                let paid = workers.used > 2 * self.threads;
                self.backoff = if paid { 1 } else { MAX_BACKOFF.min(2 * self.backoff) };
                self.next_try = position + self.backoff * workers.plan.bytes;
                self.workers = None;
                Ok(Turn::Decoder(usize::MAX))
            }
        }
    }

    /// The ordinary decoder cannot stop where the next chunk begins, which must be within a record.
    pub(super) fn pass_over_next(&mut self) {
        self.workers.iter_mut().for_each(|workers| workers.pass(false));
    }
}
