use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// An instant, as nanoseconds since 1970 in UTC: the years 1678 to 2261.
///
/// It displays as, and parses from, RFC 3339.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(i64);

impl Timestamp {
    pub(crate) const MIN: Self = Self(i64::MIN);
    pub(crate) const MAX: Self = Self(i64::MAX);

    /// The instant this many nanoseconds after 1970.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// The instant this many seconds after 1970, or the nearest that can be represented.
    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(NANOS_PER_SECOND))
    }

    /// Nanoseconds since 1970.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(if self > earlier { self.0.abs_diff(earlier.0) } else { 0 })
    }

    /// The instant `span` later, or the last that can be represented.
    #[must_use]
    pub fn saturating_add(self, span: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(nanos(span)))
    }

    /// The instant `span` earlier, or the first that can be represented.
    #[must_use]
    pub fn saturating_sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(nanos(span)))
    }

    /// The first multiple of `length` after this, or the last instant that can be represented.
    pub(crate) fn next_multiple(self, length: Duration) -> Self {
        let length = length.as_nanos().max(1) as i128;
        let next = (i128::from(self.0).div_euclid(length) + 1) * length;
        Self(next.try_into().unwrap_or(i64::MAX))
    }
}

/// Reads a length of time such as `250ms`, `1h30m` or `2d`. A day is 24 hours.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    let span: jiff::Span = text.parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// The nanoseconds in `span`, or as many as fit.
pub(crate) fn nanos(span: Duration) -> u64 {
    span.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // jiff's range is far wider than ours, so the conversion holds.
        let instant = jiff::Timestamp::from_nanosecond(self.0.into()).map_err(|_| fmt::Error)?;
        f.pad(&instant.to_string())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let instant: jiff::Timestamp = text.parse().map_err(|_| {
            Error::input(format!("expected a time such as 2017-01-01T08:30:00Z, found {text:?}"))
        })?;
        let nanos = instant.as_nanosecond().try_into().map_err(|_| {
            Error::input(format!("expected a time in the years 1678 to 2261, found {text:?}"))
        })?;
        Ok(Self(nanos))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_round_trips_over_the_whole_range() {
        for nanos in [i64::MIN, -1, 0, 1_483_228_801_000_000_000, i64::MAX] {
            let time = Timestamp::from_nanos(nanos);
            assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
        let time: Timestamp = "2017-01-01T01:00:01+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2017-01-01T00:00:01Z");
        assert!("2300-01-01T00:00:00Z".parse::<Timestamp>().is_err());
    }

    #[test]
    fn arithmetic_saturates() {
        let last = Timestamp::from_nanos(i64::MAX);
        assert_eq!(last.since(Timestamp::MIN), Duration::from_nanos(u64::MAX));
        assert_eq!(Timestamp::MIN.since(last), Duration::ZERO);
        assert_eq!(Timestamp::MIN.saturating_add(Duration::MAX), last);
        assert_eq!(last.saturating_sub(Duration::MAX), Timestamp::MIN);
    }
}
