//! Times as loggers and spreadsheets write them.

mod epoch;
mod spelling;
#[cfg(test)]
mod tests;

use jiff::{
    civil::Date,
    fmt::strtime::BrokenDownTime,
    tz::{AmbiguousOffset, Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

pub use self::epoch::EpochUnit;
use self::{
    epoch::{Count, parse_compact},
    spelling::{Day, Spelling, date_in},
};
use crate::{error::Error, event::Timestamp};

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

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

/// What is known about how times are written; the rest is guessed.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeStyle {
    pub(crate) order: Option<DateOrder>,
    pub(crate) unit: Option<EpochUnit>,
    /// A `strftime` pattern.
    pub(crate) format: Option<String>,
    /// For times that name none; else they are UTC.
    pub(crate) zone: Option<TimeZone>,
}

/// What a cell that could be a time looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeKind {
    DateAndClock,
    Date,
    Clock,
    /// A number that is a recent time in some unit.
    Epoch,
}

/// Why a cell gave no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeFault {
    Malformed,
    OutOfRange,
    /// A date in another order than the one that is settled.
    OtherOrder,
    /// `03/04/2024`, before the order is settled.
    DayOrMonth,
    /// `24-03-04`, which no later date can settle.
    DayOrYear,
    /// An ambiguous date among times that are not, which is more likely damage than a question.
    Stray,
    /// `45292.5` as the first time: a spreadsheet's date, or a count of seconds.
    SerialOrSeconds,
}

impl TimeKind {
    /// What `cell` looks like, under the user's `strftime` pattern or in any usual spelling.
    pub(crate) fn of(cell: &[u8], format: Option<&str>) -> Option<Self> {
        let formatted = format.and_then(|format| parse_format(format, cell));
        let spelling = match (formatted.or_else(|| parse_compact(cell)), Count::parse(cell)) {
            (Some(spelling), _) => spelling,
            (None, Some(count)) => return count.is_recent().then_some(TimeKind::Epoch),
            (None, None) => Spelling::parse(cell)?,
        };
        Some(match spelling {
            Spelling { day: None, .. } => TimeKind::Clock,
            Spelling { clock: None, .. } => TimeKind::Date,
            _ => TimeKind::DateAndClock,
        })
    }
}

impl TimeStyle {
    /// The order that `cell` proves, as `31/01/2024` does.
    pub(crate) fn order_shown_by(cell: &[u8]) -> Option<DateOrder> {
        match Spelling::parse(cell)?.day? {
            Day::Numbers { numbers, .. } => only_order(numbers),
            Day::Known(_) => None,
        }
    }
}

fn only_order(numbers: [i16; 3]) -> Option<DateOrder> {
    match (date_in(DateOrder::DayFirst, numbers), date_in(DateOrder::MonthFirst, numbers)) {
        (Some(_), None) => Some(DateOrder::DayFirst),
        (None, Some(_)) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

fn parse_format(format: &str, cell: &[u8]) -> Option<Spelling> {
    let mut parts = BrokenDownTime::parse(format, cell).ok()?;
    if let Some(instant) = parts.timestamp() {
        parts = Offset::UTC.to_datetime(instant).into();
        parts.set_offset(Some(Offset::UTC));
    }
    let dated = parts.year().is_some() || parts.day().is_some();
    let day = if dated { Some(Day::Known(parts.to_date().ok()?)) } else { None };
    let clock = parts.to_time().ok()?.duration_since(jiff::civil::Time::MIN).as_nanos() as i64;
    Some(Spelling { day, clock: Some(clock), offset: parts.offset().map(Offset::seconds) })
}

/// Reads the times of one column or feed, in order.
///
/// Reading the same cell twice gives the same time.
#[derive(Clone, Debug)]
pub(crate) struct TimeParser {
    /// Its `order` is filled in by the first date that proves it.
    pub(crate) style: TimeStyle,
    last: Option<i64>,
    /// Whether the latest step went back in time, as in a file saved newest first.
    falling: bool,
    /// How the first time was written.
    form: Option<Form>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Count,
    /// `20240131`
    Digits,
    /// With day and month as numbers before the year.
    DayAndMonth,
    Written,
}

impl TimeParser {
    pub(crate) fn new(style: TimeStyle) -> Self {
        Self { style, last: None, falling: false, form: None }
    }

    /// The time in the trimmed `cell`.
    pub(crate) fn parse(&mut self, cell: &[u8]) -> Result<Timestamp, TimeFault> {
        let spelling = match &self.style.format {
            Some(format) => Some(parse_format(format, cell).ok_or(TimeFault::Malformed)?),
            None => Spelling::parse_iso(cell),
        };
        let (nanos, form) = match spelling.ok_or_else(|| Count::parse(cell)) {
            Ok(spelling) => (self.resolve(spelling)?, Form::Written),
            Err(Some(count)) => self.count(cell, count)?,
            Err(None) => {
                let spelling = Spelling::parse_any(cell).ok_or(TimeFault::Malformed)?;
                let numbers = matches!(spelling.day, Some(Day::Numbers { .. }));
                (self.resolve(spelling)?, if numbers { Form::DayAndMonth } else { Form::Written })
            }
        };
        let nanos = i64::try_from(nanos).map_err(|_| TimeFault::OutOfRange)?;
        if let Some(last) = self.last.replace(nanos).filter(|&last| last != nanos) {
            self.falling = nanos < last;
        }
        self.form.get_or_insert(form);
        Ok(Timestamp::from_nanos(nanos))
    }

    fn count(&mut self, cell: &[u8], count: Count) -> Result<(i128, Form), TimeFault> {
        let unit = match (self.style.unit, self.form) {
            (Some(unit), _) => unit,
            (None, None) if count.may_be_serial() => return Err(TimeFault::SerialOrSeconds),
            (None, None | Some(Form::Digits)) if let Some(spelling) = parse_compact(cell) => {
                return Ok((self.resolve(spelling)?, Form::Digits));
            }
            (None, None | Some(Form::Count)) => count.likely_unit(),
            (None, _) if count.is_recent() => count.likely_unit(),
            // Among dates, it is what is left of a row that was cut.
            (None, _) => return Err(TimeFault::Malformed),
        };
        let nanos = count.nanos(unit);
        Ok((if unit == EpochUnit::Spreadsheet { self.in_zone(nanos)? } else { nanos }, Form::Count))
    }

    fn resolve(&mut self, spelling: Spelling) -> Result<i128, TimeFault> {
        let clock = i128::from(spelling.clock.unwrap_or(0));
        let offset = spelling.offset.map(|seconds| i128::from(seconds) * i128::from(SECOND));
        let date = match spelling.day {
            Some(Day::Known(date)) => date,
            Some(Day::Numbers { numbers, separator }) => self.date(numbers, separator)?,
            None => return Ok(self.on_current_day(clock - offset.unwrap_or(0))),
        };
        let local = date.duration_since(Date::constant(1970, 1, 1)).as_nanos() + clock;
        offset.map_or_else(|| self.in_zone(local), |offset| Ok(local - offset))
    }

    /// Places a time of day with no date: from 1 January 1970 on, across each midnight.
    fn on_current_day(&self, clock: i128) -> i128 {
        let day = i128::from(DAY);
        let ahead = self.last.map_or(0, |last| i128::from(last) - clock + day / 2);
        let days = ahead.div_euclid(day);
        clock + if self.falling { days } else { days.max(0) } * day
    }

    fn date(&mut self, numbers: [i16; 3], separator: u8) -> Result<Date, TimeFault> {
        let in_any_order = [DateOrder::DayFirst, DateOrder::MonthFirst]
            .into_iter()
            .find_map(|order| date_in(order, numbers));
        let usual = matches!(self.form, None | Some(Form::DayAndMonth));
        let doubt = |fault| if usual { fault } else { TimeFault::Stray };
        let order = match (self.style.order, separator) {
            (Some(order), _) => order,
            (None, b'.') => DateOrder::DayFirst,
            (None, b'-') if date_in(DateOrder::YearFirst, numbers).is_some() => {
                return Err(doubt(TimeFault::DayOrYear));
            }
            (None, _) => match only_order(numbers) {
                Some(order) => *self.style.order.insert(order),
                None if numbers[0] == numbers[1] || in_any_order.is_none() => DateOrder::DayFirst,
                None => return Err(doubt(TimeFault::DayOrMonth)),
            },
        };
        let fault =
            if in_any_order.is_some() { TimeFault::OtherOrder } else { TimeFault::Malformed };
        date_in(order, numbers).ok_or(fault)
    }

    /// The instant at which the zone's clocks show `local`.
    fn in_zone(&self, local: i128) -> Result<i128, TimeFault> {
        let Some(zone) = &self.style.zone else { return Ok(local) };
        let shown =
            i64::try_from(local).ok().and_then(|n| jiff::Timestamp::from_nanosecond(n.into()).ok());
        let shown = Offset::UTC.to_datetime(shown.ok_or(TimeFault::OutOfRange)?);
        let at = |offset: Offset| local - i128::from(offset.seconds()) * i128::from(SECOND);
        Ok(match zone.to_ambiguous_timestamp(shown).offset() {
            // In a skipped hour, the logger has yet to put its clock forward.
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. } => at(offset),
            // In a repeated hour, the pass that is nearer to the time before, or else lies ahead.
            AmbiguousOffset::Fold { before, after } => {
                let Some(last) = self.last.map(i128::from) else { return Ok(at(before)) };
                let (ahead, behind) = if self.falling { (before, after) } else { (after, before) };
                std::cmp::min_by_key(at(ahead), at(behind), |&pass| last.abs_diff(pass))
            }
        })
    }
}

/// A time zone, with the name by which the user gave it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Zone {
    name: String,
    pub(super) rules: TimeZone,
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        let expected = "a zone such as Europe/Berlin, UTC or +01:00";
        let unknown = || Error::parameter("timezone", expected, format_args!("{name:?}"));
        Ok(Self { rules: parse_zone(&name).ok_or_else(unknown)?, name })
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name
    }
}

/// The zone called `name`: `Europe/Berlin`, `UTC` or `+01:00`.
fn parse_zone(name: &str) -> Option<TimeZone> {
    let fixed = Spelling::parse_any(format!("00:00 {name}").as_bytes()).and_then(|s| s.offset);
    match fixed {
        Some(seconds) => Some(Offset::from_seconds(seconds).ok()?.to_time_zone()),
        None => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown() && name != "localtime"),
    }
}
