//! Errors that say where, what was found and what was expected.

use std::{
    any::Any,
    fmt, io,
    ops::RangeInclusive,
    panic::{self, AssertUnwindSafe},
};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a run could not start or go on.
///
/// Its text is complete: it names the place, if there is one, and the cause. `Debug` gives the
/// same text, since that is what a `main` that returns the error prints.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    place: Option<String>,
    line: Option<u64>,
    cause: Cause,
}

/// The broad class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is impossible, or conflicts with another.
    Parameter,
    /// The input is malformed, ambiguous or past a limit.
    Input,
    /// Reading or writing failed.
    Io(io::ErrorKind),
    /// Saved state is damaged, in use, or does not fit this run.
    State,
    /// A stage of the pipeline panicked.
    Panic,
    /// A user's stage, source or sink failed; see [`Error::other`].
    Other,
}

impl Error {
    /// Wraps the failure of your own stage, source or sink.
    pub fn other(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Other, cause)
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self(Box::new(Details { kind, place: None, line: None, cause: cause.into() }))
    }

    /// Refuses a setting: "`name` must be `expected`, found `found`".
    pub(crate) fn parameter(
        name: &str,
        expected: impl fmt::Display,
        found: impl fmt::Display,
    ) -> Self {
        Self::new(ErrorKind::Parameter, format!("{name} must be {expected}, found {found}"))
    }

    /// Refuses input that is malformed, ambiguous or past a limit, as a source of your own may.
    pub fn input(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    /// Refuses settings that conflict, or one that is impossible in a way that needs more words.
    pub(crate) fn usage(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Parameter, cause)
    }

    /// Names the file, URL or stage where it happened, unless a place is named already.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Names the line of the input, counted from 1, unless one is named already.
    #[must_use]
    pub fn on_line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// The broad class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether a wait was cut short by a request to stop.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.kind() == ErrorKind::Io(io::ErrorKind::Interrupted)
    }

    /// Its cause, if that is a `T`.
    pub(crate) fn cause_as<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.0.cause.downcast_ref()
    }

    /// The line of the input, counted from 1, if one is to blame.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.place, self.0.line) {
            (Some(place), Some(line)) => write!(f, "{place}, line {line}: ")?,
            (Some(place), None) => write!(f, "{place}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        self.0.cause.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    // The cause's own text is already part of ours.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error)
    }
}

/// Refuses the setting `name` unless its `value` is in `range`.
pub(crate) fn within<T>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()>
where
    T: PartialOrd + fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::parameter(name, format_args!("from {} to {}", range.start(), range.end()), value))
}

/// Runs users' code, and turns its panic into an error that names the `stage`.
#[inline(always)]
pub(crate) fn guard<T>(stage: &'static str, run: impl FnOnce() -> Result<T>) -> Result<T> {
    // Nothing that a panic left half-changed is used again: the error ends the run.
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| Err(panicked(stage, panic)))
}

#[cold]
fn panicked(stage: &str, panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message");
    Error::new(ErrorKind::Panic, format!("the {stage} panicked: {text}"))
}
