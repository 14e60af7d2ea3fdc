//! Each row's time: from one cell, from a date and a time of day, or from the row's number.

use super::{
    Cell, Row,
    error::{Ambiguity, RowError},
    options::Table,
    roles::Roles,
};
use crate::{
    event::Timestamp,
    format::{
        printable::quoted,
        time::{OrderEvidence, TimeError, TimeParser, TimeStyle, bare_date},
    },
};

#[derive(Clone, Debug, Default)]
pub(crate) struct RowTimes {
    pub(crate) parser: TimeParser,
    /// How many rows were counted, which is the next row's second if there is no time column.
    pub(super) rows: i64,
    /// The times of the first and the last row that were counted.
    first: Option<Timestamp>,
    previous: Option<Timestamp>,
    /// The last text that was parsed, and its time: in a long table, most rows repeat it.
    text: Vec<u8>,
    parsed: Option<Timestamp>,
}

impl RowTimes {
    pub(crate) fn new(style: TimeStyle) -> Self {
        Self { parser: TimeParser::new(style), ..Self::default() }
    }

    /// Goes on with the unit, the zone and the pattern that the `roles` give, unless the user does.
    pub(crate) fn under(&self, roles: &Roles, table: &Table) -> Self {
        let (mut times, given) = (self.clone(), table.time_style());
        times.parser.style.unit = given.unit.or(roles.unit);
        times.parser.style.zone = given.zone.or_else(|| roles.zone.clone());
        times.parser.style.format = given.format.or(roles.format.map(String::from));
        times
    }

    /// The time of `row`.
    #[inline]
    pub(crate) fn time(&mut self, row: &impl Row, roles: &Roles) -> Result<Timestamp, RowError> {
        let Some(&first) = roles.time.first() else { return Ok(Timestamp::from_secs(self.rows)) };
        match (roles.time.len(), row.get(first), self.parsed) {
            (1, Cell::Time(time), _) => return Ok(time),
            (1, Cell::LocalTime(time), _) if let Ok(time) = self.parser.localise(time) => {
                return Ok(time);
            }
            (1, Cell::Text(text) | Cell::Literal(text), Some(time)) if text == self.text => {
                return Ok(time);
            }
            (1, Cell::Integer(epoch), parsed) => {
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(epoch).as_bytes();
                if let Some(time) = parsed.filter(|_| digits == self.text) {
                    return Ok(time);
                }
                self.text.clear();
                self.text.extend_from_slice(digits);
                return self.parse(true);
            }
            _ => {}
        }
        let whole = join(row, roles, &mut self.text);
        self.parse(whole)
    }

    /// The time in `text`, if that is `whole`.
    #[inline]
    fn parse(&mut self, whole: bool) -> Result<Timestamp, RowError> {
        let time = if whole { self.parser.parse(&self.text) } else { Err(TimeError::Malformed) };
        self.parsed = time.ok();
        time.map_err(|error| RowError::of_time(error, quoted(&self.text)))
    }

    /// What to look ahead for, if the date in `row` can be read but later ones may overrule that.
    pub(super) fn doubt(&self, row: &impl Row, roles: &Roles) -> Option<Ambiguity> {
        let (TimeStyle { order, format, .. }, mut text) = (&self.parser.style, Vec::new());
        join(row, roles, &mut text);
        let is_open = order.is_none() && format.is_none() && OrderEvidence::could_settle(&text);
        is_open.then(|| match self.parser.clone().parse(&text) {
            Err(TimeError::DayOrMonth) => Ambiguity::DateOrder { cell: quoted(text) },
            _ => Ambiguity::UsualDateOrder,
        })
    }

    /// Counts a row, and says whether it has the time of the one before.
    #[inline]
    pub(super) fn count(&mut self, time: Timestamp) -> bool {
        self.rows += 1;
        self.first.get_or_insert(time);
        self.previous.replace(time) == Some(time)
    }

    /// Forgets the rows so far, though not how times are written.
    pub(super) fn detach(&mut self) {
        (self.first, self.previous, self.parsed) = (None, None, None);
        self.parser.detach();
    }

    pub(super) fn is_repeated_by(&self, later: &Self) -> bool {
        later.first.is_some() && later.first == self.previous
    }

    /// Goes on after the rows that a [detached](Self::detach) copy has counted.
    pub(super) fn follow(&mut self, later: &Self) {
        self.rows += later.rows;
        self.previous = later.previous.or(self.previous);
        if later.parsed.is_some() {
            self.text.clone_from(&later.text);
            self.parsed = later.parsed;
        }
        self.parser.follow(&later.parser);
    }
}

/// Puts the cells of the time's columns in `text`, and says whether none is empty.
#[inline]
pub(super) fn join(row: &impl Row, roles: &Roles, text: &mut Vec<u8>) -> bool {
    text.clear();
    let (mut whole, clock) = (true, roles.clock());
    for (at, &column) in roles.time[..roles.time.len() - clock.len()].iter().enumerate() {
        let cell = row.get(column).text();
        whole &= !cell.is_empty();
        text.extend((at > 0).then_some(b'-'));
        text.extend_from_slice(if roles.has_date_parts { whole_number(&cell) } else { &cell });
    }
    for (at, &column) in clock.iter().enumerate() {
        let cell = row.get(column).text();
        let cell = if roles.clock_digits.is_some() { whole_number(&cell) } else { &cell };
        whole &= !cell.is_empty();
        // Two digits, with no survey to say that they are the hour, go on from the minute.
        if at == 0
            && (cell.len() > 2 || roles.clock_digits.is_some())
            && let Some(date) = bare_date(text)
        {
            *text = date.into_owned();
        }
        // The seconds may have a fraction.
        let length = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match roles.clock_digits.filter(|_| length == cell.len() || at == 2) {
            // An hour and a minute, or `830`, are spelled `0830`.
            Some(digits) => {
                text.extend((at == 0).then_some(b' '));
                text.extend(std::iter::repeat_n(b'0', digits.saturating_sub(length)));
                text.extend_from_slice(cell);
                text.extend(if digits == 2 && clock.len() == 1 { &b"00"[..] } else { b"" });
            }
            None => {
                text.push(b' ');
                text.extend_from_slice(cell);
            }
        }
    }
    whole
}

/// A part of a time, without the `.0` that it gets if it is saved as a float.
pub(super) fn whole_number(cell: &[u8]) -> &[u8] {
    match cell {
        [digits @ .., b'.' | b',', b'0'] if digits.iter().all(u8::is_ascii_digit) => digits,
        _ => cell,
    }
}
