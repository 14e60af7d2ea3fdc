//! Reads on another thread, so that waiting can have a deadline.

use std::{
    io::{self, Read},
    thread,
    time::Instant,
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

const PIECE_BYTES: usize = 128 << 10;
const PIECES: usize = 8;

/// A buffer, and how much of it was filled. A length of 0 means the end of the input.
type Piece = (Vec<u8>, usize);

/// Receives what a reader on another thread has read, and sends the buffers back for reuse.
pub(super) struct ReaderThread {
    filled: Receiver<io::Result<Piece>>,
    emptied: Sender<Vec<u8>>,
    next: Option<io::Result<Piece>>,
}

impl ReaderThread {
    /// Opens and reads on a new thread, which cannot be joined: a read may never return.
    pub(super) fn start<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> io::Result<Self> {
        let (send, filled) = bounded(PIECES);
        let (emptied, spare) = bounded(PIECES + 2);
        thread::Builder::new().name("reader".to_owned()).spawn(move || {
            if let Err(error) = open().and_then(|reader| read_pieces(reader, &spare, &send)) {
                send.send(Err(error)).ok();
            }
        })?;
        Ok(Self { filled, emptied, next: None })
    }

    /// Waits until a read would not block, or until `deadline`, and says which.
    pub(super) fn wait(&mut self, deadline: Instant) -> bool {
        if self.next.is_none() {
            self.next = match self.filled.recv_deadline(deadline) {
                Ok(piece) => Some(piece),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => {
                    Some(Err(io::Error::other("the reader panicked")))
                }
            };
        }
        self.next.is_some()
    }
}

/// Never blocks: [`wait`](ReaderThread::wait) first.
impl Read for ReaderThread {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut bytes, length) = self.next.take().ok_or(io::ErrorKind::WouldBlock)??;
        let count = (&bytes[..length]).read(buffer)?;
        if count < length {
            bytes.copy_within(count..length, 0);
            self.next = Some(Ok((bytes, length - count)));
        } else {
            self.emptied.try_send(bytes).ok();
        }
        Ok(count)
    }
}

fn read_pieces(
    mut reader: impl Read,
    spare: &Receiver<Vec<u8>>,
    filled: &Sender<io::Result<Piece>>,
) -> io::Result<()> {
    loop {
        let mut bytes = spare.try_recv().unwrap_or_else(|_| vec![0; PIECE_BYTES]);
        let length = match reader.read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        };
        if filled.send(Ok((bytes, length))).is_err() || length == 0 {
            return Ok(());
        }
    }
}
