//! Reads a sample by the current guesses, and takes the next guess while the result is absurd.

use itertools::Itertools;

use super::{
    sample::Sample,
    series::{Prior, Series},
    time,
    words::Words,
};
use crate::{
    error::{Error, Result},
    format::{
        Note,
        printable::{list, quoted},
        table::{
            Row,
            cell::Content,
            findings::{Finding, Findings},
            options::Table,
            roles::Roles,
            schema::Naming,
            times::{RowTimes, whole_number},
            vocabulary::{Meaning, clock_part, is_generic_value, is_identifier, matches_any},
        },
        time::TimeKind,
    },
};

/// How many guesses may be overturned.
const MAX_ROUNDS: usize = 8;
/// Fewer rows than this prove no guess wrong.
const MIN_ROWS: usize = 20;
/// More sensors than this with one reading each are suspect.
pub(crate) const MANY_SENSORS: usize = 500;
/// How many columns of text are examined for states.
const MAX_TEXT_COLUMNS: usize = 1000;

/// Adds to the `findings` what the `sample` shows, which begins with the row `first`. Returns the
/// notes for the user.
pub(crate) fn check(
    sample: &Sample,
    first: &impl Row,
    table: &Table,
    times: &RowTimes,
    findings: &mut Findings,
) -> Result<Vec<Note>> {
    let mut survey = Survey { sample, first, table, times, findings, notes: Vec::new() };
    survey.refuse_transposed()?;
    survey.judge_words()?;
    survey.try_hidden_time()?;
    Ok(survey.notes)
}

struct Survey<'a, R> {
    sample: &'a Sample,
    first: &'a R,
    table: &'a Table,
    times: &'a RowTimes,
    findings: &'a mut Findings,
    notes: Vec<Note>,
}

impl<'a, R: Row> Survey<'a, R> {
    fn warn(&mut self, message: String) {
        self.notes.push(Note::Warning(message));
    }

    fn roles(&self) -> Result<Roles> {
        Roles::infer(self.first, self.table, self.findings)
    }

    fn series(&self, roles: &Roles) -> Series<'a> {
        Series::new(self.sample, roles, self.times.under(roles, self.table))
    }

    fn name(&self, column: usize) -> &'a str {
        self.first.schema().name(column)
    }

    fn content(&self, column: usize) -> Content {
        self.table.content_of(self.first.get(column))
    }

    /// The first row's columns that have no role, and that the user does not leave out.
    fn spare(&self, roles: &Roles) -> impl Iterator<Item = usize> {
        self.first.cells().map(|(column, _)| column).filter(|&column| {
            roles.columns().all(|taken| taken != column)
                && !matches_any(&self.table.ignored, self.name(column))
        })
    }

    /// A header of times passes for a row, and the rows of values below it for damage.
    fn refuse_transposed(&self) -> Result<()> {
        let is_time = |cell| {
            matches!(self.table.content_of(cell), Content::Time(_)) && !cell.numeral().is_value()
        };
        let cells = || self.first.cells().take(2 * MIN_ROWS);
        let times = cells().filter(|&(_, cell)| is_time(cell)).count();
        if times < MIN_ROWS
            || 10 * times < 9 * cells().count()
            || !self.table.time_columns.is_empty()
        {
            return Ok(());
        }
        Err(Error::input(
            "the times run across this row, but must run down a column; transpose the table",
        ))
    }

    fn judge_words(&mut self) -> Result<()> {
        let roles = self.roles()?;
        let is_text = |&it: &usize| matches!(self.content(it), Content::Text | Content::Missing);
        let lone_value = roles.value.filter(|_| roles.sensor.is_empty());
        let columns = self.spare(&roles).chain(lone_value).filter(is_text);
        for column in columns.take(MAX_TEXT_COLUMNS).collect::<Vec<_>>() {
            if let Some(finding) = Words::of(self.sample, column).finding(self.name(column)) {
                self.findings.add(column, finding);
            }
        }
        Ok(())
    }

    /// Settles the guesses, with a time that the first row hid if that proves itself.
    fn try_hidden_time(&mut self) -> Result<()> {
        let (roles, Table { machine_columns, sensor_columns, .. }) = (self.roles()?, self.table);
        // A part of the time may have been taken for a name.
        let is_guessed = machine_columns.is_empty() && sensor_columns.is_empty();
        let names = roles.machine.iter().chain(&roles.sensor).copied().filter(|_| is_guessed);
        let spare: Vec<_> = self.spare(&roles).chain(names).collect();
        let found = time::findings(self.sample, (self.first, self.table), &roles, &spare);

        let before = (self.findings.clone(), self.notes.len());
        found.iter().for_each(|&(column, finding)| self.findings.add(column, finding));
        let settled = self.settle();
        if let [] | [(_, Finding::Hours)] = found[..] {
            return settled;
        }
        if settled.is_ok() && self.has_sound_times()? {
            return Ok(());
        }
        *self.findings = before.0;
        self.notes.truncate(before.1);
        self.warn(format!(
            "the time is not taken from {}, since many rows would have none or repeat one; \
             --time-column names the time",
            list(found.iter().map(|&(column, _)| self.name(column)))
        ));
        self.settle()
    }

    /// Whether nearly every row but the first has a time of its own.
    fn has_sound_times(&self) -> Result<bool> {
        let (series, rows) = (self.series(&self.roles()?), self.sample.rows().len());
        Ok(10 * (rows - series.len() + series.repeats()).saturating_sub(1) <= rows)
    }

    fn settle(&mut self) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let roles = self.roles()?;
            let series = self.series(&roles);
            let overturned = self.rejects_time(&roles, &series)
                || self.rejects_name(&roles, &series)
                || self.finds_names(&roles, &series)
                || self.finds_clock(&roles, &series)?;
            if !overturned {
                self.report_repeats(&roles, &series);
                self.report_zigzag(&roles, &series);
                return self.judge_single_readings(&roles, &series);
            }
        }
        Ok(())
    }

    /// A measurement under a heading such as `time` goes up and down around one level.
    fn rejects_time(&mut self, roles: &Roles, series: &Series<'_>) -> bool {
        let ([column], true) = (&roles.time[..], self.table.time_columns.is_empty()) else {
            return false;
        };
        if series.len() < MIN_ROWS || !matches!(self.content(*column), Content::Float { .. }) {
            return false;
        }
        let (up, down) = series.steps();
        // Times that were shuffled go up and down as well, but over a range that begins near 0.
        let (least, most) = (series.times.iter().min(), series.times.iter().max());
        let is_level = least.zip(most).is_some_and(|(&least, &most)| least > most / 4);
        let wanders = is_level && 5 * up.min(down) > series.len();
        if wanders {
            self.findings.add(*column, Finding::NotTime);
            self.warn(format!(
                "{} is not taken for the time, since its numbers go up and down; --time-column \
                 names the time",
                quoted(self.name(*column))
            ));
        }
        wanders
    }

    /// A column that was only guessed to hold names may hold one-off texts, or states.
    fn rejects_name(&mut self, roles: &Roles, series: &Series<'_>) -> bool {
        if series.len() < MIN_ROWS {
            return false;
        }
        for &column in &roles.unsure {
            let (words, name) = (Words::of(self.sample, column), quoted(self.name(column)));
            let is_one_off = 10 * series.distinct_cells(column) > 9 * series.len();
            // Where the times need it, it is a name, however few rows each has.
            let finding = if is_one_off && 4 * series.repeats_without(column) < series.len() {
                self.warn(format!(
                    "{name} names no sensor or machine, since nearly every row has another; if it \
                     is the time, pass --time-column and --time-format"
                ));
                Finding::NotName
            } else if (words.are_known() || words.take_turns() && !roles.time.is_empty())
                && 20 * series.clashes_without(column) < series.len()
            {
                Finding::States
            } else {
                continue;
            };
            self.findings.add(column, finding);
            return true;
        }
        false
    }

    fn finds_names(&mut self, roles: &Roles, series: &Series<'_>) -> bool {
        let Table { machine_columns, sensor_columns, .. } = self.table;
        if roles.time.is_empty() || !(machine_columns.is_empty() || sensor_columns.is_empty()) {
            return false;
        }
        let suspects = self.spare(roles).filter_map(|it| Some((it, self.prior(it, roles)?)));
        // The names must not depend on the order of the columns, which tomorrow's file may change.
        let by_heading = |column| (self.content(column) != Content::Text, self.name(column));
        let mut suspects: Vec<_> = suspects.collect();
        suspects.sort_by_cached_key(|&(column, _)| by_heading(column));
        let mut names = series.tell_apart(suspects);
        names.sort_by_key(|&column| by_heading(column));
        names.iter().for_each(|&column| self.findings.add(column, Finding::Name));
        !names.is_empty()
    }

    fn prior(&self, column: usize, roles: &Roles) -> Option<Prior> {
        use Meaning::*;
        let (meaning, content) = (self.first.schema().meaning(column), self.content(column));
        let is_state = self.findings.has(column, Finding::States);
        let is_chosen = self.table.chosen.iter().any(|name| name == self.name(column));
        let is_unnamed = || {
            let values = self.spare(roles).chain(roles.value);
            roles.sensor.is_empty() && values.map(|it| self.name(it)).any(is_generic_value)
        };
        Some(match (meaning, content) {
            _ if self.first.schema().is_label(column) => Prior::Likely,
            _ if is_chosen || !content.could_identify() => return None,
            (Time(_) | Calendar | Label | Value, _) | (_, Content::Time(_)) => return None,
            (Remark | Unit, Content::Text) => Prior::Unread,
            (_, Content::Text) if is_state => Prior::Unread,
            (Index, Content::Text) if is_identifier(self.name(column)) && is_unnamed() => {
                Prior::Needed
            }
            (_, Content::Text) | (Machine(_) | Sensor(_) | MaybeMachine | MaybeSensor, _) => {
                Prior::Likely
            }
            _ if is_identifier(self.name(column)) => Prior::Likely,
            (Other, _) if roles.value_only => Prior::Unread,
            _ if meaning == Index || clock_part(self.name(column)).is_some() => Prior::Counter,
            _ => Prior::Unlikely,
        })
    }

    fn has_dates_alone(&self, roles: &Roles) -> bool {
        let [only] = roles.time[..] else {
            return roles.has_date_parts && roles.clock().is_empty();
        };
        let has_clock = |cell| {
            self.table.content_of(cell) == Content::Time(TimeKind::DateTime)
                && !self.table.is_date(cell)
        };
        self.table.is_date(self.first.get(only))
            && !self.sample.rows().any(|row| has_clock(row.cell(only)))
    }

    /// If dates alone put many readings at one midnight, the time of day is in other columns.
    fn finds_clock(&mut self, roles: &Roles, series: &Series<'_>) -> Result<bool> {
        let is_date = |it| self.table.is_date(self.first.get(it));
        if !self.has_dates_alone(roles)
            || !self.table.time_columns.is_empty()
            || 4 * series.repeats() <= series.len()
        {
            return Ok(false);
        }
        // After the month's `MM`, the minute's `mm` is a repeated name, and so has its position added.
        let heading = |it: usize| self.name(it).trim_end_matches(&format!("_{}", it + 1));
        let part = |part| self.spare(roles).find(|&it| clock_part(heading(it)) == Some(part));
        let mut columns: Vec<_> = (0..3).map_while(part).collect();
        if columns.is_empty() {
            let is_time = |&it: &usize| matches!(self.first.schema().meaning(it), Meaning::Time(_));
            columns.extend(self.spare(roles).filter(is_time).find(|&it| !is_date(it)));
        }
        let is_named = !columns.is_empty();
        if !is_named {
            columns.extend(
                self.spare(roles)
                    .find(|&it| Some(it) == roles.time.iter().max().map(|last| last + 1)),
            );
        }
        let (Some(&clock), without) = (columns.first(), self.findings.clone()) else {
            return Ok(false);
        };
        // A row of totals has no date, and its sum of hours would pass for hours and minutes.
        let dated = self.sample.rows().filter(|row| {
            !matches!(
                self.table.content_of(row.get(roles.time[0])),
                Content::Text | Content::Missing
            )
        });
        let widest = dated.map(|row| whole_number(&row.get(clock).text()).len()).max();
        let digits = widest.unwrap_or(0).next_multiple_of(2);
        columns.iter().for_each(|&column| self.findings.add(column, Finding::Clock(digits)));
        let timed = self.series(&self.roles()?);
        // Under an unknown heading, the column after the date must prove itself in every row.
        let (up, down) = timed.steps();
        let is_proved =
            timed.len() == series.len() && 20 * (up.min(down) + timed.repeats()) < series.len();
        if is_proved || (is_named && 2 * timed.len() > series.len()) {
            return Ok(true);
        }
        if !is_named {
            *self.findings = without;
            return Ok(false);
        }
        let (name, cell) = (quoted(self.name(clock)), self.first.get(clock).quoted());
        Err(Error::input(format!(
            "every reading would be at midnight, since {cell} in {name} is no known time of day; \
             pass --time-column for the date and again for the time, with --time-format"
        )))
    }

    /// No model learns from one reading. A table that gives only those was misread, unless its
    /// headings or its times show that it is a snapshot, which later inputs may go on from.
    fn judge_single_readings(&mut self, roles: &Roles, series: &Series<'_>) -> Result<()> {
        let schema = self.first.schema();
        let columns = schema.names().len();
        let is_headed = schema.naming != Naming::Positions && roles.unsure.is_empty();
        let is_one_moment = !roles.time.is_empty() && series.times.iter().all_equal();
        let (cause, advice) = if series.len() == 1 && columns > MANY_SENSORS {
            let cause = format!("there is one row of {columns} columns");
            (cause, "a series needs a row for each time, so transpose the table")
        } else if series.len() > MANY_SENSORS
            && series.count() == series.len()
            && self.sample.is_whole()
        {
            let names = roles.machine.iter().chain(&roles.sensor).map(|&it| self.name(it));
            let advice = "--ignore leaves a column out, and --sensor-column confirms it";
            (format!("no two rows have the same {}", list(names)), advice)
        } else {
            return Ok(());
        };
        let message = format!("each sensor has just one reading, since {cause}; {advice}");
        let is_confirmed = !self.table.sensor_columns.is_empty() || self.table.no_time_column;
        if is_headed || is_one_moment || is_confirmed {
            self.warn(message);
            return Ok(());
        }
        Err(Error::input(message))
    }

    /// An `index` may number devices, or the steps of a cycle. The values cannot tell which.
    fn report_zigzag(&mut self, roles: &Roles, series: &Series<'_>) {
        let is_index = |&it: &usize| self.first.schema().meaning(it) == Meaning::Index;
        let found =
            self.spare(roles).filter(is_index).take(MAX_ROUNDS).find(|&it| series.zigzags_with(it));
        if let Some(column) = found {
            self.warn(format!(
                "the values zigzag with {}, but are read as one series; if it tells devices apart, \
                 pass --machine-column",
                quoted(self.name(column))
            ));
        }
    }

    fn report_repeats(&mut self, roles: &Roles, series: &Series<'_>) {
        let (repeats, rows) = (series.repeats(), series.len());
        // A repeated hour, or a row that was sent twice, is no sign of another series.
        if 10 * repeats <= rows {
            return;
        }
        let message = format!(
            "{repeats} of {rows} rows at the start repeat a time of their series, and no column was \
             found to tell them apart, so they are read as one series; if one does, pass \
             --machine-column or --sensor-column"
        );
        // In a plain table whose times run one way, the clock may just be too coarse.
        let (up, down) = series.steps();
        let is_plain = self
            .spare(roles)
            .all(|it| self.prior(it, roles).is_none_or(|it| it >= Prior::Unlikely));
        let has_clock = !self.has_dates_alone(roles);
        let is_coarse = is_plain && has_clock && up.min(down) == 0;
        let note = if is_coarse { Note::Understood } else { Note::Warning };
        self.notes.push(note(message));
    }
}
