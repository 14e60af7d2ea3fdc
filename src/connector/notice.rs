use std::fmt;

pub(super) type Listener = Box<dyn FnMut(&Notice<'_>) + Send>;

/// Something that a source tells its user, short of an error.
///
/// It displays as one line that names the input.
#[derive(Clone, Copy, Debug)]
pub struct Notice<'a> {
    pub(super) kind: NoticeKind,
    pub(super) input: &'a str,
    pub(super) message: &'a str,
    pub(super) row: Option<(u64, &'a [u8])>,
}

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeKind {
    /// How an input is being read: its format, layout and sensors.
    Understood,
    /// Something about an input that may be a mistake.
    Warning,
    /// A malformed row that was skipped.
    Rejected,
}

impl Notice<'_> {
    /// What it is about.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    /// The name of the input.
    pub fn input(&self) -> &str {
        self.input
    }

    /// What there is to say; for a rejected row, the cause.
    pub fn message(&self) -> &str {
        self.message
    }

    /// A rejected row's line, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.row.map(|(line, _)| line)
    }

    /// A rejected row as it was read. It may not be safe to show on a terminal.
    pub fn text(&self) -> Option<&[u8]> {
        self.row.map(|(_, text)| text)
    }
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "{}, line {line}: {}", self.input, self.message),
            None => write!(f, "{}: {}", self.input, self.message),
        }
    }
}
