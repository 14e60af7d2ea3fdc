//! The settings that overrule guesses.

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    cell::{Cell, Content},
    ignored::IgnoreLog,
};
use crate::{
    error::{Error, Result},
    format::{
        DateOrder, DecimalMark, EpochUnit,
        encoding::Encoding,
        time::{TimeKind, TimeStyle, Zone, bare_date},
    },
};

/// How a table holds its sensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Layout {
    /// A row a reading: one column names the sensor, and another holds the value.
    Long,
    /// A column a sensor.
    Wide,
}

/// How to read a table: delimited text, JSON, Parquet or a workbook. Whatever is not set is guessed from each input.
///
/// A column is given by its name, in any letter case, or by its number from 1. In JSON, the keys
/// of nested objects are joined with dots.
///
/// With serde, the keys and values are those of the command's flags, such as `time-column` and
/// `date-order = "day-first"`. Every key is optional, and an unknown one is refused.
///
/// ```
/// use streamlearner::{Batch, Source, connector::Files, format::{DateOrder, Table}};
///
/// let text = "when;press;oil;oil_target\n03/04/2024 08:00;P7;61,5;60\n";
/// let table = Table::new().machine_column("press").ignore("*_target").date_order(DateOrder::DayFirst);
/// let mut files = Files::builder().reader("export", text.as_bytes()).table(table).open()?;
///
/// let mut batch = Batch::new(16);
/// while batch.readings().is_empty() {
///     files.fill(&mut batch)?;
/// }
/// let [reading] = batch.readings() else { panic!("one sensor is left") };
/// assert_eq!(reading.sensor().to_string(), "P7/oil");
/// assert_eq!(reading.time().to_string(), "2024-04-03T08:00:00Z");
/// assert_eq!(reading.value(), 61.5);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[must_use]
pub struct Table {
    pub(crate) layout: Option<Layout>,
    #[serde(rename = "time-column", deserialize_with = "one_or_many")]
    pub(crate) time_columns: Vec<String>,
    pub(crate) no_time_column: bool,
    #[serde(rename = "machine-column", deserialize_with = "one_or_many")]
    pub(crate) machine_columns: Vec<String>,
    #[serde(rename = "sensor-column", deserialize_with = "one_or_many")]
    pub(crate) sensor_columns: Vec<String>,
    pub(crate) value_column: Option<String>,
    #[serde(rename = "columns", deserialize_with = "one_or_many")]
    pub(crate) chosen: Vec<String>,
    #[serde(rename = "ignore", deserialize_with = "one_or_many")]
    pub(crate) ignored: Vec<String>,
    #[serde(skip)]
    pub(crate) ignore_log: IgnoreLog,
    pub(crate) machine: Option<String>,
    pub(crate) sheet: Option<String>,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) header_row: Option<u64>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) time_format: Option<String>,
    pub(crate) epoch_unit: Option<EpochUnit>,
    pub(crate) timezone: Option<Zone>,
    pub(crate) encoding: Option<Encoding>,
    pub(crate) max_columns: Option<usize>,
    pub(crate) max_json_depth: Option<usize>,
    pub(crate) max_row_lines: Option<usize>,
    /// Whether the input may be the output of `detect` or `rules`. Such rows keep their status and
    /// score, and an input with no rows is no error.
    #[serde(skip)]
    pub(crate) results: bool,
}

/// Accepts a lone string for a list, since most lists of columns have one item.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Strings::deserialize(deserializer)? {
        Strings::One(one) => vec![one],
        Strings::Many(many) => many,
    })
}

impl Table {
    pub(crate) const MAX_COLUMNS: usize = 100_000;
    pub(crate) const MAX_JSON_DEPTH: usize = 32;
    pub(crate) const MAX_ROW_LINES: usize = 100;

    /// Guesses everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = Some(layout);
        self
    }

    /// Takes times from `column`. Name the date's column and then the clock's, if they are apart.
    pub fn time_column(mut self, column: impl Into<String>) -> Self {
        self.time_columns.push(column.into());
        self
    }

    /// Takes no column for the time: row n, from 0, is second n.
    pub fn no_time_column(mut self) -> Self {
        self.no_time_column = true;
        self
    }

    /// Takes machines' names from `column`. The cells of several are joined with dots.
    pub fn machine_column(mut self, column: impl Into<String>) -> Self {
        self.machine_columns.push(column.into());
        self
    }

    /// Takes sensors' names from `column`. The cells of several are joined with dots.
    pub fn sensor_column(mut self, column: impl Into<String>) -> Self {
        self.sensor_columns.push(column.into());
        self
    }

    /// Takes values from `column` alone.
    pub fn value_column(mut self, column: impl Into<String>) -> Self {
        self.value_column = Some(column.into());
        self
    }

    /// Reads only the sensors that match this or another chosen pattern, in which `*` stands for
    /// any text and `?` for one character. It is of the form `SENSOR` or `MACHINE/SENSOR`.
    ///
    /// A column that would be left out, such as a label, is read if it is named in full.
    pub fn choose(mut self, pattern: impl Into<String>) -> Self {
        self.chosen.push(pattern.into());
        self
    }

    /// Reads this column alone, whatever was chosen before.
    pub(crate) fn only(mut self, column: &str) -> Self {
        self.ignored.retain(|pattern| !pattern.eq_ignore_ascii_case(column));
        Self { chosen: vec![column.to_owned()], ..self }
    }

    /// Leaves out the columns and sensors that match `pattern`; see [`choose`](Self::choose).
    pub fn ignore(mut self, pattern: impl Into<String>) -> Self {
        self.ignored.push(pattern.into());
        self
    }

    /// Names the machine of every input that has no machine column.
    ///
    /// By default a single input is `machine`, and several are named after their files.
    pub fn machine(mut self, name: impl Into<String>) -> Self {
        self.machine = Some(name.into());
        self
    }

    /// Reads this sheet of a workbook, by its name or by its number from 1, rather than the first.
    pub fn sheet(mut self, sheet: impl Into<String>) -> Self {
        self.sheet = Some(sheet.into());
        self
    }

    /// Sets what separates cells. A run of spaces counts as one.
    ///
    /// # Errors
    /// Unless it is a tab, a space, or ASCII punctuation other than `"`.
    pub fn delimiter(mut self, delimiter: char) -> Result<Self> {
        self.delimiter = Some(Delimiter::new(delimiter)?);
        Ok(self)
    }

    /// Says on which line, from 1, the header is; 0 means that there is none.
    pub fn header_row(mut self, line: u64) -> Self {
        self.header_row = Some(line);
        self
    }

    /// Sets the decimal mark.
    pub fn decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal = Some(mark);
        self
    }

    /// Says how to read dates such as `03/04/2024`.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// Reads times by a `strftime` pattern, such as `%d %b %Y %Hh%M`.
    pub fn time_format(mut self, format: impl Into<String>) -> Self {
        self.time_format = Some(format.into());
        self
    }

    /// Says what times that are numbers count.
    pub fn epoch_unit(mut self, unit: EpochUnit) -> Self {
        self.epoch_unit = Some(unit);
        self
    }

    /// Sets the zone of times that name none, such as `Europe/Berlin` or `+01:00`. The default
    /// is UTC, wherever the program runs.
    ///
    /// # Errors
    /// If the system's time zone database does not know it.
    pub fn timezone(mut self, name: &str) -> Result<Self> {
        self.timezone = Some(name.to_owned().try_into()?);
        Ok(self)
    }

    /// Sets the encoding of inputs with no byte-order mark, such as `utf-8`, `windows-1252`,
    /// `utf-16le` or `shift_jis`. It holds for every format.
    ///
    /// # Errors
    /// If `label` is not in the WHATWG Encoding Standard.
    pub fn encoding(mut self, label: &str) -> Result<Self> {
        self.encoding = Some(label.to_owned().try_into()?);
        Ok(self)
    }

    /// The most columns, or distinct JSON keys, of an input. The default is 100,000.
    pub fn max_columns(mut self, columns: usize) -> Self {
        self.max_columns = Some(columns);
        self
    }

    /// How deeply JSON may nest. The default is 32.
    pub fn max_json_depth(mut self, depth: usize) -> Self {
        self.max_json_depth = Some(depth);
        self
    }

    /// Over how many lines quotes may carry a row, before they count as unclosed. The default
    /// is 100.
    pub fn max_row_lines(mut self, lines: usize) -> Self {
        self.max_row_lines = Some(lines);
        self
    }

    /// The flag of a setting that would change a table's readings, but that DEBS data ignores.
    pub(crate) fn flag_for_tables(&self) -> Option<&'static str> {
        let flags = [
            ("--columns", !self.chosen.is_empty()),
            ("--ignore", !self.ignored.is_empty()),
            ("--timezone", self.timezone.is_some()),
            ("--no-time-column", self.no_time_column),
        ];
        flags.into_iter().find_map(|(flag, set)| set.then_some(flag))
    }

    /// Whether the user has said that the input is a table, even if it looks like DEBS data.
    pub(crate) fn describes_columns(&self) -> bool {
        let roles = [&self.time_columns, &self.machine_columns, &self.sensor_columns];
        self.layout.is_some()
            || self.value_column.is_some()
            || roles.iter().any(|role| !role.is_empty())
    }

    pub(crate) fn time_style(&self) -> TimeStyle {
        TimeStyle {
            order: self.date_order,
            unit: self.epoch_unit,
            format: self.time_format.clone(),
            zone: self.timezone.as_ref().map(|zone| zone.rules.clone()),
        }
    }

    /// Whether `cell` has a date, and no time of day other than midnight.
    pub(crate) fn is_date(&self, cell: Cell<'_>) -> bool {
        match self.content_of(cell) {
            Content::Time(TimeKind::Date) => true,
            Content::Time(TimeKind::DateTime) => bare_date(&cell.text()).is_some(),
            _ => false,
        }
    }

    pub(crate) fn content_of(&self, cell: Cell<'_>) -> Content {
        cell.content(self.time_format.as_deref())
    }
}

/// A byte that may separate cells.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Delimiter(pub(crate) u8);

impl Delimiter {
    pub(crate) fn new(character: char) -> Result<Self> {
        if matches!(character, '\t' | ' ') || (character.is_ascii_punctuation() && character != '"')
        {
            return Ok(Self(character as u8));
        }
        let expected = "a tab, a space or a punctuation mark other than a quote";
        Err(Error::parameter("delimiter", expected, format_args!("{character:?}")))
    }

    /// The character that `text` is or names.
    pub(crate) fn character(text: &str) -> Result<char, &'static str> {
        match text {
            "tab" | "\\t" => Ok('\t'),
            "space" => Ok(' '),
            "comma" => Ok(','),
            "semicolon" => Ok(';'),
            _ => text.parse().or(Err("expected one character, `tab` or `space`")),
        }
    }
}

impl TryFrom<String> for Delimiter {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::new(Self::character(&text).map_err(Error::other)?)
    }
}

impl From<Delimiter> for String {
    fn from(Delimiter(byte): Delimiter) -> Self {
        char::from(byte).into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn settings_are_spelled_as_the_flags_are() {
        let all = json!({
            "layout": "long", "time-column": ["day", "hour"], "no-time-column": false,
            "machine-column": ["m"], "sensor-column": ["s"], "value-column": "v",
            "columns": ["a*"], "ignore": ["b"], "machine": "press", "delimiter": ";",
            "sheet": "Log", "header-row": 2, "decimal": "comma", "date-order": "day-first", "time-format": "%s",
            "epoch-unit": "ms", "timezone": "+01:00", "encoding": "Shift_JIS",
            "max-columns": 7, "max-json-depth": 8, "max-row-lines": 9,
        });
        assert_eq!(to_value(from_value::<Table>(all.clone()).unwrap()).unwrap(), all);

        let few: Table = from_value(json!({"time-column": "ts", "delimiter": "tab"})).unwrap();
        let expected = Table::new().time_column("ts").delimiter('\t').unwrap();
        assert_eq!(to_value(few).unwrap(), to_value(expected).unwrap());
    }

    #[test]
    fn bad_settings_are_refused() {
        for (settings, cause) in [
            (json!({"results": true}), "unknown field `results`"),
            (json!({"delimiter": "x"}), "delimiter must be a tab"),
            (json!({"timezone": "Mars/Olympus"}), "timezone must be a zone"),
            (json!({"encoding": "morse"}), "encoding must be a name"),
        ] {
            let error = from_value::<Table>(settings).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
