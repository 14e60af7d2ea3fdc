//! Why a reading is an anomaly, as numbers and as a sentence.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::codec::forms;

/// What is odd about a sensor. It displays as one word, such as `stuck`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// The value is outside its usual range.
    Value,
    /// The value is too far from the level just before it.
    Jump,
    /// The recent average is outside its usual range.
    Level,
    /// The recent average is too far from the longer one.
    Trend,
    /// The value is ordinary, but not after the ones before it.
    Pattern,
    /// The sequence of states that ends at the value is improbable.
    Sequence,
    /// The signal has stayed at one level for too many readings.
    Stay,
    /// The sensor has given exactly the same value for too many readings.
    Stuck,
    /// The sensor has given no reading for too many seconds.
    Silence,
    /// The detector gave no reason.
    Other,
    /// The readings that end with the value are unlike any stretch before them.
    Shape,
    /// The hour's average is unusual for that time of the day or week.
    Calendar,
    /// The level has been rising for so many seconds, after being steady.
    Rising,
    /// The level has been falling for so many seconds, after being steady.
    Falling,
    /// A value has lasted for too many seconds, or too few.
    Duration,
    /// A counter gains too much an hour, or too little.
    Rate,
    /// A regular cycle took too many seconds, or too few.
    Cycle,
    // A cause is stored by its position and its name, so new ones go here.
}

impl Cause {
    /// The word that it displays as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Jump => "jump",
            Self::Level => "level",
            Self::Trend => "trend",
            Self::Pattern => "pattern",
            Self::Sequence => "sequence",
            Self::Stay => "stay",
            Self::Stuck => "stuck",
            Self::Silence => "silence",
            Self::Other => "other",
            Self::Shape => "shape",
            Self::Calendar => "calendar",
            Self::Rising => "rising",
            Self::Falling => "falling",
            Self::Duration => "duration",
            Self::Rate => "rate",
            Self::Cycle => "cycle",
        }
    }

    /// Whether what is seen is a length of time or a number of readings, and not a value.
    pub(crate) fn is_length(self) -> bool {
        use Cause::*;
        matches!(self, Stay | Stuck | Silence | Rising | Falling | Duration | Cycle)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Why a reading is an anomaly: what was seen, what was expected, and how rare that is.
///
/// It displays as a sentence.
///
/// ```
/// use streamlearner::{Cause, Explanation};
///
/// let why = Explanation::new(Cause::Value, 97.25)
///     .with_expected(18.0312..=24.4871)
///     .with_rarity(5000.0);
/// assert_eq!(
///     why.to_string(),
///     "The value 97.25 is out of range; expected 18.03 to 24.49; about 1 in 5000 readings."
/// );
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Explanation {
    pub(super) cause: Cause,
    pub(super) seen: f64,
    pub(super) expected: Option<(f64, f64)>,
    pub(super) rarity: Option<f64>,
}

forms! {
    struct Explanation {
        cause: Cause,
        seen: f64,
        expected: Option<(f64, f64)>,
        rarity: Option<f64>,
    }
}

impl Explanation {
    /// What is odd, and what was [`seen`](Self::seen).
    pub fn new(cause: Cause, seen: f64) -> Self {
        Self { cause, seen, expected: None, rarity: None }
    }

    /// Adds what would have been ordinary, in the units of what was seen.
    #[must_use]
    pub fn with_expected(self, range: RangeInclusive<f64>) -> Self {
        Self { expected: Some(range.into_inner()), ..self }
    }

    /// Adds that this happens about once in so many `readings`.
    #[must_use]
    pub fn with_rarity(self, readings: f64) -> Self {
        Self { rarity: Some(readings.round()), ..self }
    }

    pub(crate) fn with_cause(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub(crate) fn with_seen(self, seen: f64) -> Self {
        Self { seen, ..self }
    }

    /// Changes both ends of what was expected, if those are values.
    pub(crate) fn map_expected(self, change: impl Fn(f64) -> f64) -> Self {
        let change = |end| if self.cause.is_length() { end } else { change(end) };
        Self { expected: self.expected.map(|(low, high)| (change(low), change(high))), ..self }
    }

    /// What is odd.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// A value or an average in the sensor's units; but a number of readings for [`Cause::Stay`]
    /// and [`Cause::Stuck`], of seconds for [`Cause::Silence`], [`Cause::Duration`],
    /// [`Cause::Cycle`], [`Cause::Rising`] and [`Cause::Falling`], and of units an hour for
    /// [`Cause::Rate`].
    pub fn seen(&self) -> f64 {
        self.seen
    }

    /// What would have been ordinary.
    pub fn expected(&self) -> Option<RangeInclusive<f64>> {
        self.expected.map(|(low, high)| low..=high)
    }

    /// This happens about once in so many readings.
    pub fn rarity(&self) -> Option<f64> {
        self.rarity
    }

    /// Enough significant digits to tell the numbers apart, and two more.
    fn digits(&self) -> usize {
        let (low, high) = self.expected.unwrap_or((self.seen, self.seen));
        let size = self.seen.abs().max(low.abs()).max(high.abs());
        let gaps = [high - low, self.seen - high, self.seen - low].map(f64::abs);
        let finest = gaps.into_iter().filter(|&gap| gap > 0.0).fold(size, f64::min);
        ((size / finest).log10() as usize).saturating_add(3).clamp(4, 17)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |number| Rounded(number, self.digits());
        let seen = short(self.seen);
        match self.cause {
            Cause::Value => write!(f, "The value {seen} is out of range"),
            Cause::Jump => write!(f, "The value jumped to {seen}"),
            Cause::Level => write!(f, "The recent average {seen} is out of range"),
            Cause::Trend => write!(f, "The recent average moved unusually fast, to {seen}"),
            Cause::Pattern => write!(f, "The value {seen} breaks the usual pattern"),
            Cause::Sequence => write!(f, "The value {seen} ends an unlikely sequence of states"),
            Cause::Stay => write!(f, "The signal has stayed at one level for {seen} readings"),
            Cause::Stuck => write!(f, "The sensor has given the same value for {seen} readings"),
            Cause::Silence => write!(f, "The sensor has been silent for {seen} seconds"),
            Cause::Other => write!(f, "The detector found the value {seen} odd"),
            Cause::Shape => write!(f, "The readings up to {seen} have a shape not seen lately"),
            Cause::Calendar => write!(f, "The hour's average {seen} is unusual for this time"),
            Cause::Rising => write!(f, "The level has been rising for {}", Seconds(self.seen)),
            Cause::Falling => write!(f, "The level has been falling for {}", Seconds(self.seen)),
            Cause::Duration => write!(f, "One value has lasted {}", Seconds(self.seen)),
            Cause::Cycle => write!(f, "A cycle took {}", Seconds(self.seen)),
            Cause::Rate => write!(f, "The counter is gaining an unusual {seen} an hour"),
        }?;
        if let Some((low, high)) = self.expected {
            let (start, end) = (short(low), short(high));
            match self.cause {
                Cause::Stay | Cause::Stuck | Cause::Silence => {
                    write!(f, "; expected at most {end}")
                }
                Cause::Duration | Cause::Cycle
                    if Seconds(low).to_string() == Seconds(high).to_string() =>
                {
                    write!(f, "; expected {}", Seconds(low))
                }
                Cause::Duration | Cause::Cycle => {
                    write!(f, "; expected {} to {}", Seconds(low), Seconds(high))
                }
                Cause::Sequence | Cause::Other => {
                    write!(f, "; recent values were {start} to {end}")
                }
                _ if low == high => write!(f, "; expected {end}"),
                _ => write!(f, "; expected {start} to {end}"),
            }?;
        }
        if let Some(readings) = self.rarity {
            write!(f, "; about 1 in {} readings", Rounded(readings, 2))?;
        }
        f.write_str(".")
    }
}

/// A length of time, in the largest unit of which it has at least two.
struct Seconds(f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(86_400.0, "day"), (3_600.0, "hour"), (60.0, "minute")];
        let (length, unit) =
            units.into_iter().find(|(length, _)| self.0 >= 2.0 * length).unwrap_or((1.0, "second"));
        let number =
            Rounded(self.0 / length, if self.0 / length < 100.0 { 2 } else { 3 }).to_string();
        write!(f, "{number} {unit}{}", if number == "1" { "" } else { "s" })
    }
}

/// A number, to so many significant digits.
struct Rounded(f64, usize);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(number, digits) = *self;
        let text = format!("{number:.*e}", digits - 1);
        let rounded = text.parse().ok().filter(|it: &f64| it.is_finite()).unwrap_or(number);
        if rounded == 0.0 || (1e-6..1e15).contains(&rounded.abs()) {
            write!(f, "{rounded}")
        } else {
            write!(f, "{rounded:e}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_tell_them_apart() {
        for (seen, low, high, text) in [
            (5.000_000_001, 5.0, 5.0, "5.000000001 is out of range; expected 5."),
            (1e300, -1.0, 1.0, "1e300 is out of range; expected -1 to 1."),
            (0.0, 0.123_456, 0.234_567, "0 is out of range; expected 0.1235 to 0.2346."),
        ] {
            let why = Explanation::new(Cause::Value, seen).with_expected(low..=high);
            assert_eq!(why.to_string(), format!("The value {text}"));
        }
    }
}
