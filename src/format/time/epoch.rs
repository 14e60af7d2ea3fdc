//! Times that are written as one number.

use serde::{Deserialize, Serialize};

use super::parts::{DAY, SECOND, TimeParts, billionths, value};

/// What a time that is written as a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EpochUnit {
    /// Nanoseconds since 1970.
    #[serde(rename = "ns")]
    Nanoseconds,
    /// Microseconds since 1970.
    #[serde(rename = "us")]
    Microseconds,
    /// Milliseconds since 1970.
    #[serde(rename = "ms")]
    Milliseconds,
    /// Seconds since 1970.
    #[serde(rename = "s")]
    Seconds,
    /// Minutes since 1970.
    #[serde(rename = "min")]
    Minutes,
    /// Hours since 1970.
    #[serde(rename = "h")]
    Hours,
    /// Days since 1970.
    Days,
    /// A spreadsheet's serial date: days since 30 December 1899, in local time.
    Spreadsheet,
}

impl EpochUnit {
    fn nanos(self) -> i64 {
        match self {
            Self::Nanoseconds => 1,
            Self::Microseconds => 1_000,
            Self::Milliseconds => 1_000_000,
            Self::Seconds => SECOND,
            Self::Minutes => 60 * SECOND,
            Self::Hours => 3600 * SECOND,
            Self::Days | Self::Spreadsheet => DAY,
        }
    }
}

/// A number, held exactly: a float would lose an epoch's last digits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Epoch {
    billionths: i128,
}

impl Epoch {
    pub(super) fn parse(cell: &[u8]) -> Option<Self> {
        let (sign, digits) = cell.strip_prefix(b"-").map_or((1, cell), |rest| (-1, rest));
        let (whole, rest) =
            digits.split_at(digits.iter().take_while(|b| b.is_ascii_digit()).count());
        let fraction = match rest {
            _ if whole.len() > 19 => return None,
            [] if !whole.is_empty() => 0,
            [b'.' | b',', digits @ ..]
                if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
            {
                billionths(digits)
            }
            _ => return Self::parse_scientific(cell),
        };
        let (high, low) = whole.split_at(whole.len().saturating_sub(18));
        let whole = i128::from(value(high)) * 10_i128.pow(18) + i128::from(value(low));
        Some(Self { billionths: sign * (whole * i128::from(SECOND) + i128::from(fraction)) })
    }

    fn parse_scientific(cell: &[u8]) -> Option<Self> {
        let number = fast_float2::parse(cell).ok().filter(|number: &f64| number.abs() < 1e19)?;
        let fraction = (number.fract() * 1e9).round();
        Some(Self { billionths: number as i128 * i128::from(SECOND) + fraction as i128 })
    }

    fn is_within(self, range: std::ops::Range<i64>) -> bool {
        let scale = i128::from(SECOND);
        (i128::from(range.start) * scale..i128::from(range.end) * scale).contains(&self.billionths)
    }

    /// The unit in which the number is a time from 1973 to the year 5000; seconds if it is smaller.
    pub(super) fn likely_unit(self) -> EpochUnit {
        use EpochUnit::*;
        let limits = [
            (Seconds, 10_i64.pow(11)),
            (Milliseconds, 10_i64.pow(14)),
            (Microseconds, 10_i64.pow(17)),
        ];
        let fits = limits.into_iter().find(|&(_, limit)| self.is_within(-limit..limit));
        fits.map_or(Nanoseconds, |(unit, _)| unit)
    }

    /// Whether it falls between 2001 and 2040 in its likely unit.
    pub(super) fn is_recent(self) -> bool {
        let seconds = self.nanos(self.likely_unit()) / i128::from(SECOND);
        (1_000_000_000..2_209_000_000).contains(&seconds)
    }

    /// Whether it falls between 2000 and 2040 as a spreadsheet's date.
    pub(super) fn may_be_serial(self) -> bool {
        self.is_within(36_526..51_136)
    }

    /// Nanoseconds since 1970.
    pub(super) fn nanos(self, unit: EpochUnit) -> i128 {
        let nanos = match unit {
            EpochUnit::Seconds => self.billionths,
            _ => self.billionths.saturating_mul(unit.nanos().into()) / i128::from(SECOND),
        };
        if unit != EpochUnit::Spreadsheet {
            return nanos;
        }
        // A fraction of a day is never exact, and spreadsheets keep only milliseconds.
        (nanos + 500_000).div_euclid(1_000_000) * 1_000_000 - 25_569 * i128::from(DAY)
    }
}

/// Reads `20240131`, `202401310830` or `20240131083000`.
pub(super) fn parse_compact(cell: &[u8]) -> Option<TimeParts> {
    let (date, time) = cell.split_at_checked(8)?;
    if !matches!(date, [b'1', b'9', ..] | [b'2', b'0', ..]) || !cell.iter().all(u8::is_ascii_digit)
    {
        return None;
    }
    match time.len() {
        0 => TimeParts::parse_any(date),
        4 | 6 => {
            let mut spelled = [b'T'; 15];
            spelled[..8].copy_from_slice(date);
            spelled[9..=cell.len()].copy_from_slice(time);
            TimeParts::parse_any(&spelled[..=cell.len()])
        }
        _ => None,
    }
}

/// The pattern of `2024013108`, which by itself could as well be an epoch.
pub(crate) const HOURS_FORMAT: &str = "%Y%m%d%H";
