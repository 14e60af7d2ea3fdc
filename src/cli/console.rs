//! All that goes to standard error: messages, and the progress bar.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::Mutex,
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

use super::signals;
pub(super) use crate::report::text::{counted, number};
use crate::{
    connector::Progress,
    error::Result,
    format::printable,
    job::{Job, Messages, Runner, Status},
    metrics::lock,
};

/// The bar that is showing, which messages must get round.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Writes one line, in which users' text cannot act as escape codes.
pub(super) fn say(message: impl Display) {
    let line = printable(&message.to_string()) + "\n";
    // There is nowhere left to report that standard error is closed.
    let write = || _ = io::stderr().write_all(line.as_bytes());
    match lock(&BAR).clone() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

pub(super) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub(super) fn messages() -> Messages {
    Messages::new(say)
}

/// A runner that shows its messages and its progress, and stops on a signal.
pub(super) fn runner<'a>(
    job: &'a Job,
    on_start: impl FnOnce(Status) -> Result<()> + 'a,
) -> Runner<'a> {
    Runner::new(job).on_message(say).stop_on_signal(signals::stop()).on_start(|status| {
        // Results on the terminal would be mixed up with a bar.
        let has_results = job.outputs.iter().any(|it| it == "-") && io::stdout().is_terminal();
        if let Some(progress) = &status.progress
            && io::stderr().is_terminal()
            && !has_results
        {
            show_bar(progress.clone());
        }
        on_start(status)
    })
}

/// Shows how much of the input has been read, until [`clear_bar`].
fn show_bar(progress: Progress) {
    let template = match progress.bytes_total() {
        Some(_) => "{wide_bar} {percent:>3}% of {total_bytes}, {eta} left",
        None => "{spinner} {bytes} read in {elapsed}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    *lock(&BAR) = Some(ProgressBar::new(progress.bytes_total().unwrap_or(0)).with_style(style));
    // If no thread can be had, the run goes on with a bar that does not move.
    let _ = thread::Builder::new().name("progress".into()).spawn(move || {
        loop {
            thread::sleep(Duration::from_millis(100));
            let Some(bar) = &*lock(&BAR) else { return };
            bar.set_position(progress.bytes_read());
        }
    });
}

pub(super) fn clear_bar() {
    if let Some(bar) = lock(&BAR).take() {
        bar.finish_and_clear();
    }
}
