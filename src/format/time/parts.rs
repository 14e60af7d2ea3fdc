//! Takes a written date or time apart, without deciding what is ambiguous.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// In nanoseconds.
pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;

/// How to read a date such as `03/04/05`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DateOrder {
    /// 3 April 2005.
    DayFirst,
    /// 4 March 2005.
    MonthFirst,
    /// 5 April 2003.
    YearFirst,
}

const MONTHS: &str = "january february march april may june july august september \
    october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// A date, a time of day, or both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TimeParts {
    pub(super) day: Option<Day>,
    /// Nanoseconds since midnight.
    pub(super) clock: Option<i64>,
    /// Seconds east of UTC.
    pub(super) offset: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Day {
    Known(Date),
    /// Three numbers that do not begin with a full year.
    Numbers {
        numbers: [i16; 3],
        separator: u8,
    },
}

/// The date that `numbers` are in that `order`, if there is one.
pub(super) fn date_in(order: DateOrder, [a, b, c]: [i16; 3]) -> Option<Date> {
    match order {
        DateOrder::DayFirst => date(c, b, a),
        DateOrder::MonthFirst => date(c, a, b),
        DateOrder::YearFirst => date(a, b, c),
    }
}

/// The order under which `numbers` are a date, if only day-first or only month-first is.
pub(super) fn only_order(numbers: [i16; 3]) -> Option<DateOrder> {
    match (date_in(DateOrder::DayFirst, numbers), date_in(DateOrder::MonthFirst, numbers)) {
        (Some(_), None) => Some(DateOrder::DayFirst),
        (None, Some(_)) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    // As in POSIX, a two-digit year lies between 1969 and 2068.
    let century = match year {
        0..69 => 2000,
        69..100 => 1900,
        _ => 0,
    };
    Date::new(century + year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

impl TimeParts {
    pub(super) fn parse(cell: &[u8]) -> Option<Self> {
        Self::parse_iso(cell).or_else(|| Self::parse_any(cell))
    }

    /// The fast path, for what begins like `2024-01-31T08:30:00`.
    #[inline]
    pub(super) fn parse_iso(cell: &[u8]) -> Option<Self> {
        let (head, tail) = cell.split_first_chunk::<19>()?;
        let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' ', _, _, b':', _, _, b':', _, _] = head
        else {
            return None;
        };
        let pair = |at: usize| {
            let (tens, ones) = (head[at].wrapping_sub(b'0'), head[at + 1].wrapping_sub(b'0'));
            (tens < 10 && ones < 10).then(|| i16::from(tens * 10 + ones))
        };
        let year = Some(pair(0)? * 100 + pair(2)?).filter(|&year| year >= 100)?;
        let day = Day::Known(date(year, pair(5)?, pair(8)?)?);
        let mut text = Scanner(tail);
        let time = [pair(11)?, pair(14)?, pair(17)?].map(i64::from);
        let clock = clock(time, text.fraction()?)?;
        Some(Self { day: Some(day), clock: Some(clock), offset: text.zone_and_end()? })
    }

    pub(super) fn parse_any(cell: &[u8]) -> Option<Self> {
        let mut text = Scanner(cell);
        let day =
            if matches!(cell, [_, b':', ..] | [_, _, b':', ..]) { None } else { Some(text.day()?) };
        if text.0.is_empty() {
            return Some(Self { day, clock: None, offset: None });
        }
        if day.is_some() && text.take(|byte| b"Tt _,".contains(&byte)).is_empty() {
            return None;
        }
        Some(Self { day, clock: Some(text.clock()?), offset: text.zone_and_end()? })
    }
}

/// Nanoseconds since midnight. A leap second is the second before it, and 24:00 ends the day.
fn clock([hour, minute, second]: [i64; 3], nanos: i64) -> Option<i64> {
    let valid =
        (hour < 24 && minute < 60 && second <= 60) || (hour, minute + second + nanos) == (24, 0);
    valid.then(|| (hour * 3600 + minute * 60 + second.min(59)) * SECOND + nanos)
}

/// The value of at most 18 digits.
pub(super) fn value(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
}

/// The billionths that the digits after a decimal mark stand for.
pub(super) fn billionths(digits: &[u8]) -> i64 {
    let digits = &digits[..digits.len().min(9)];
    value(digits) * 10_i64.pow(9 - digits.len() as u32)
}

/// The part of a cell that is still to be parsed.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }

    fn digits(&mut self) -> &'a [u8] {
        self.take(|byte| byte.is_ascii_digit())
    }

    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(first)
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.split_at_checked(word.len());
        let found = found.filter(|(head, _)| head.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn spaces(&mut self) {
        // Newer systems put a narrow no-break space before AM and PM.
        while self.eat(" ") || self.eat("\u{202f}") || self.eat("\u{a0}") {}
    }

    /// The number, from 1, of the name that comes next, in full or cut to three letters or more.
    fn name(&mut self, names: &str) -> Option<i16> {
        let mut ahead = Scanner(self.0);
        let word = ahead.take(|byte| byte.is_ascii_alphabetic());
        let begins = |name: &str| {
            name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let at = names.split(' ').position(begins).filter(|_| word.len() >= 3)?;
        self.0 = ahead.0;
        Some(at as i16 + 1)
    }

    /// A part of a date, with the number of its digits, which is 0 for a month's name.
    fn part(&mut self) -> Option<(i16, usize)> {
        match self.digits() {
            [] => Some((self.name(MONTHS)?, 0)),
            digits if matches!(digits.len(), 1 | 2) || (digits.len() == 4 && digits[0] != b'0') => {
                Some((value(digits) as i16, digits.len()))
            }
            _ => None,
        }
    }

    fn separator(&mut self) -> Option<u8> {
        let separator = self.one_of(b"-/., ");
        self.spaces();
        separator
    }

    fn day(&mut self) -> Option<Day> {
        if self.name(WEEKDAYS).is_some() {
            self.separator()?;
        }
        if Scanner(self.0).digits().len() == 8 {
            let digits = self.digits();
            let [year, month, day] = [0..4, 4..6, 6..8].map(|part| value(&digits[part]) as i16);
            return date(year, month, day).filter(|_| year >= 1000).map(Day::Known);
        }
        let (first, separator) = (self.part()?, self.separator());
        let (second, again) = (self.part()?, self.separator());
        let numeric = separator == again && matches!(separator, Some(b'-' | b'/' | b'.'));
        let known = match (first, second, self.part()?) {
            ((year, 4), (month, 0), (day, 1 | 2))
            | ((day, 1 | 2), (month, 0), (year, 2 | 4))
            | ((month, 0), (day, 1 | 2), (year, 2 | 4)) => date(year, month, day),
            ((year, 4), (month, 1 | 2), (day, 1 | 2)) if numeric => date(year, month, day),
            ((a, 1 | 2), (b, 1 | 2), (c, 2 | 4)) if numeric => {
                return Some(Day::Numbers { numbers: [a, b, c], separator: separator? });
            }
            _ => None,
        };
        known.map(Day::Known)
    }

    fn pair(&mut self) -> Option<i64> {
        Some(self.digits()).filter(|digits| digits.len() == 2).map(value)
    }

    fn fraction(&mut self) -> Option<i64> {
        match self.one_of(b".,:").map(|mark| (mark, self.digits())) {
            None => Some(0),
            Some((b'.' | b',', digits @ [_, ..]) | (b':', digits @ [_, _, _])) => {
                Some(billionths(digits))
            }
            Some(_) => None,
        }
    }

    fn clock(&mut self) -> Option<i64> {
        let (mut time, nanos) = match self.digits() {
            all @ [_, _, _, _] => ([value(&all[..2]), value(&all[2..]), 0], 0),
            all @ [_, _, _, _, _, _] => {
                ([0, 2, 4].map(|at| value(&all[at..at + 2])), self.fraction()?)
            }
            hour @ ([_] | [_, _]) => {
                let separator = self.one_of(b":.-")?;
                let minute = self.pair()?;
                match self.one_of(&[separator]) {
                    Some(_) => ([value(hour), minute, self.pair()?], self.fraction()?),
                    None => ([value(hour), minute, 0], 0),
                }
            }
            _ => return None,
        };
        self.spaces();
        let afternoon = self.eat("pm") || self.eat("p.m.");
        if afternoon || self.eat("am") || self.eat("a.m.") {
            let hour = Some(time[0]).filter(|&hour| hour <= 12)?;
            time[0] = hour % 12 + if afternoon { 12 } else { 0 };
        }
        clock(time, nanos)
    }

    /// The offset from UTC, if one is written. The outer `None` means that other text is left.
    fn zone_and_end(&mut self) -> Option<Option<i32>> {
        if self.0.is_empty() {
            return Some(None);
        }
        self.spaces();
        let mut offset = (self.eat("z") || self.eat("utc") || self.eat("gmt")).then_some(0);
        if let Some(sign) = self.one_of(b"+-") {
            let (hours, minutes) = match self.digits() {
                all @ [_, _, _, _] => (value(&all[..2]), value(&all[2..])),
                hours @ ([_] | [_, _]) => {
                    (value(hours), if self.eat(":") { self.pair()? } else { 0 })
                }
                _ => return None,
            };
            let seconds =
                (hours < 24 && minutes < 60).then_some(hours * 3600 + minutes * 60)? as i32;
            offset = Some(if sign == b'-' { -seconds } else { seconds });
        }
        // After an offset, the zone's name adds nothing.
        let named = offset.is_some()
            && matches!(
                self.0,
                [b'[', .., b']'] | [b' ', b'A'..=b'Z', _, _] | [b' ', b'A'..=b'Z', _, _, b'T']
            );
        (self.0.is_empty() || named).then_some(offset)
    }
}
