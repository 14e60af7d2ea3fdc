//! Finds the syntax, the delimiter and the header, below any titles.
//!
//! In a pipe it stops at the first line that is surely data, so that a live feed waits for nothing.

use std::cmp::Reverse;

use super::{
    delimited,
    json::Json,
    profile::{LineProfile, Position},
    record::{Limits, Parsed, Record},
    records::Records,
};
use crate::{
    error::{Error, Result},
    format::{
        Table,
        lines::{Lines, MAX_LINE_BYTES},
        printable::quoted,
    },
};

/// The comma is last, since it also occurs in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// How far to look for a first row of data.
const MAX_LINES: usize = 200;
const MAX_BYTES: usize = 4 * MAX_LINE_BYTES;
/// A table that goes on for longer is no list of a logger's channels.
const MAX_SETTINGS_BYTES: usize = 64 << 10;

/// A line of data, and the header above it.
type Start = (LineProfile, Option<LineProfile>);

/// The search for the start of the data.
#[derive(Debug, Default)]
pub(super) struct HeaderSearch {
    /// The lines that `skip` has taken off the text.
    skipped: Lines,
    next: Position,
    /// How many lines were examined.
    seen: usize,
    first_line: Option<String>,
    /// The lines so far that could be the header.
    headers: Vec<LineProfile>,
    /// The first line that may be data, but could also be a part of the title.
    doubtful: Option<Start>,
    /// Whether the search has started again with the space as the delimiter. That is the last
    /// resort, since titles and names have spaces too.
    by_spaces: bool,
    /// How many lines in a row, up to the last, have held data only if spaces part their cells.
    spaced_rows: usize,
    /// Whether the text is a file's, so that nobody waits for its first row.
    is_stored: bool,
    /// A first table that has no time, and a later one that has, each with where it was `seen`.
    untimed: Option<(Start, usize)>,
    timed: Option<(Start, usize)>,
}

impl HeaderSearch {
    pub(super) fn new(is_stored: bool) -> Self {
        Self { is_stored, ..Self::default() }
    }

    /// Takes off blank lines, and those above the header row that the user gave.
    pub(super) fn skip(&mut self, text: &mut &[u8], end: bool, table: &Table) {
        let (mut rest, mut lines) = (*text, self.next.lines.clone());
        while self.next.offset == 0
            && let Some(line) = lines.take(&mut rest, end)
            && (line.trim_ascii().is_empty() || Some(lines.count()) < table.header_row)
        {
            (*text, self.skipped, self.next.lines) = (rest, lines.clone(), lines.clone());
        }
    }

    pub(super) fn lines(&self) -> u64 {
        self.skipped.count()
    }

    /// Continues the search in `text`, which must begin as it did in the last call. Once the first
    /// row is found, takes all before it off `text`.
    pub(super) fn find(
        &mut self,
        text: &mut &[u8],
        end: bool,
        table: &Table,
    ) -> Result<Option<Records>> {
        let mut row = Record::default();
        while self.untimed.is_none() && self.seen < MAX_LINES && self.next.offset < MAX_BYTES {
            let start = self.next.clone();
            let Some(line) = start.lines.clone().take(&mut &text[start.offset..], end) else {
                if end { break } else { return Ok(None) }
            };
            if Json::begins(line.trim_ascii())
                && table.delimiter.is_none()
                && !self.has_sure_header()
            {
                // JSON has no titles, so whatever came before is to be rejected.
                return Ok(Some(Records::json(self.skipped.clone(), Limits::of(table))));
            }
            let Some(profiles) = self.measure(text, end, table, &mut row)? else { return Ok(None) };
            self.first_line.get_or_insert_with(|| quoted(line));
            if !self.by_spaces && table.delimiter.is_none() {
                let is_plain = !profiles.iter().any(LineProfile::has_data);
                let spaced =
                    profile(line, b' ', table).filter(|it| is_plain && it.is_mostly_data());
                self.spaced_rows = spaced.as_ref().map_or(0, |_| self.spaced_rows + 1);
                let is_row = spaced.is_some_and(|it| it.begins_with_data);
                if self.spaced_rows >= 2 && is_row && !self.has_sure_header() {
                    return self.find_by_spaces(text, end, table);
                }
            }
            if let Some((data, header)) = self.judge(profiles, table) {
                let has_time =
                    data.times > 0 || header.as_ref().is_some_and(LineProfile::names_time);
                if has_time || !self.is_stored || table.header_row.is_some() {
                    return start_records(text, Some(&data), header.as_ref(), table).map(Some);
                }
                self.untimed = Some(((data, header), self.seen));
                self.headers.clear();
            }
            self.seen += 1;
        }
        if self.untimed.is_some() {
            return self.find_timed_table(text, end, table);
        }
        if self.spaced_rows > 0 && !self.has_sure_header() {
            return self.find_by_spaces(text, end, table);
        }
        let sure = self
            .headers
            .iter()
            .filter(|header| header.is_sure_header() || table.header_row.is_some());
        let sure = sure.max_by_key(|header| (header.filled, Reverse(header.start.offset)));
        match (&self.doubtful, sure, &self.first_line) {
            (Some((data, Some(header))), ..) => {
                start_records(text, Some(data), Some(header), table).map(Some)
            }
            (_, Some(header), _) => start_records(text, None, Some(header), table).map(Some),
            (Some((data, None)), ..) => start_records(text, Some(data), None, table).map(Some),
            (None, None, None) => Ok(None),
            (None, None, Some(first)) => Err(Error::input(format!(
                "no usable reading: expected a table or JSON Lines, found no row with a number \
                 in the first {} lines, which begin {first} (--header-row and --delimiter may help)",
                self.seen
            ))),
        }
    }

    /// Loggers list their channels' settings above the data. So a table with no time is a part of
    /// the title if a longer one with times follows it.
    fn find_timed_table(
        &mut self,
        text: &mut &[u8],
        end: bool,
        table: &Table,
    ) -> Result<Option<Records>> {
        let mut row = Record::default();
        while self.seen < MAX_LINES && self.next.offset < MAX_SETTINGS_BYTES {
            if self.next.lines.clone().take(&mut &text[self.next.offset..], end).is_none() {
                if end { break } else { return Ok(None) }
            }
            let profiles = match self.measure(text, end, table, &mut row) {
                Ok(Some(profiles)) => profiles,
                Ok(None) => return Ok(None),
                // The decoder will report it, after the rows before it.
                Err(_) => break,
            };
            if self.timed.is_none()
                && let Some((data, header)) = self.judge(profiles, table)
            {
                let has_time =
                    data.times > 0 && header.as_ref().is_some_and(LineProfile::names_time);
                self.timed = has_time.then_some(((data, header), self.seen));
                self.headers.clear();
            }
            self.seen += 1;
        }
        let (untimed, first) = self.untimed.as_ref().expect("the search began with it");
        let longer = self.timed.as_ref().filter(|(_, second)| self.seen - second > second - first);
        let (data, header) = longer.map_or(untimed, |(timed, _)| timed);
        start_records(text, Some(data), header.as_ref(), table).map(Some)
    }

    fn find_by_spaces(
        &mut self,
        text: &mut &[u8],
        end: bool,
        table: &Table,
    ) -> Result<Option<Records>> {
        let (skipped, lines) = (self.skipped.clone(), self.skipped.clone());
        *self = Self {
            skipped,
            next: Position { offset: 0, lines },
            by_spaces: true,
            ..Self::new(self.is_stored)
        };
        self.find(text, end, table)
    }

    fn has_sure_header(&self) -> bool {
        self.headers
            .iter()
            .any(|header| header.is_sure_header() && header.filled > 1 && !header.remark)
    }

    /// The next line's profile under each delimiter that can cut it; `None` if it is not all there.
    fn measure(
        &mut self,
        text: &[u8],
        end: bool,
        table: &Table,
        row: &mut Record,
    ) -> Result<Option<Vec<LineProfile>>> {
        let (mut profiles, mut next) = (Vec::new(), self.next.clone());
        let guessed = if self.by_spaces { &b" "[..] } else { &DELIMITERS };
        for &delimiter in table.delimiter.as_ref().map_or(guessed, |it| std::slice::from_ref(&it.0))
        {
            let (mut rest, mut lines) = (&text[self.next.offset..], self.next.lines.clone());
            let cut =
                delimited::cut(&mut rest, end, &mut lines, (delimiter, Limits::of(table)), row);
            match cut.map_err(|error| error.on_line(self.next.lines.count() + 1))? {
                None => return Ok(None),
                Some(Parsed::Row) => {
                    let mut profile = LineProfile::of(row, delimiter, self.next.clone(), table);
                    profile.begins_with_quote =
                        text[self.next.offset..].trim_ascii_start().starts_with(b"\"");
                    profiles.push(profile);
                }
                Some(_) => {}
            }
            if text.len() - rest.len() > next.offset {
                next = Position { offset: text.len() - rest.len(), lines };
            }
        }
        self.next = next;
        Ok(Some(profiles))
    }

    /// Remembers a line that could be the header or data. Returns it only if it is surely data.
    fn judge(&mut self, mut profiles: Vec<LineProfile>, table: &Table) -> Option<Start> {
        // Under the wrong delimiter, `a;1` is one cell and would pass for a header. But `1,5` may
        // truly be one cell, a number.
        if profiles.iter().any(|profile| profile.cells > 1) {
            profiles.retain(|profile| profile.cells > 1 || profile.begins_with_data);
        }
        let is_header = match table.header_row {
            Some(line) => line > 0 && self.seen == 0,
            None => looks_like_header(&profiles),
        };
        if is_header {
            self.headers.extend(profiles.into_iter().filter(|profile| profile.filled > 0));
            return None;
        }
        // Parted at its spaces, a title such as `Line 3 export` has a number too.
        let is_row =
            |it: &LineProfile| if self.by_spaces { it.is_mostly_data() } else { it.has_data() };
        let data = profiles.into_iter().filter(|profile| is_row(profile) && !profile.remark);
        let starts = data.map(|data| (self.header_above(&data).cloned(), data));
        // The best delimiter gives the surest header, and then the most numbers.
        let (header, data) = starts.min_by_key(|(header, data)| {
            let known = header.as_ref().map(|header| (header.is_sure_header(), header.filled > 1));
            Reverse((known, data.times > 0, data.numbers + data.times))
        })?;
        let is_detail =
            !data.begins_with_data && header.as_ref().is_some_and(LineProfile::is_detail);
        if is_detail && table.header_row.is_none() && data.times == 0 {
            // `X_Dimension,Time` and `Delta_X,0.001`: the table is further down.
            self.headers.clear();
            self.doubtful.get_or_insert((data, header));
            return None;
        }
        let sure = self.is_sure(&data, header.as_ref()) || table.header_row == Some(0);
        if !sure && self.doubtful.as_ref().is_none_or(|(_, had)| had.is_none() && header.is_some())
        {
            self.doubtful = Some((data, header));
            return None;
        }
        sure.then_some((data, header))
    }

    /// Whether `data` cannot be a part of the title, as `Interval,10` or a lone date can.
    fn is_sure(&self, data: &LineProfile, header: Option<&LineProfile>) -> bool {
        let row_like = data.begins_with_data || (data.times > 0 && data.numbers > 0);
        if let Some(header) = header {
            return header.is_sure_header() || data.width > 2 || (row_like && data.numbers > 0);
        }
        let alone = data.filled == 1 && (data.times == 1 || data.cells > 1);
        // Below a header that it does not fit, it may be a damaged first row.
        let misfit = |header: &LineProfile| {
            header.is_sure_header() || (header.filled > 1 && header.delimiter == data.delimiter)
        };
        row_like && !alone && !self.headers.iter().any(misfit)
    }

    /// Of a row of group names, the header and a row of units, picks the header.
    fn header_above(&self, data: &LineProfile) -> Option<&LineProfile> {
        self.headers.iter().filter(|header| header.fits_above(data)).max_by_key(|header| {
            let (sure, offset) = (header.is_sure_header(), header.start.offset as isize);
            let units = !sure && header.units * 2 > header.filled;
            (
                sure,
                !units,
                if sure { header.filled } else { header.names },
                header.filled,
                if sure { -offset } else { offset },
            )
        })
    }
}

/// What a `line` with no line break in its quotes looks like under one `delimiter`.
fn profile(mut line: &[u8], delimiter: u8, table: &Table) -> Option<LineProfile> {
    let (mut row, syntax) = (Record::default(), (delimiter, Limits::of(table)));
    let cut = delimited::cut(&mut line, true, &mut Lines::default(), syntax, &mut row);
    matches!(cut, Ok(Some(Parsed::Row)))
        .then(|| LineProfile::of(&row, delimiter, Position::default(), table))
}

/// A header has no data, unless a known name marks it: sensors may be named by numbers.
fn looks_like_header(profiles: &[LineProfile]) -> bool {
    let row_like =
        |profile: &LineProfile| profile.times > 0 || profile.begins_with_data || profile.remark;
    !profiles.iter().any(LineProfile::has_data)
        || (profiles.iter().any(LineProfile::is_sure_header) && !profiles.iter().any(row_like))
}

/// Takes all before the rows from `text`: up to the end of the `header`, or else up to `data`.
fn start_records(
    text: &mut &[u8],
    data: Option<&LineProfile>,
    header: Option<&LineProfile>,
    table: &Table,
) -> Result<Records> {
    let profile = header.or(data).expect("one of them is given");
    let (Position { offset, lines }, delimiter) = (&profile.start, profile.delimiter);
    *text = &text[*offset..];
    let (mut rest, mut after, mut row) = (*text, lines.clone(), Record::default());
    delimited::cut(&mut rest, true, &mut after, (delimiter, Limits::of(table)), &mut row)?;
    let mut records = if header.is_some() {
        *text = rest;
        for _ in 0..data.map_or(0, |data| profile.unnamed_cells(data)) {
            row.shift_right();
        }
        Records::below(&row, delimiter, after, Limits::of(table))
    } else {
        Records::like(&row, delimiter, lines.clone(), Limits::of(table))
    };
    records.title_lines = if *offset > 0 { lines.count() } else { 0 };
    Ok(records)
}
