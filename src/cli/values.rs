//! Parsers for the values of flags.

use std::time::Duration;

use crate::event::parse_duration;

/// A length of time that may be zero, such as `0`, `250ms`, `30s` or `2d`.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let length = if text == "0" { Some(Duration::ZERO) } else { parse_duration(text) };
    length.ok_or_else(|| "expected a length of time, such as 250ms, 30s, 5m, 2h or 7d".into())
}

pub(super) fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|length| !length.is_zero())
        .ok_or_else(|| "must be longer than zero".into())
}

/// How arrivals are spaced.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Spacing {
    /// Evenly
    Fixed,
    /// At random, each independent of the others
    Poisson,
}

pub(super) fn above_zero(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("expected a number above 0")
}
