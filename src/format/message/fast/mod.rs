//! The fast path for JSON messages: what the plain path has made of a series is remembered.
//!
//! A feed's messages differ in their times and values, and otherwise repeat. Which sensors a line
//! is about depends only on its keys, the kinds of its cells, the names in them and its topic. So
//! those are looked up, and only the time and the values are parsed. Any doubt leaves the whole
//! message to the plain path.

use foldhash::HashMap;

use super::{
    Envelope, TopicNames,
    layout::{LayoutCache, class},
    plan::Plan,
    scan::Scan,
};
use crate::format::{
    Context, Decoded, Table,
    lines::Lines,
    table::{Cell, Row, schema::Naming, vocabulary::Meaning},
    text::{
        record::{Limits, Parsed},
        records::Records,
    },
};

/// Past about this many bytes, all is forgotten.
const MAX_BYTES: usize = 32 << 20;
/// Enough for a time in any usual form.
const TIME_BYTES: usize = 40;

#[derive(Default)]
pub(super) struct SeriesCache {
    scan: Scan,
    /// A skeleton's place in `shapes`.
    skeletons: HashMap<Box<[u8]>, usize>,
    shapes: Vec<Vec<Field>>,
    /// By all that decides it. `None` for lines that only the plain path can read.
    plans: HashMap<Box<[u8]>, Option<Plan>>,
    key: Vec<u8>,
    bytes: usize,
}

/// What is known of a cell from its key.
struct Field {
    has_meaning: bool,
    /// Whether it names the machine or the sensor.
    is_name: bool,
    /// The last short text in quotes that it had, and that text's class. Successive messages often
    /// share a time, which is slow to recognise.
    last: Option<(Vec<u8>, u8)>,
}

impl Field {
    /// `None` for a cell that only the plain path can read.
    fn class_of(&mut self, cell: Cell<'_>, table: &Table) -> Option<u8> {
        if let (Cell::Text(text), Some((last, class))) = (cell, &self.last)
            && text == last
        {
            return Some(*class);
        }
        let text = cell.text();
        if !text.is_ascii() || text.trim_ascii().len() != text.len() {
            return None;
        }
        let class = class(cell, self.has_meaning, Naming::Keys, table);
        if let Cell::Text(text) = cell
            && text.len() <= TIME_BYTES
        {
            let last = self.last.get_or_insert_default();
            text.clone_into(&mut last.0);
            last.1 = class;
        }
        Some(class)
    }
}

/// All that is needed to read a message besides its text.
pub(super) struct Setting<'a> {
    pub(super) envelope: &'a Envelope<'a>,
    pub(super) context: &'a Context,
    pub(super) layouts: &'a mut LayoutCache,
}

impl SeriesCache {
    /// Reads a message whose lines all have one skeleton, and says whether they had their own
    /// times. If it gives `None`, it has added no reading and no count to `out`.
    pub(super) fn read(
        &mut self,
        text: &[u8],
        mut setting: Setting<'_>,
        out: &mut Decoded<'_>,
    ) -> Option<bool> {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let (before, mut shape) = ((out.readings.len(), out.missing, out.unlisted), None);
        let (mut start, mut timed) = (0, true);
        for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
            let Some(has_time) = self.read_line(&text[start..end], &mut shape, &mut setting, out)
            else {
                out.readings.truncate(before.0);
                (out.missing, out.unlisted) = (before.1, before.2);
                return None;
            };
            (start, timed) = (end + 1, timed && has_time);
        }
        Some(timed)
    }

    fn read_line(
        &mut self,
        line: &[u8],
        first_shape: &mut Option<usize>,
        setting: &mut Setting<'_>,
        out: &mut Decoded<'_>,
    ) -> Option<bool> {
        self.scan.split(line)?;
        // The plain path reads a line with the keys of the message's earlier lines in mind.
        let shape = match (self.skeletons.get(&self.scan.skeleton[..]).copied(), *first_shape) {
            (None, None) => self.add_shape(line, setting, out)?,
            (Some(shape), first) if first.is_none_or(|first| first == shape) => shape,
            _ => return None,
        };
        *first_shape = Some(shape);
        self.make_key(line, shape, &setting.envelope.names, &setting.context.table)?;
        let plan = match self.plans.get(&self.key[..]) {
            Some(plan) => plan,
            None => {
                let plan = self.plan(line, shape, setting, out);
                self.bytes += 128 + self.key.len() + plan.as_ref().map_or(0, Plan::bytes);
                self.plans.entry(self.key[..].into()).or_insert(plan)
            }
        };
        let cell = |position| self.scan.cell(line, position);
        plan.as_ref()?.read(cell, setting.envelope.arrived, &setting.context.table, out)
    }

    fn make_key(
        &mut self,
        line: &[u8],
        shape: usize,
        topic: &TopicNames,
        table: &Table,
    ) -> Option<()> {
        let key = &mut self.key;
        key.clear();
        key.extend((shape as u32).to_le_bytes());
        for (cell, field) in self.scan.cells(line).zip(&mut self.shapes[shape]) {
            if field.is_name {
                // No cell holds a line end.
                key.extend_from_slice(&cell.text());
                key.push(b'\n');
            } else {
                key.push(field.class_of(cell, table)?);
            }
        }
        let TopicNames { machine, sensor, whole, fixes_machine, fixes_sensor } = topic;
        key.extend([u8::from(*fixes_machine), u8::from(*fixes_sensor)]);
        for name in [machine, sensor, whole] {
            // No UTF-8 text holds the byte that ends the name.
            key.extend_from_slice(name.as_bytes());
            key.push(0xFF);
        }
        Some(())
    }

    fn add_shape(
        &mut self,
        line: &[u8],
        Setting { context, layouts, .. }: &mut Setting<'_>,
        out: &mut Decoded<'_>,
    ) -> Option<usize> {
        let row = self.parse(line, &context.table)?;
        let layout = layouts.of(&row, &context.table, out).ok()?;
        let field = |(column, _)| Field {
            has_meaning: row.schema().meaning(column) != Meaning::Other,
            is_name: layout.name_columns().any(|it| it == column),
            last: None,
        };
        self.skeletons.insert(self.scan.skeleton[..].into(), self.shapes.len());
        self.shapes.push(row.cells().map(field).collect());
        let fields = row.cells().count() * (size_of::<Field>() + TIME_BYTES);
        self.bytes += 128 + 2 * self.scan.skeleton.len() + fields;
        Some(self.shapes.len() - 1)
    }

    fn plan(
        &self,
        line: &[u8],
        shape: usize,
        Setting { envelope, context, layouts }: &mut Setting<'_>,
        out: &mut Decoded<'_>,
    ) -> Option<Plan> {
        let row = self.parse(line, &context.table)?;
        let layout = layouts.of(&row, &context.table, out).ok()?;
        let names_are_in_key =
            layout.name_columns().all(|column| self.shapes[shape][column].is_name);
        layout.plan(&row, &envelope.names, context).filter(|_| names_are_in_key)
    }

    /// The `line` as the plain path has it, if that is one row with the very cells of the scan.
    fn parse(&self, line: &[u8], table: &Table) -> Option<Records> {
        let (mut row, mut rest) = (Records::json(Lines::default(), Limits::of(table)), line);
        let is_row = matches!(row.next(&mut rest, true), Ok(Some(Parsed::Row))) && rest.is_empty();
        let comparable = |(column, cell): (usize, Cell<'_>)| {
            (column, matches!(cell, Cell::Literal(_)), cell.text().into_owned())
        };
        let agrees =
            row.cells().map(comparable).eq(self.scan.cells(line).enumerate().map(comparable));
        (is_row && agrees).then_some(row)
    }
}

#[cfg(test)]
mod tests;
