//! All that goes to standard error: messages, and the progress bar.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

pub(super) use crate::report::text::{counted, number};
use crate::{connector::Progress, format::printable};

/// The bar that is showing, which messages must get round.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Writes one line, in which users' text cannot act as escape codes.
pub(super) fn say(message: impl Display) {
    let line = printable(&message.to_string()) + "\n";
    // There is nowhere left to report that standard error is closed.
    let write = || _ = io::stderr().write_all(line.as_bytes());
    match BAR.lock().ok().and_then(|bar| bar.clone()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

pub(super) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Does `work`, and on a terminal shows meanwhile how much of the input has been read.
pub(super) fn with_bar<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let template = match progress.bytes_total() {
        Some(_) => "{wide_bar} {percent:>3}% of {total_bytes}, {eta} left",
        None => "{spinner} {bytes} read in {elapsed}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::new(progress.bytes_total().unwrap_or(0)).with_style(style);
    let show = |bar| _ = BAR.lock().map(|mut showing| *showing = bar);
    show(Some(bar.clone()));
    let outcome = thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        let bar = &bar;
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_millis(100))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                bar.set_position(progress.bytes_read());
            }
        });
        work()
    });
    show(None);
    bar.finish_and_clear();
    outcome
}
