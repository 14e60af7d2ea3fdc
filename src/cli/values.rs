//! Parsers for the values of flags.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// A length of time that may be zero, such as `0`, `250ms`, `30s` or `2d`.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let parse = || {
        let span: Span = text.parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let length = if text == "0" { Some(Duration::ZERO) } else { parse() };
    length.ok_or_else(|| "expected a length of time, such as 250ms, 30s, 5m, 2h or 7d".into())
}

pub(super) fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|length| !length.is_zero())
        .ok_or_else(|| "must be longer than zero".into())
}

/// Readings a second.
pub(super) fn rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate: &f64| *rate > 0.0 && rate.is_finite());
    rate.ok_or_else(|| "expected a number of readings a second, above 0".into())
}
