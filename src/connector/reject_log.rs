//! What becomes of bad rows, whatever their format.

use std::{
    io::{self, Write},
    path::Path,
    sync::atomic::Ordering::Relaxed,
};

use super::{
    Notice, NoticeKind, Progress,
    notice::Listener,
    settings::ReadSettings,
    writer::{Mark, Opening, OutputFile},
};
use crate::{
    error::{Error, Result},
    format::{Decoded, Note, Reject},
};

/// Counts and reports what decoders leave out, one input after another.
pub(super) struct RejectLog {
    pub(super) progress: Progress,
    /// Whether an input with no rows is sound, as the results of a detector that found nothing are.
    reads_results: bool,
    strict: bool,
    listener: Option<Listener>,
    rejects: Option<Rejects>,
    counts: InputCounts,
}

/// Where rejected rows are written.
enum Rejects {
    Stream(Box<dyn Write + Send>),
    File(OutputFile),
}

/// What has been found in the current input.
#[derive(Default)]
struct InputCounts {
    readings: usize,
    rejected: u64,
    missing: u64,
    unlisted: u64,
    first_reject: Option<Reject>,
    #[cfg(feature = "_broker")]
    noted: std::collections::HashSet<String>,
}

impl RejectLog {
    /// Takes the listener and the writer of rejects out of `settings`.
    pub(super) fn new(progress: Progress, settings: &mut ReadSettings) -> Self {
        Self {
            progress,
            reads_results: settings.context.table.results,
            strict: settings.strict,
            listener: settings.listener.take(),
            rejects: settings.rejects.take().map(Rejects::Stream),
            counts: InputCounts::default(),
        }
    }

    /// Writes rejected rows to a file, which goes on from a checkpoint as an output does.
    pub(super) fn write_to(&mut self, path: &Path, opening: Opening) -> Result<()> {
        let file =
            OutputFile::open(path, opening).map_err(|it| Error::from(it).at(path.display()))?;
        self.rejects = Some(Rejects::File(file));
        Ok(())
    }

    pub(super) fn save(&mut self) -> Result<Option<Mark>> {
        let Some(Rejects::File(file)) = &mut self.rejects else { return Ok(None) };
        file.write(b"", b"").and_then(|()| file.save()).map(Some).map_err(failed)
    }

    pub(super) fn restore(&mut self, mark: Option<Mark>) -> Result<()> {
        let Some(Rejects::File(file)) = &mut self.rejects else { return Ok(()) };
        file.restore(mark).map_err(failed)
    }

    /// Counts and reports what `decoded` has gained since it held `before` readings. In strict
    /// mode, fails at the first reject and removes the readings after it.
    pub(super) fn record(&mut self, input: &str, before: usize, decoded: Decoded) -> Result<()> {
        self.counts.readings += decoded.readings.len() - before;
        self.counts.missing += decoded.missing;
        self.counts.unlisted += decoded.unlisted;
        self.progress.0.missing.fetch_add(decoded.missing, Relaxed);
        self.progress.0.unlisted.fetch_add(decoded.unlisted, Relaxed);
        for note in &decoded.notes {
            let (kind, message) = match note {
                Note::Understood(message) => (NoticeKind::Understood, message),
                Note::Warning(message) => (NoticeKind::Warning, message),
            };
            self.tell(&Notice { kind, input, message, row: None });
        }
        for reject in decoded.rejects {
            self.write_reject(input, &reject)?;
            if self.strict {
                decoded.readings.truncate(reject.after);
                return Err(Error::input(reject.cause).on_line(reject.line));
            }
            self.counts.rejected += 1;
            self.progress.0.rejected.fetch_add(1, Relaxed);
            let row = Some((reject.line, &reject.text[..]));
            self.tell(&Notice { kind: NoticeKind::Rejected, input, message: &reject.cause, row });
            self.counts.first_reject.get_or_insert(reject);
        }
        Ok(())
    }

    /// Like [`record`](Self::record) for a message. A note that messages share is given only once.
    #[cfg(feature = "_broker")]
    pub(super) fn record_message(
        &mut self,
        input: &str,
        before: usize,
        mut decoded: Decoded,
    ) -> Result<()> {
        /// How many kinds of message are described.
        const MOST_NOTES: usize = 10;
        let noted = &mut self.counts.noted;
        decoded.notes.retain(|(Note::Understood(text) | Note::Warning(text))| {
            noted.len() < MOST_NOTES && noted.insert(text.clone())
        });
        self.record(input, before, decoded)
    }

    /// Ends the current `input`, and says whether it had readings or `is_sound` without.
    ///
    /// If not, that is an error. But where an input `may_be_empty`, one that merely has no values
    /// gets a warning.
    pub(super) fn close(
        &mut self,
        input: &str,
        is_sound: bool,
        may_be_empty: bool,
    ) -> Result<bool> {
        let counts = std::mem::take(&mut self.counts);
        if counts.readings > 0 || is_sound {
            return Ok(true);
        }
        let is_empty = counts.unlisted == 0 && counts.first_reject.is_none();
        let mut causes = Vec::new();
        if counts.unlisted > 0 {
            causes.push("the metadata lists none of the data's sensors".to_owned());
        }
        if counts.missing > 0 {
            causes = vec![format!("every value is empty, NaN or infinite ({})", counts.missing)];
        }
        if let Some(Reject { line, cause, .. }) = counts.first_reject {
            let count = counts.rejected;
            causes.push(format!("rows are malformed ({count}), first on line {line}: {cause}"));
        }
        if causes.is_empty() {
            if self.reads_results {
                return Ok(true);
            }
            causes.push("it has no rows with a sensor's value".to_owned());
        }
        let cause = format!("no usable reading: {}", causes.join(", and "));
        if is_empty && may_be_empty {
            self.warn(input, &cause);
            return Ok(false);
        }
        Err(if is_empty { Error::input(NoValues(cause)) } else { Error::input(cause) }.at(input))
    }

    /// Says how an input is being read.
    pub(super) fn note(&mut self, input: &str, message: &str) {
        self.tell(&Notice { kind: NoticeKind::Understood, input, message, row: None });
    }

    pub(super) fn warn(&mut self, input: &str, message: &str) {
        self.tell(&Notice { kind: NoticeKind::Warning, input, message, row: None });
    }

    fn write_reject(
        &mut self,
        input: &str,
        Reject { line, cause, text, .. }: &Reject,
    ) -> Result<()> {
        let Some(rejects) = &mut self.rejects else { return Ok(()) };
        let entry = [format!("{input}\t{line}\t{cause}\t").as_bytes(), text, b"\n"].concat();
        let written = match rejects {
            Rejects::Stream(stream) => stream.write_all(&entry).and_then(|()| stream.flush()),
            Rejects::File(file) => file.write(b"", &entry),
        };
        written.map_err(failed)
    }

    fn tell(&mut self, notice: &Notice<'_>) {
        if let Some(listener) = &mut self.listener {
            listener(notice);
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::from(error).at("the file of rejected rows")
}

/// An input has nothing wrong with it, but no value either.
#[derive(Debug)]
pub(crate) struct NoValues(String);

impl std::fmt::Display for NoValues {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for NoValues {}
