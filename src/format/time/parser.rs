//! Reads a column of times, and settles from earlier ones what a single cell leaves open.

use std::hash::{Hash, Hasher};

use jiff::{
    civil::Date,
    fmt::strtime::BrokenDownTime,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use super::{
    epoch::{Epoch, EpochUnit, parse_compact},
    parts::{DAY, DateOrder, Day, SECOND, TimeParts, date_in, only_order},
};
use crate::event::Timestamp;

/// What is known about how times are written; the rest is guessed.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeStyle {
    pub(crate) order: Option<DateOrder>,
    pub(crate) unit: Option<EpochUnit>,
    /// A `strftime` pattern.
    pub(crate) format: Option<String>,
    /// The zone of times that name none. Without it, they are UTC.
    pub(crate) zone: Option<TimeZone>,
}

/// What a cell that could be a time looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeKind {
    DateTime,
    Date,
    TimeOfDay,
    /// A number that, in some unit since 1970, is a recent time.
    Epoch,
}

/// Why a cell gave no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeError {
    Malformed,
    OutOfRange,
    /// A date in another order than the one that is settled.
    OtherOrder,
    /// `03/04/2024`, before the order is settled.
    DayOrMonth,
    /// `24-03-04`, which no later date can settle.
    DayOrYear,
    /// An ambiguous date among unambiguous times, which is most likely damage.
    Stray,
    /// `45292.5` as the first time: a spreadsheet's date, or a count of seconds.
    SerialOrSeconds,
}

impl TimeKind {
    /// What `cell` looks like, under the user's `strftime` pattern or in any usual spelling.
    pub(crate) fn of(cell: &[u8], format: Option<&str>) -> Option<Self> {
        let formatted = format.and_then(|format| parse_format(format, cell));
        let parts = match (formatted.or_else(|| parse_compact(cell)), Epoch::parse(cell)) {
            (Some(parts), _) => parts,
            (None, Some(epoch)) => return epoch.is_recent().then_some(TimeKind::Epoch),
            (None, None) => TimeParts::parse(cell)?,
        };
        Some(match parts {
            TimeParts { day: None, .. } => TimeKind::TimeOfDay,
            TimeParts { clock: None, .. } => TimeKind::Date,
            _ => TimeKind::DateTime,
        })
    }

    /// Whether `cell` is a time of day such as `18.00.00`, and if so, whether it is also a date.
    pub(crate) fn of_dotted_clock(cell: &[u8]) -> Option<bool> {
        let [_, _, b'.' | b'-', _, _, b'.' | b'-', ..] =
            *[&b"0"[..usize::from(cell.len() == 7)], cell].concat()
        else {
            return None;
        };
        TimeParts::parse_any(&[b"2000-01-01 ", cell].concat())?;
        let order = Some(DateOrder::DayFirst);
        Some(TimeParser::new(TimeStyle { order, ..TimeStyle::default() }).parse(cell).is_ok())
    }
}

fn parse_format(format: &str, cell: &[u8]) -> Option<TimeParts> {
    let mut parts = BrokenDownTime::parse(format, cell).ok()?;
    if let Some(instant) = parts.timestamp() {
        parts = Offset::UTC.to_datetime(instant).into();
        parts.set_offset(Some(Offset::UTC));
    }
    let dated = parts.year().is_some() || parts.day().is_some();
    let day = if dated { Some(Day::Known(parts.to_date().ok()?)) } else { None };
    let clock = parts.to_time().ok()?.duration_since(jiff::civil::Time::MIN).as_nanos() as i64;
    Some(TimeParts { day, clock: Some(clock), offset: parts.offset().map(Offset::seconds) })
}

/// Reads the times of one column or feed, in order.
///
/// Reading the same cell twice gives the same time.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeParser {
    /// Its `order` is filled in by the first date that proves it.
    pub(crate) style: TimeStyle,
    /// The previous time, in nanoseconds since 1970.
    last: Option<i64>,
    /// Whether the latest step went back in time, as in a file saved newest first.
    falling: Option<bool>,
    /// How many times could only be placed by the one before.
    placed: u64,
    /// How the first time was written.
    form: Option<Form>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Form {
    /// `1706733000`
    Epoch,
    /// `20240131`
    Digits,
    /// With day and month as numbers before the year.
    DayAndMonth,
    /// Any other spelling.
    Written,
}

impl TimeParser {
    pub(crate) fn new(style: TimeStyle) -> Self {
        Self { style, ..Self::default() }
    }

    /// Hashes what times can teach it, and whether any has depended on the one before.
    pub(crate) fn hash_knowledge(&self, state: &mut impl Hasher) {
        (self.style.order.map(|order| order as u8), self.form, self.placed).hash(state);
    }

    /// Forgets the times so far, though not how they are written.
    pub(crate) fn detach(&mut self) {
        (self.last, self.falling) = (None, None);
    }

    /// Goes on after the times that a [detached](Self::detach) copy has read.
    pub(crate) fn follow(&mut self, later: &Self) {
        if let Some(nanos) = later.last {
            self.step_to(nanos);
        }
        self.falling = later.falling.or(self.falling);
    }

    /// The time in the trimmed `cell`.
    pub(crate) fn parse(&mut self, cell: &[u8]) -> Result<Timestamp, TimeError> {
        let parts = match &self.style.format {
            Some(format) => Some(parse_format(format, cell).ok_or(TimeError::Malformed)?),
            None => TimeParts::parse_iso(cell),
        };
        let (nanos, form) = match parts.ok_or_else(|| Epoch::parse(cell)) {
            Ok(parts) => (self.resolve(parts)?, Form::Written),
            Err(Some(epoch)) => self.epoch(cell, epoch)?,
            Err(None) => {
                let parts = TimeParts::parse_any(cell).ok_or(TimeError::Malformed)?;
                let numbers = matches!(parts.day, Some(Day::Numbers { .. }));
                (self.resolve(parts)?, if numbers { Form::DayAndMonth } else { Form::Written })
            }
        };
        self.advance(nanos, form)
    }

    /// The instant at which the zone's clocks show what `local` is in UTC.
    #[inline]
    pub(crate) fn localise(&mut self, local: Timestamp) -> Result<Timestamp, TimeError> {
        if self.style.zone.is_none() {
            return Ok(local);
        }
        let nanos = self.in_zone(local.as_nanos().into())?;
        self.advance(nanos, Form::Written)
    }

    fn advance(&mut self, nanos: i128, form: Form) -> Result<Timestamp, TimeError> {
        let nanos = i64::try_from(nanos).map_err(|_| TimeError::OutOfRange)?;
        self.step_to(nanos);
        self.form.get_or_insert(form);
        Ok(Timestamp::from_nanos(nanos))
    }

    #[inline]
    fn step_to(&mut self, nanos: i64) {
        if let Some(last) = self.last.replace(nanos).filter(|&last| last != nanos) {
            self.falling = Some(nanos < last);
        }
    }

    /// The previous time and whether times are falling, for one that is ambiguous without them.
    fn context(&mut self) -> (Option<i128>, bool) {
        self.placed += 1;
        (self.last.map(i128::from), self.falling == Some(true))
    }

    fn epoch(&mut self, cell: &[u8], epoch: Epoch) -> Result<(i128, Form), TimeError> {
        let unit = match (self.style.unit, self.form) {
            (Some(unit), _) => unit,
            (None, None) if epoch.may_be_serial() => return Err(TimeError::SerialOrSeconds),
            (None, None | Some(Form::Digits)) if let Some(parts) = parse_compact(cell) => {
                return Ok((self.resolve(parts)?, Form::Digits));
            }
            (None, None | Some(Form::Epoch)) => epoch.likely_unit(),
            (None, _) if epoch.is_recent() => epoch.likely_unit(),
            // Among dates, a small number is most likely the start of a date that was cut short.
            (None, _) => return Err(TimeError::Malformed),
        };
        let nanos = epoch.nanos(unit);
        Ok((if unit == EpochUnit::Spreadsheet { self.in_zone(nanos)? } else { nanos }, Form::Epoch))
    }

    fn resolve(&mut self, parts: TimeParts) -> Result<i128, TimeError> {
        let clock = i128::from(parts.clock.unwrap_or(0));
        let offset = parts.offset.map(|seconds| i128::from(seconds) * i128::from(SECOND));
        let date = match parts.day {
            Some(Day::Known(date)) => date,
            Some(Day::Numbers { numbers, separator }) => self.date(numbers, separator)?,
            None => return Ok(self.on_current_day(clock - offset.unwrap_or(0))),
        };
        let local = date.duration_since(Date::constant(1970, 1, 1)).as_nanos() + clock;
        offset.map_or_else(|| self.in_zone(local), |offset| Ok(local - offset))
    }

    /// Places a time of day with no date: from 1 January 1970 on, across each midnight.
    fn on_current_day(&mut self, clock: i128) -> i128 {
        let (day, (last, falling)) = (i128::from(DAY), self.context());
        let ahead = last.map_or(0, |last| last - clock + day / 2);
        let days = ahead.div_euclid(day);
        clock + if falling { days } else { days.max(0) } * day
    }

    fn date(&mut self, numbers: [i16; 3], separator: u8) -> Result<Date, TimeError> {
        let in_any_order = [DateOrder::DayFirst, DateOrder::MonthFirst]
            .into_iter()
            .find_map(|order| date_in(order, numbers));
        let usual = matches!(self.form, None | Some(Form::DayAndMonth));
        let ambiguous = |error| if usual { error } else { TimeError::Stray };
        let order = match (self.style.order, separator) {
            (Some(order), _) => order,
            // Dotted dates are day-first by convention, unless the very first cannot be.
            (None, b'.') if self.form.is_some() || only_order(numbers).is_none() => {
                DateOrder::DayFirst
            }
            (None, b'-') if date_in(DateOrder::YearFirst, numbers).is_some() => {
                return Err(ambiguous(TimeError::DayOrYear));
            }
            (None, _) => match only_order(numbers) {
                Some(order) => *self.style.order.insert(order),
                None if numbers[0] == numbers[1] || in_any_order.is_none() => DateOrder::DayFirst,
                None => return Err(ambiguous(TimeError::DayOrMonth)),
            },
        };
        let error =
            if in_any_order.is_some() { TimeError::OtherOrder } else { TimeError::Malformed };
        date_in(order, numbers).ok_or(error)
    }

    /// The instant at which the zone's clocks show `local`.
    fn in_zone(&mut self, local: i128) -> Result<i128, TimeError> {
        let Some(zone) = &self.style.zone else { return Ok(local) };
        let shown =
            i64::try_from(local).ok().and_then(|n| jiff::Timestamp::from_nanosecond(n.into()).ok());
        let shown = Offset::UTC.to_datetime(shown.ok_or(TimeError::OutOfRange)?);
        let at = |offset: Offset| local - i128::from(offset.seconds()) * i128::from(SECOND);
        Ok(match zone.to_ambiguous_timestamp(shown).offset() {
            // In a skipped hour, the logger has yet to put its clock forward.
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. } => at(offset),
            // A repeated hour gives two instants. The one nearer to the previous row is taken, and
            // in a tie the one that continues the direction of the rows.
            AmbiguousOffset::Fold { before, after } => {
                let (Some(last), falling) = self.context() else { return Ok(at(before)) };
                let (ahead, behind) = if falling { (before, after) } else { (after, before) };
                std::cmp::min_by_key(at(ahead), at(behind), |&pass| last.abs_diff(pass))
            }
        })
    }
}
