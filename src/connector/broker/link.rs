//! A connection on a thread of its own, which answers the broker even while the run is blocked.

use std::{
    fmt, io,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use crate::{
    connector::{Notice, NoticeKind, notice::Listener},
    error::{Error, ErrorKind, Result, guard},
};

/// How long a broker may take to answer before it counts as lost.
pub(in crate::connector) const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a broker that has never answered is tried. The URL may simply be wrong.
const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MIN_BACKOFF: Duration = Duration::from_millis(100);
/// Retries stay frequent, because a broker that is back queues only so much for an absent client.
const MAX_BACKOFF: Duration = Duration::from_secs(2);
/// How long the last acknowledgements may take to go out.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

/// Why a connection ended.
#[derive(Debug)]
pub(in crate::connector) enum Disconnect {
    Lost(String),
    /// The broker closed it, and gave no reason.
    Closed,
    /// This is final if the broker was never reached. Otherwise it may just be starting again.
    Refused(String),
    /// Trying again cannot help.
    Fatal(String),
}

impl From<tokio::time::error::Elapsed> for Disconnect {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Lost("it does not answer".into())
    }
}

/// The state of the connection to a broker.
///
/// It stays current while the source or sink runs, and any thread can read a clone.
#[derive(Clone)]
pub struct Link(Arc<Shared>);

#[derive(Default)]
struct Shared {
    name: String,
    state: Mutex<LinkState>,
    listener: Mutex<Option<Listener>>,
    waiting: AtomicUsize,
    waiting_bytes: AtomicUsize,
}

#[derive(Default)]
struct LinkState {
    /// When the broker last answered; `None` while there is no connection.
    heard: Option<Instant>,
    /// Whether this run or an earlier one has connected.
    reached: bool,
    losses: u64,
    dropped: u64,
    failure: Option<String>,
    /// The warnings that are not to be given again.
    warned: Vec<String>,
}

impl Link {
    /// Whether it is connected now.
    pub fn is_up(&self) -> bool {
        self.state().heard.is_some()
    }

    /// How often the connection has been lost.
    pub fn losses(&self) -> u64 {
        self.state().losses
    }

    /// Messages that have come and are not yet read, or are written and not yet confirmed.
    pub fn waiting(&self) -> u64 {
        self.0.waiting.load(Relaxed) as u64
    }

    /// Messages sent at most once (MQTT's QoS 0) that were dropped, because too many waited.
    pub fn dropped(&self) -> u64 {
        self.state().dropped
    }

    pub(in crate::connector) fn new(name: String, listener: Option<Listener>) -> Self {
        Self(Arc::new(Shared { name, listener: Mutex::new(listener), ..Shared::default() }))
    }

    pub(super) fn enqueue(&self, bytes: usize) {
        self.0.waiting.fetch_add(1, Relaxed);
        self.0.waiting_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn dequeue(&self, bytes: usize) {
        self.0.waiting.fetch_sub(1, Relaxed);
        self.0.waiting_bytes.fetch_sub(bytes, Relaxed);
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.0.waiting_bytes.load(Relaxed)
    }

    fn state(&self) -> MutexGuard<'_, LinkState> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::connector) fn name(&self) -> &str {
        &self.0.name
    }

    pub(in crate::connector) fn pass_on(&self, notice: &Notice<'_>) {
        if let Ok(mut listener) = self.0.listener.lock()
            && let Some(listener) = &mut *listener
        {
            listener(notice);
        }
    }

    pub(in crate::connector) fn warn(&self, message: &str) {
        self.tell(NoticeKind::Warning, message);
    }

    /// Like `warn`, for what every connection would find again.
    pub(in crate::connector) fn warn_once(&self, message: &str) {
        let mut state = self.state();
        if !state.warned.iter().any(|warned| warned == message) {
            state.warned.push(message.to_owned());
            drop(state);
            self.warn(message);
        }
    }

    pub(in crate::connector) fn tell(&self, kind: NoticeKind, message: &str) {
        self.pass_on(&Notice { kind, input: self.name(), message, row: None });
    }

    /// Records that the connection is ready for use.
    pub(in crate::connector) fn up(&self, message: &str) {
        let mut state = self.state();
        (state.heard, state.reached) = (Some(Instant::now()), true);
        drop(state);
        self.tell(NoticeKind::Understood, message);
    }

    /// Records a lost connection, for a client library that reconnects by itself.
    #[cfg(feature = "kafka")]
    pub(in crate::connector) fn lose(&self, cause: &str) {
        let mut state = self.state();
        (state.heard, state.losses) = (None, state.losses + 1);
        drop(state);
        self.warn(&format!("lost the broker: {cause}; reconnecting"));
    }

    /// Records a sign of life from the broker.
    pub(in crate::connector) fn hear(&self) {
        if let Some(heard) = &mut self.state().heard {
            *heard = Instant::now();
        }
    }

    pub(super) fn was_heard_within(&self, span: Duration) -> bool {
        self.state().heard.is_some_and(|heard| heard.elapsed() < span)
    }

    pub(super) fn count_dropped(&self) {
        self.state().dropped += 1;
        if self.dropped().is_power_of_two() {
            let count = self.dropped();
            self.warn(&format!("too many QoS 0 messages are waiting; dropped so far: {count}"));
        }
    }

    /// Records that an earlier run reached this broker, so it is retried without end.
    pub(super) fn trust(&self) {
        self.state().reached = true;
    }

    /// Fails if the connection has been given up.
    pub(super) fn check(&self) -> Result<()> {
        let failure = self.state().failure.clone();
        failure.map_or(Ok(()), |cause| Err(self.error(cause)))
    }

    pub(in crate::connector) fn error(&self, cause: String) -> Error {
        Error::new(ErrorKind::Io(io::ErrorKind::NotConnected), cause).at(self)
    }

    /// Runs `connection` on a new thread, again and again until it returns `Ok`.
    pub(super) fn spawn(
        &self,
        connection: impl AsyncFnMut() -> Result<(), Disconnect> + Send + 'static,
    ) -> Result<LinkThread> {
        let ((_abort, aborted), (running, ended)) = (oneshot::channel(), mpsc::channel());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let link = self.clone();
        thread::Builder::new().name("broker".into()).spawn(move || {
            let _running = running;
            let work = async {
                tokio::select! {
                    outcome = link.retry(connection) => outcome,
                    _ = aborted => Ok(()),
                }
            };
            let failure = guard("connection", || runtime.block_on(work)).err();
            let mut state = link.state();
            (state.heard, state.failure) = (None, failure.map(|error| error.to_string()));
            drop(state);
            runtime.shutdown_background();
        })?;
        Ok(LinkThread { link: self.clone(), ended, _abort })
    }

    async fn retry(
        &self,
        mut connection: impl AsyncFnMut() -> Result<(), Disconnect>,
    ) -> Result<()> {
        let (first, mut pause, mut told) = (Instant::now(), MIN_BACKOFF, String::new());
        loop {
            let started = Instant::now();
            let Err(disconnect) = connection().await else { return Ok(()) };
            let (was_up, reached) = {
                let mut state = self.state();
                state.losses += u64::from(state.heard.is_some());
                (state.heard.take().is_some(), state.reached)
            };
            let cause = match disconnect {
                Disconnect::Fatal(cause) => return Err(Error::other(cause)),
                Disconnect::Refused(cause) if !reached => return Err(cannot_connect(&cause)),
                Disconnect::Lost(cause) | Disconnect::Refused(cause) => cause,
                Disconnect::Closed => "it closed the connection".into(),
            };
            if !reached && first.elapsed() > FIRST_CONNECT_TIMEOUT {
                return Err(cannot_connect(&cause));
            }
            if was_up {
                self.warn(&format!("lost the broker: {cause}; reconnecting"));
            } else if cause != told {
                self.warn(&format!("{}; trying again", cannot_connect(&cause)));
            }
            told = cause;
            if was_up && started.elapsed() > MAX_BACKOFF {
                pause = MIN_BACKOFF;
            }
            // The pause is random, so that a broker's clients do not all come back at once.
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = MAX_BACKOFF.min(pause * 2);
        }
    }
}

fn cannot_connect(cause: &str) -> Error {
    Error::other(format!("cannot connect: {cause}"))
}

/// The broker's URL, without credentials.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("to", &self.name()).field("up", &self.is_up()).finish()
    }
}

/// Ends a link's thread when it is dropped. Drop the channel that feeds the thread first: that
/// tells it to close the connection cleanly.
#[derive(Debug)]
pub(super) struct LinkThread {
    link: Link,
    ended: mpsc::Receiver<()>,
    _abort: oneshot::Sender<()>,
}

impl Drop for LinkThread {
    fn drop(&mut self) {
        if self.link.is_up() {
            _ = self.ended.recv_timeout(CLOSE_TIMEOUT);
        }
    }
}
