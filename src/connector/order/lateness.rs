use std::time::Duration;

/// How far behind its machine's clock a reading may be, and still be put in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lateness {
    /// Each reading is held until its machine's clock is this far past it. Zero, the default,
    /// holds nothing.
    Within(Duration),
    /// The whole input is read, and then sorted.
    All,
}

impl Default for Lateness {
    fn default() -> Self {
        Self::Within(Duration::ZERO)
    }
}

impl From<Duration> for Lateness {
    fn from(span: Duration) -> Self {
        Self::Within(span)
    }
}
