//! The settings that overrule guesses.

use encoding_rs::Encoding;

use crate::{
    error::{Error, Result},
    format::{
        DateOrder, DecimalMark, EpochUnit,
        time::{TimeStyle, parse_zone},
    },
};

/// How a table holds its sensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// A row a reading: one column names the sensor, and another holds the value.
    Long,
    /// A column a sensor.
    Wide,
}

/// How to read delimited text and JSON Lines. Whatever is not set is guessed from each input.
///
/// A column is given by its name, in any letter case, or by its number from 1. In JSON, the keys
/// of nested objects are joined with dots.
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
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    pub(super) layout: Option<Layout>,
    pub(super) time_columns: Vec<String>,
    pub(super) row_times: bool,
    pub(super) machine_columns: Vec<String>,
    pub(super) sensor_columns: Vec<String>,
    pub(super) value_column: Option<String>,
    pub(super) chosen: Vec<String>,
    pub(super) ignored: Vec<String>,
    pub(super) machine: Option<String>,
    pub(super) delimiter: Option<u8>,
    pub(super) header_line: Option<u64>,
    pub(super) decimal_mark: Option<DecimalMark>,
    pub(super) times: TimeStyle,
    pub(super) limits: Limits,
    pub(crate) encoding: Option<&'static Encoding>,
    /// Whether the input may be results, which keep their other cells, and may be none at all.
    pub(crate) results: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) columns: usize,
    pub(super) json_depth: usize,
    pub(super) row_lines: usize,
}

impl Default for Table {
    fn default() -> Self {
        Self::new()
    }
}

impl Table {
    pub(crate) const MAX_COLUMNS: usize = 100_000;
    pub(crate) const MAX_JSON_DEPTH: usize = 32;
    pub(crate) const MAX_ROW_LINES: usize = 100;

    /// Guesses everything.
    pub fn new() -> Self {
        Self {
            layout: None,
            time_columns: Vec::new(),
            row_times: false,
            machine_columns: Vec::new(),
            sensor_columns: Vec::new(),
            value_column: None,
            chosen: Vec::new(),
            ignored: Vec::new(),
            machine: None,
            delimiter: None,
            header_line: None,
            decimal_mark: None,
            times: TimeStyle::default(),
            limits: Limits {
                columns: Self::MAX_COLUMNS,
                json_depth: Self::MAX_JSON_DEPTH,
                row_lines: Self::MAX_ROW_LINES,
            },
            encoding: None,
            results: false,
        }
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
        self.row_times = true;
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
    /// any text and `?` for one character.
    ///
    /// A column that would be left out, such as a label, is read if it is named in full.
    pub fn choose(mut self, pattern: impl Into<String>) -> Self {
        self.chosen.push(pattern.into());
        self
    }

    /// Reads this column alone, whatever was chosen before.
    #[cfg(feature = "cli")]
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

    /// Sets what separates cells. A run of spaces counts as one.
    ///
    /// # Errors
    /// Unless it is a tab, a space, or ASCII punctuation other than `"`.
    pub fn delimiter(mut self, delimiter: char) -> Result<Self> {
        if !(matches!(delimiter, '\t' | ' ') || delimiter.is_ascii_punctuation())
            || delimiter == '"'
        {
            let expected = "a tab, a space or a punctuation mark other than a quote";
            return Err(Error::parameter("delimiter", expected, format_args!("{delimiter:?}")));
        }
        self.delimiter = Some(delimiter as u8);
        Ok(self)
    }

    /// Says on which line, from 1, the header is; 0 means that there is none.
    pub fn header_row(mut self, line: u64) -> Self {
        self.header_line = Some(line);
        self
    }

    /// Sets the decimal mark.
    pub fn decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal_mark = Some(mark);
        self
    }

    /// Says how to read dates such as `03/04/2024`.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.times.order = Some(order);
        self
    }

    /// Reads times by a `strftime` pattern, such as `%d %b %Y %Hh%M`.
    pub fn time_format(mut self, format: impl Into<String>) -> Self {
        self.times.format = Some(format.into());
        self
    }

    /// Says what times that are numbers count.
    pub fn epoch_unit(mut self, unit: EpochUnit) -> Self {
        self.times.unit = Some(unit);
        self
    }

    /// Sets the zone of times that name none, such as `Europe/Berlin` or `+01:00`. The default
    /// is UTC, wherever the program runs.
    ///
    /// # Errors
    /// If the system's time zone database does not know it.
    pub fn timezone(mut self, name: &str) -> Result<Self> {
        let expected = "a zone such as Europe/Berlin, UTC or +01:00";
        let unknown = || Error::parameter("timezone", expected, format_args!("{name:?}"));
        self.times.zone = Some(parse_zone(name).ok_or_else(unknown)?);
        Ok(self)
    }

    /// Sets the encoding of inputs with no byte-order mark, such as `utf-8`, `windows-1252`,
    /// `utf-16le` or `shift_jis`. It holds for every format.
    ///
    /// # Errors
    /// If `label` is not in the WHATWG Encoding Standard.
    pub fn encoding(mut self, label: &str) -> Result<Self> {
        let expected = "a name such as utf-8, windows-1252 or utf-16le";
        let unknown = || Error::parameter("encoding", expected, format_args!("{label:?}"));
        self.encoding =
            Some(Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)?);
        Ok(self)
    }

    /// The most columns, or distinct JSON keys, of an input. The default is 100,000.
    pub fn max_columns(mut self, columns: usize) -> Self {
        self.limits.columns = columns;
        self
    }

    /// How deeply JSON may nest. The default is 32.
    pub fn max_json_depth(mut self, depth: usize) -> Self {
        self.limits.json_depth = depth;
        self
    }

    /// Over how many lines quotes may carry a row, before they count as unclosed. The default
    /// is 100.
    pub fn max_row_lines(mut self, lines: usize) -> Self {
        self.limits.row_lines = lines;
        self
    }

    /// A setting that would change a table's readings, but that other formats pass over.
    pub(crate) fn flag_for_tables(&self) -> Option<&'static str> {
        let flags = [
            ("--columns", !self.chosen.is_empty()),
            ("--ignore", !self.ignored.is_empty()),
            ("--timezone", self.times.zone.is_some()),
            ("--no-time-column", self.row_times),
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
}

impl Limits {
    #[inline]
    pub(super) fn check_columns(self, count: usize) -> Result<()> {
        if count <= self.columns {
            return Ok(());
        }
        let most = self.columns;
        Err(Error::input(format!(
            "there are more than {most} columns; --max-columns raises the limit"
        )))
    }
}
