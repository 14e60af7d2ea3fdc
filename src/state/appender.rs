//! A thread that adds entries to a journal, so that the stream does not wait for the disk.

use std::{
    fs::File,
    io::{self, Write},
    panic,
    path::PathBuf,
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Sender, bounded};

use super::layout::{Kind, sync_names};
use crate::runtime::OnSafe;

/// How many entries may wait for the disk.
const QUEUE: usize = 8;

/// Dropping it waits for the entries that it has been given.
pub(super) struct Appender {
    entries: Option<Sender<(Vec<u8>, OnSafe)>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Appender {
    /// Begins the journal with this `number`.
    pub(super) fn start(folder: PathBuf, number: u64) -> io::Result<Self> {
        let (entries, receiver) = bounded::<(Vec<u8>, OnSafe)>(QUEUE);
        let append = move || {
            let mut file = File::create(Kind::Journal.path(&folder, number))?;
            sync_names(&folder)?;
            for (entry, on_safe) in receiver {
                file.write_all(&entry)?;
                file.sync_data()?;
                on_safe();
            }
            Ok(())
        };
        let thread = thread::Builder::new().name("journal".into()).spawn(append)?;
        Ok(Self { entries: Some(entries), thread: Some(thread) })
    }

    /// Calls `on_safe` once `entry` is on the disk. After a failure, it never does.
    pub(super) fn append(&mut self, entry: Vec<u8>, on_safe: OnSafe) -> io::Result<()> {
        let sent = self.entries.as_ref().is_some_and(|it| it.send((entry, on_safe)).is_ok());
        if sent { Ok(()) } else { self.finish().and(Err(io::ErrorKind::BrokenPipe.into())) }
    }

    /// Fails if an entry could not be written.
    pub(super) fn check(&mut self) -> io::Result<()> {
        if self.thread.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish()
        } else {
            Ok(())
        }
    }

    /// Returns once every entry is safe.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.entries = None;
        let Some(thread) = self.thread.take() else { return Ok(()) };
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        _ = self.finish();
    }
}

#[test]
fn only_an_entry_that_is_in_the_file_is_called_safe() {
    let (folder, (tell, told)) = (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    for (place, is_there) in [(folder.path().to_owned(), true), (folder.path().join("no"), false)] {
        let (tell, path) = (tell.clone(), Kind::Journal.path(&place, 1));
        let on_safe = Box::new(move || tell.send(std::fs::read(path).ok()).unwrap());
        let mut appender = Appender::start(place, 1).unwrap();
        let outcome = appender.append(vec![7], on_safe).and_then(|()| appender.finish());
        assert_eq!(outcome.is_ok(), is_there);
    }
    assert_eq!(Vec::from_iter(told.try_iter()), [Some(vec![7])]);
}
