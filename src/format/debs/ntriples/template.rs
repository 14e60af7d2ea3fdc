//! Decodes a group that is spelled exactly as the organisers spell it, checking every byte.

use memchr::{memmem, memrchr};

use crate::{
    event::Reading,
    format::{
        Attempt, Decoded, FastPath,
        debs::{
            literal,
            sensors::SensorSet,
            triple::{after, is_plain, namespace},
        },
    },
};

/// More bytes than any line that the template matches.
const LINE_BYTES: usize = 512;
/// Larger groups are left to the general parser, so that they need not be in memory as text.
const MAX_OBSERVATIONS: u64 = 2048;
/// A group's own triples take this many lines, and so do those of each observation.
const LINES_PER_PART: u64 = 8;

/// Matches one line: `line!(cursor, Subject id, Namespace predicate, object)`.
macro_rules! line {
    (@begin $at:ident, $subject:ident $id:expr, $space:ident $name:ident, $($object:expr),+) => {{
        $at.text(concat!("<", namespace!(Debs), stringify!($subject), "_"))?;
        $at.id($id)?;
        $at.text(concat!("> <", namespace!($space), stringify!($name), "> ", $($object),+))?;
    }};
    // The object is a literal, which is returned.
    ($at:ident, $subject:ident $id:expr, literal) => {{
        line!(@begin $at, $subject $id, Iot valueLiteral, "\"");
        $at.rest_of_literal()?
    }};
    // The object is a class.
    ($at:ident, $subject:ident $id:expr, a $space:ident $class:ident) => {{
        line!(@begin $at, $subject $id, Rdf type, "<", namespace!($space), stringify!($class));
        $at.end_of_line()?;
    }};
    // The object is an IRI that ends with what `$rest` matches, which is returned.
    ($at:ident, $subject:ident $id:expr, $space:ident $name:ident, $in:ident $stem:literal $rest:expr) => {{
        line!(@begin $at, $subject $id, $space $name, "<", namespace!($in), $stem);
        let rest = $rest?;
        $at.end_of_line()?;
        rest
    }};
}

#[derive(Clone, Debug)]
pub(super) struct Template {
    sensors: SensorSet,
    /// One more than the highest dimension of the first group.
    width: usize,
    /// How much text the next group is likely to need.
    wanted: usize,
}

impl Template {
    pub(super) fn new(sensors: SensorSet, width: usize) -> Self {
        Self { sensors, width, wanted: 0 }
    }

    /// Matches a group, and returns the number of its observations. The start of the next group
    /// must be in the text, since until then any triple might still add to this one.
    fn group(&mut self, at: &mut Cursor<'_>, out: &mut Decoded<'_>) -> Option<u64> {
        let group = at.beginning_of_group()?;
        let stamp = line!(at, ObservationGroup group, Ssn observationResultTime, Debs "Timestamp_" at.new_id());
        let machine = line!(at, ObservationGroup group, I40 machine, Plant "Machine_" at.new_id());
        let cycle = line!(at, ObservationGroup group, I40 observedCycle, Debs "Cycle_" at.new_id());
        line!(at, Cycle cycle, a I40 Cycle);
        line!(at, Cycle cycle, literal);
        line!(at, Timestamp stamp, a Iot Timestamp);
        let time = literal::time(line!(at, Timestamp stamp, literal))?;

        let open_ended = matches!(self.sensors, SensorSet::All { .. });
        let dimensions = self.sensors.of(machine.number, self.width);
        let (mut wanted, before) = (dimensions.unwrap_or_default(), out.readings.len());
        let (mut observations, mut least_id, mut least_dimension) = (0, 0, 0);
        loop {
            let mut ahead = Cursor(at.0);
            if ahead.beginning_of_group().is_some_and(|next| next.number != group.number) {
                break;
            }
            let (id, dimension, value) = at.observation(group, machine)?;
            // Ids and dimensions must ascend, which proves that none comes twice.
            let fits = id >= least_id && dimension >= least_dimension;
            if !fits || observations == MAX_OBSERVATIONS || open_ended && dimension >= self.width {
                return None;
            }
            (observations, least_id, least_dimension) = (observations + 1, id + 1, dimension + 1);
            while let Some(next) = wanted.first().filter(|next| next.number <= dimension) {
                wanted = &wanted[1..];
                let value =
                    if next.number == dimension { literal::value(value)? } else { f64::NAN };
                if value.is_finite() {
                    out.readings.push(Reading::new(next.sensor.clone(), time, value));
                }
            }
        }
        match dimensions {
            Some(all) => out.missing += (all.len() - (out.readings.len() - before)) as u64,
            None => out.unlisted += 1,
        }
        Some(observations)
    }
}

impl FastPath for Template {
    fn find(&self, text: &[u8]) -> Option<usize> {
        let class = memmem::find(text, b"#MoldingMachineObservationGroup>")?;
        Some(memrchr(b'\n', &text[..class]).map_or(0, |newline| newline + 1))
    }

    fn take(&mut self, text: &[u8], _: usize, can_wait: bool, out: &mut Decoded<'_>) -> Attempt {
        if can_wait && text.len() < self.wanted {
            return Attempt::Short;
        }
        let (mut cursor, before) = (Cursor(text), out.readings.len());
        if let Some(observations) = self.group(&mut cursor, out) {
            let bytes = text.len() - cursor.0.len();
            self.wanted = bytes + 2 * LINE_BYTES;
            return Attempt::Taken { bytes, lines: (1 + observations) * LINES_PER_PART };
        }
        out.readings.truncate(before);
        if cursor.0.len() >= LINE_BYTES {
            return Attempt::Declined;
        }
        self.wanted = self.wanted.max(text.len() + text.len() / 2);
        Attempt::Short
    }
}

/// The number in a name, with no leading zero, and its digits ready to be compared.
#[derive(Clone, Copy)]
struct Id {
    number: u64,
    length: usize,
    digits: u128,
    mask: u128,
}

/// The text that is still to be matched. After a failure it stands in the line that failed.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn beginning_of_group(&mut self) -> Option<Id> {
        let mut name = Cursor(after(self.0, concat!("<", namespace!(Debs), "ObservationGroup_"))?);
        let group = name.new_id()?;
        line!(self, ObservationGroup group, a I40 MoldingMachineObservationGroup);
        Some(group)
    }

    /// Matches an observation, and returns its id, dimension and literal.
    #[inline(always)]
    fn observation(&mut self, group: Id, machine: Id) -> Option<(u64, usize, &'a [u8])> {
        let at = self;
        let id = line!(at, ObservationGroup group, I40 contains, Debs "Observation_" at.new_id());
        line!(at, Observation id, a I40 MoldingMachineObservation);
        line!(at, Observation id, Ssn observationResult, Debs "Output_" at.id(id));
        let dimension =
            line!(at, Observation id, Ssn observedProperty, Plant "_" at.dimension(machine));
        line!(at, Output id, a Ssn SensorOutput);
        line!(at, Output id, Ssn hasValue, Debs "Value_" at.id(id));
        line!(at, Value id, a I40 NumberValue);
        Some((id.number, dimension, line!(at, Value id, literal)))
    }

    #[inline(always)]
    fn text(&mut self, expected: &str) -> Option<()> {
        self.0 = after(self.0, expected)?;
        Some(())
    }

    #[inline(always)]
    fn end_of_line(&mut self) -> Option<()> {
        self.text("> .\n").or_else(|| self.text("> .\r\n"))
    }

    #[inline(always)]
    fn new_id(&mut self) -> Option<Id> {
        let window = self.0.first_chunk::<16>()?;
        let (mut number, mut length) = (0, 0);
        while let digit @ b'0'..=b'9' = *window.get(length)? {
            (number, length) = (number * 10 + u64::from(digit - b'0'), length + 1);
        }
        if length == 0 || length > 1 && window[0] == b'0' {
            return None;
        }
        let mask = (1 << (8 * length)) - 1;
        self.0 = &self.0[length..];
        Some(Id { number, length, digits: u128::from_le_bytes(*window) & mask, mask })
    }

    #[inline(always)]
    fn id(&mut self, id: Id) -> Option<()> {
        let same = u128::from_le_bytes(*self.0.first_chunk()?) & id.mask == id.digits;
        self.0 = self.0.get(id.length..).filter(|_| same)?;
        Some(())
    }

    /// Matches the `59_31` in the name of a property, and returns the 31.
    #[inline(always)]
    fn dimension(&mut self, machine: Id) -> Option<usize> {
        self.id(machine)?;
        self.text("_")?;
        u16::try_from(self.new_id()?.number).ok().map(usize::from)
    }

    /// Matches a line from after a literal's opening quote, and returns the literal.
    #[inline(always)]
    fn rest_of_literal(&mut self) -> Option<&'a [u8]> {
        let (window, mut length) = (self.0.first_chunk::<40>()?, 0);
        while is_plain(*window.get(length)?) {
            length += 1;
        }
        let literal;
        (literal, self.0) = self.0.split_at(length);
        self.text(concat!("\"^^<", namespace!(Xsd)))?;
        self.text("double").or_else(|| {
            ["string", "int", "dateTime"].iter().find_map(|datatype| self.text(datatype))
        })?;
        self.end_of_line().map(|()| literal)
    }
}
