//! Numbers as people and spreadsheets write them.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::number;

/// What separates a number's whole part from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// What a trimmed cell holds. Every value is finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Numeral {
    /// The same whichever the decimal mark: `12`, `1 234`, `true`.
    Plain(f64),
    /// A number under one mark only: `0,5`, `1,234.5`.
    Marked(f64, DecimalMark),
    /// `1,234` or `1.234`: a `fraction` if what is `written` is the decimal mark, else `whole`.
    Either {
        written: DecimalMark,
        fraction: f64,
        whole: f64,
    },
    /// Empty, NaN, infinite, or a usual way to say "no value".
    Missing,
    Text,
}

const TRUE: &str = "true wahr vrai";
const FALSE: &str = "false falsch faux";
const MISSING: &str =
    r"- -- --- ? na n/a n.a. #n/a #nv <na> null none nil \n -nan(ind) ∞ -∞ unavailable undefined";
/// What may group thousands, besides the point and the comma.
const THOUSANDS: [&str; 5] = [" ", "\u{a0}", "\u{202f}", "'", "\u{2019}"];

impl Numeral {
    pub(crate) fn parse(cell: &[u8]) -> Self {
        match Self::parse_plain(cell) {
            Some(Self::Plain(value)) if cell.contains(&b'.') => match cell {
                [.., b'.', _, _, _] => Self::parse_written(cell),
                _ => Self::Marked(value, DecimalMark::Point),
            },
            Some(number) => number,
            None => Self::parse_written(cell),
        }
    }

    /// The fast path, for numbers as programs write them. A point is taken to be the mark.
    #[inline]
    pub(crate) fn parse_plain(cell: &[u8]) -> Option<Self> {
        let value = number::parse(cell)?;
        Some(if value.is_finite() { Self::Plain(value) } else { Self::Missing })
    }

    fn parse_written(cell: &[u8]) -> Self {
        let bare = cell.strip_suffix(b"%").map_or(cell, <[u8]>::trim_ascii_end);
        match (with_mark(bare, b'.', b","), with_mark(bare, b',', b".")) {
            (Some(value), _) | (_, Some(value)) if !value.is_finite() => Self::Missing,
            (Some(point), Some(comma)) if point == comma => Self::Plain(point),
            (Some(fraction), Some(whole)) if bare.contains(&b'.') => {
                Self::Either { written: DecimalMark::Point, fraction, whole }
            }
            (Some(whole), Some(fraction)) => {
                Self::Either { written: DecimalMark::Comma, fraction, whole }
            }
            (Some(value), None) => Self::Marked(value, DecimalMark::Point),
            (None, Some(value)) if !is_ip_address(bare) => Self::Marked(value, DecimalMark::Comma),
            _ => Self::parse_word(cell),
        }
    }

    fn parse_word(cell: &[u8]) -> Self {
        let among = |words: &str| words.split(' ').any(|w| cell.eq_ignore_ascii_case(w.as_bytes()));
        match cell {
            _ if among(TRUE) => Self::Plain(1.0),
            _ if among(FALSE) => Self::Plain(0.0),
            _ if cell.is_empty() || among(MISSING) => Self::Missing,
            // Japanese keyboards type wide digits, such as `２３．５`, which all begin with these bytes.
            [0xEF, 0xBC, ..] | [_, 0xEF, 0xBC, ..]
                if let Ok(wide) = str::from_utf8(cell)
                    && let narrow = wide.nfkc().collect::<String>()
                    && narrow.is_ascii() =>
            {
                Self::parse(narrow.as_bytes())
            }
            // A spreadsheet's errors, such as #DIV/0! and #NAME?.
            [b'#', .., b'!' | b'?'] => Self::Missing,
            _ => Self::Text,
        }
    }

    /// Whether it has a value, under some decimal mark.
    pub(crate) fn is_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Text)
    }
}

/// `192.168.100.200` would otherwise pass for a number with grouped thousands.
fn is_ip_address(cell: &[u8]) -> bool {
    std::str::from_utf8(cell).is_ok_and(|text| text.parse::<std::net::Ipv4Addr>().is_ok())
}

/// The value of `cell` if `mark` is the decimal mark, and `other` may group thousands.
fn with_mark(cell: &[u8], mark: u8, other: &[u8]) -> Option<f64> {
    let (negative, cell) = match cell {
        // The three bytes are the typographic minus sign, U+2212.
        [b'-', rest @ ..] | [0xE2, 0x88, 0x92, rest @ ..] => (true, rest),
        // Accounting programs write -5 as `(5)` or `5-`.
        [b'(', rest @ .., b')'] | [rest @ .., b'-'] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    };
    let (whole, tail) = cell.split_at(
        cell.iter().position(|&byte| byte == mark || byte | 32 == b'e').unwrap_or(cell.len()),
    );
    let lead = whole.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if let groups @ [_, ..] = &whole[lead..] {
        let mut separators = THOUSANDS.iter().map(|text| text.as_bytes()).chain([other]);
        let separator = separators.find(|separator| groups.starts_with(separator))?;
        let is_group = |group: &[u8]| {
            group
                .strip_prefix(separator)
                .is_some_and(|digits| digits.len() == 3 && digits.iter().all(u8::is_ascii_digit))
        };
        let grouped =
            (1..=3).contains(&lead) && whole[0] != b'0' && !tail.iter().any(|b| b | 32 == b'e');
        if !grouped || !groups.chunks(separator.len() + 3).all(is_group) {
            return None;
        }
    }
    if mark != b'.' && tail.contains(&b'.') {
        return None;
    }
    let mut plain = [0; 64];
    let mut length = 0;
    for &byte in whole.iter().filter(|byte| byte.is_ascii_digit()).chain(tail) {
        *plain.get_mut(length)? = if byte == mark { b'.' } else { byte };
        length += 1;
    }
    let value = number::parse(&plain[..length])?;
    Some(if negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{DecimalMark::*, Numeral::*, *};

    fn parse(text: &str) -> Numeral {
        Numeral::parse(text.as_bytes())
    }

    #[test]
    fn each_spelling_has_its_value() {
        for (text, expected) in [
            ("12", Plain(12.0)),
            ("1e3", Plain(1000.0)),
            ("1\u{a0}234", Plain(1234.0)),
            ("TRUE", Plain(1.0)),
            ("45 %", Plain(45.0)),
            ("(12)", Plain(-12.0)),
            ("0,5-", Marked(-0.5, Comma)),
            ("２３．５", Marked(23.5, Point)),
            ("0.125", Marked(0.125, Point)),
            ("1234.500", Marked(1234.5, Point)),
            ("1,234,567", Marked(1_234_567.0, Point)),
            ("\u{2212}1'234.5", Marked(-1234.5, Point)),
            ("1.234,5", Marked(1234.5, Comma)),
            ("1,234E+02", Marked(123.4, Comma)),
            (",5", Marked(0.5, Comma)),
            ("-1,234", Either { written: Comma, fraction: -1.234, whole: -1234.0 }),
            ("21.500", Either { written: Point, fraction: 21.5, whole: 21500.0 }),
        ] {
            assert_eq!(parse(text), expected, "{text}");
        }
        for text in ["", "NaN", "-Infinity", "1e999", "1,5e999", "N/A", "#DIV/0!", "NULL"] {
            assert_eq!(parse(text), Missing, "{text}");
        }
        for text in ["1,23,4", "1 2", "1.2.3", "192.168.100.200", "0x1F", "--1", "e5", "12 kg", ","]
        {
            assert_eq!(parse(text), Text, "{text}");
        }
    }

    fn under(number: Numeral, mark: DecimalMark) -> Option<f64> {
        match number {
            Plain(value) => Some(value),
            Marked(value, only) => (only == mark).then_some(value),
            Either { written, fraction, whole } => {
                Some(if written == mark { fraction } else { whole })
            }
            Missing | Text => None,
        }
    }

    proptest! {
        #![proptest_config(crate::format::seeded(2000))]

        #[test]
        fn every_locale_agrees_with_the_standard_library(
            plain in r"-?[1-9][0-9]{0,2}(_[0-9]{3}){0,2}(\.[0-9]{1,5})?",
            thousands in prop::sample::select(&["", " ", "\u{202f}", "'", "other"][..]),
        ) {
            let expected = plain.replace('_', "").parse::<f64>().ok();
            for (mark, decimal, other) in [(Point, ".", ","), (Comma, ",", ".")] {
                let thousands = thousands.replace("other", other);
                let written = plain.replace('.', decimal).replace('_', &thousands);
                prop_assert_eq!(under(parse(&written), mark), expected, "{}", written);
            }
        }

        #[test]
        fn the_fast_path_agrees_with_the_plain_one(text in "[-+0-9.,eE ]{0,8}") {
            let expected = under(Numeral::parse_written(text.as_bytes()), Point);
            prop_assert_eq!(under(parse(&text), Point), expected);
            if let Some(number) = Numeral::parse_plain(text.as_bytes()) {
                prop_assert_eq!(under(number, Point), expected);
            }
        }
    }
}
