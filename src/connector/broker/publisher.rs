//! A sink that sends results to a broker.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::{
    Address, Link,
    link::LinkThread,
    protocol::{Protocol, SendQueue},
};
use crate::{
    error::Result,
    runtime::{Sink, source::POLL_TIMEOUT},
};

/// How many messages may await their confirmation before the sink blocks.
const MAX_UNCONFIRMED: usize = 4096;
/// How long the sink still waits for a confirmation once it has been told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A [`Sink`] that sends each payload as one message, at least once and in order.
///
/// Made by [`Broker::publish`](super::Broker::publish). It takes anything that turns into bytes,
/// such as a `String`; [`encoding`](Self::encoding) makes it take your own type.
///
/// While the broker is away it keeps 4,096 messages, and then blocks. A message that was not
/// confirmed is sent again on the next connection. [`save`](Sink::save) waits until all are.
pub struct Publisher {
    link: Link,
    payloads: UnboundedSender<Vec<u8>>,
    confirmations: Receiver<()>,
    unconfirmed: usize,
    stop: Arc<AtomicBool>,
    _thread: LinkThread,
}

impl Publisher {
    pub(super) fn new(address: Address, protocol: Arc<dyn Protocol>, link: Link) -> Result<Self> {
        protocol.destination().map_err(|error| error.at(&address))?;
        let ((payloads, waiting), (sender, confirmations)) =
            (unbounded_channel(), crossbeam_channel::unbounded());
        let mut queue = SendQueue {
            link: link.clone(),
            waiting,
            unconfirmed: [].into(),
            sent: 0,
            closed_on: 0,
            confirmations: sender,
        };
        let _thread = link.spawn(async move || {
            queue.sent = 0;
            protocol.send(&address, &mut queue).await
        })?;
        Ok(Self { link, payloads, confirmations, unconfirmed: 0, stop: Arc::default(), _thread })
    }

    /// Once `stop` is set, fails rather than wait more than five seconds for the broker.
    #[must_use]
    pub fn give_up_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.stop = stop;
        self
    }

    /// A handle on the connection, which stays current after the sink is given to a pipeline.
    pub fn link(&self) -> Link {
        self.link.clone()
    }

    /// A sink for results of any type, which `encode` turns into payloads.
    pub fn encoding<T, P: Into<Vec<u8>>>(self, encode: impl FnMut(T) -> P) -> impl Sink<T> {
        struct Encoding<F>(Publisher, F);

        impl<T, P: Into<Vec<u8>>, F: FnMut(T) -> P> Sink<T> for Encoding<F> {
            fn write(&mut self, result: T) -> Result<()> {
                self.0.send(self.1(result).into())
            }

            fn save(&mut self) -> Result<Vec<u8>> {
                Sink::<P>::save(&mut self.0)
            }

            fn restore(&mut self, saved: &[u8]) -> Result<()> {
                Sink::<P>::restore(&mut self.0, saved)
            }
        }

        Encoding(self, encode)
    }

    pub(crate) fn send(&mut self, payload: Vec<u8>) -> Result<()> {
        self.settle(MAX_UNCONFIRMED - 1)?;
        self.unconfirmed += 1;
        self.link.enqueue(payload.len());
        // If the connection has been given up, the next `settle` says why.
        _ = self.payloads.send(payload);
        Ok(())
    }

    /// Waits until at most `most` messages are unconfirmed.
    pub(crate) fn settle(&mut self, most: usize) -> Result<()> {
        self.unconfirmed -= self.confirmations.try_iter().count();
        let mut since = Instant::now();
        loop {
            self.link.check()?;
            if self.unconfirmed <= most {
                return Ok(());
            }
            match self.confirmations.recv_timeout(POLL_TIMEOUT) {
                Ok(()) => (self.unconfirmed, since) = (self.unconfirmed - 1, Instant::now()),
                // The thread is about to record why it ended.
                Err(RecvTimeoutError::Disconnected) => std::thread::yield_now(),
                Err(_) if self.stop.load(Relaxed) && since.elapsed() > STOP_TIMEOUT => {
                    let count = self.unconfirmed;
                    let cause = format!("stopped while the broker is away; unconfirmed: {count}");
                    return Err(self.link.error(cause));
                }
                Err(_) => {}
            }
        }
    }
}

impl<P: Into<Vec<u8>>> Sink<P> for Publisher {
    fn write(&mut self, payload: P) -> Result<()> {
        self.send(payload.into())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.settle(0).map(|()| Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        self.link.trust();
        Ok(())
    }
}

impl fmt::Debug for Publisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publisher").field("link", &self.link).finish_non_exhaustive()
    }
}
