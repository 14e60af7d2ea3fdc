//! The flags that overrule guesses about a table.

use super::values::one_of;
use crate::{
    error::Result,
    format::{DateOrder, DecimalMark, Delimiter, EpochUnit, Layout, Table},
};

const COLUMNS: &str = "Columns (guessed unless given; by name, or by number from 1)";
const SPELLING: &str = "Spelling (guessed unless given)";
pub(super) const LIMITS: &str = "Input limits";

#[derive(Debug, clap::Args)]
pub(super) struct TableArgs {
    /// A row a reading (long), or a column a sensor (wide)
    #[arg(long, help_heading = COLUMNS, value_parser = one_of(&[("long", Layout::Long), ("wide", Layout::Wide)]))]
    layout: Option<Layout>,

    /// The time; give it twice if the date and the time of day are apart
    #[arg(long, value_name = "COLUMN", help_heading = COLUMNS)]
    time_column: Vec<String>,

    /// Use no column as the time: row n is second n
    #[arg(long, conflicts_with = "time_column", help_heading = COLUMNS)]
    no_time_column: bool,

    /// The machine's name; several are joined
    #[arg(long, value_name = "COLUMN", help_heading = COLUMNS)]
    machine_column: Vec<String>,

    /// The sensor's name, in a long table; several are joined
    #[arg(long, value_name = "COLUMN", help_heading = COLUMNS)]
    sensor_column: Vec<String>,

    /// The value, in a long table
    #[arg(long, value_name = "COLUMN", help_heading = COLUMNS)]
    value_column: Option<String>,

    /// Read only these columns or sensors, such as 'temp*,flow' or 'press-3/*'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', help_heading = COLUMNS)]
    columns: Vec<String>,

    /// Leave out these columns or sensors, such as '*_setpoint'
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', help_heading = COLUMNS)]
    ignore: Vec<String>,

    /// The machine of all inputs with no machine column [default: `machine`, or with several
    /// files their names]
    #[arg(long, value_name = "NAME", help_heading = COLUMNS)]
    machine: Option<String>,

    /// The sheet of a workbook, by name or by number from 1 [default: the first]
    #[arg(long, value_name = "SHEET", help_heading = COLUMNS)]
    sheet: Option<String>,

    /// What separates cells: one character, `tab` or `space`
    #[arg(long, value_name = "CHARACTER", value_parser = Delimiter::character, help_heading = SPELLING)]
    delimiter: Option<char>,

    /// The line that the header is on; 0 for none
    #[arg(long, value_name = "LINE", help_heading = SPELLING)]
    header_row: Option<u64>,

    /// The decimal mark; the other may group thousands
    #[arg(long, value_name = "MARK", help_heading = SPELLING, value_parser = one_of(&[
        ("point", DecimalMark::Point),
        ("comma", DecimalMark::Comma),
    ]))]
    decimal: Option<DecimalMark>,

    /// How to read a date such as 03/04/2024
    #[arg(long, value_name = "ORDER", help_heading = SPELLING, value_parser = one_of(&[
        ("day-first", DateOrder::DayFirst),
        ("month-first", DateOrder::MonthFirst),
        ("year-first", DateOrder::YearFirst),
    ]))]
    date_order: Option<DateOrder>,

    /// A strftime pattern for times, such as '%d %b %Y %Hh%M'
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["date_order", "epoch_unit"], help_heading = SPELLING)]
    time_format: Option<String>,

    /// What a time that is a number counts
    #[arg(long, value_name = "UNIT", help_heading = SPELLING, value_parser = one_of(&[
        ("ns", EpochUnit::Nanoseconds),
        ("us", EpochUnit::Microseconds),
        ("ms", EpochUnit::Milliseconds),
        ("s", EpochUnit::Seconds),
        ("min", EpochUnit::Minutes),
        ("h", EpochUnit::Hours),
        ("days", EpochUnit::Days),
        ("spreadsheet", EpochUnit::Spreadsheet),
    ]))]
    epoch_unit: Option<EpochUnit>,

    /// The zone of times that name none, such as Europe/Berlin or +01:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = SPELLING)]
    timezone: Option<String>,

    /// Such as utf-8, windows-1252, utf-16le or shift_jis
    #[arg(long, value_name = "NAME", help_heading = SPELLING)]
    encoding: Option<String>,

    /// The most columns, or distinct JSON keys
    #[arg(long, value_name = "N", default_value_t = Table::MAX_COLUMNS, help_heading = LIMITS)]
    max_columns: usize,

    /// How deeply JSON may nest
    #[arg(long, value_name = "N", default_value_t = Table::MAX_JSON_DEPTH, help_heading = LIMITS)]
    max_json_depth: usize,

    /// Over how many lines quotes may carry a row
    #[arg(long, value_name = "N", default_value_t = Table::MAX_ROW_LINES, help_heading = LIMITS)]
    max_row_lines: usize,
}

impl TableArgs {
    pub(super) fn table(&self) -> Result<Table> {
        let trimmed =
            |patterns: &[String]| patterns.iter().map(|it| it.trim().to_owned()).collect();
        Ok(Table {
            ignore_log: Default::default(),
            layout: self.layout,
            time_columns: self.time_column.clone(),
            no_time_column: self.no_time_column,
            machine_columns: self.machine_column.clone(),
            sensor_columns: self.sensor_column.clone(),
            value_column: self.value_column.clone(),
            chosen: trimmed(&self.columns),
            ignored: trimmed(&self.ignore),
            machine: self.machine.clone(),
            sheet: self.sheet.clone(),
            delimiter: self.delimiter.map(Delimiter::new).transpose()?,
            header_row: self.header_row,
            decimal: self.decimal,
            date_order: self.date_order,
            time_format: self.time_format.clone(),
            epoch_unit: self.epoch_unit,
            timezone: self.timezone.clone().map(TryInto::try_into).transpose()?,
            encoding: self.encoding.clone().map(TryInto::try_into).transpose()?,
            max_columns: Some(self.max_columns),
            max_json_depth: Some(self.max_json_depth),
            max_row_lines: Some(self.max_row_lines),
            results: false,
        })
    }
}
