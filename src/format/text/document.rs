//! Finds the rows in a JSON object that holds many, as web services answer.
//!
//! They may be objects in an array, arrays such as `[time, value]`, members whose keys are times,
//! or parallel arrays of which one holds the times. The texts around them, such as a series' labels, are added to each row.

use std::ops::Range;

use super::{
    record::Record,
    tree::{Content, Node, Tree},
};
use crate::format::{
    table::{
        schema::{MAX_NAME_BYTES, Schema},
        vocabulary::{Meaning, is_identifier, meaning},
    },
    time::TimeKind,
};

/// An array this long is a series, rather than the parts of one row.
const LONG: usize = 32;
/// How many of the texts around a series are added to its rows.
const MAX_LABELS: usize = 32;

/// The series of one object, and a cursor over their rows.
#[derive(Debug)]
pub(super) struct Document {
    tree: Tree,
    series: Vec<Series>,
    /// Whether the series' keys differ, so that they name what is measured.
    keys_differ: bool,
}

#[derive(Debug)]
struct Series {
    /// The number of its first row in the document, and of the next series' first.
    rows: Range<usize>,
    key: Range<usize>,
    /// The node of its array, or those of its parallel arrays.
    arrays: Vec<usize>,
    /// The node of an array that names the cells of rows that are arrays.
    header: Option<usize>,
    /// The node of an array that names the rows, as data frames write it.
    index: Option<usize>,
    /// The nodes around it that could name it, each with its parent if that is an object of labels.
    labels: Vec<(Option<usize>, usize)>,
}

impl Document {
    /// The document in `tree`, unless that is just one row.
    pub(super) fn new(tree: Tree) -> Option<Self> {
        let mut document = Self { tree, series: Vec::new(), keys_differ: false };
        document.search(document.tree.root(), &[], false);
        let Self { tree, series, .. } = &document;
        let first = tree.text(&series.first()?.key);
        document.keys_differ = series.iter().any(|it| tree.text(&it.key) != first);
        Some(document)
    }

    pub(super) fn rows(&self) -> usize {
        self.series.last().map_or(0, |series| series.rows.end)
    }

    /// Adds the series within `object`. If it `has_time`, it or an object around it is a row itself.
    fn search(&mut self, object: usize, outer: &[(Option<usize>, usize)], has_time: bool) {
        let tree = &self.tree;
        let members = tree.children(object).to_vec();
        let has_time = has_time || tree.has_time(object);
        let own = members.iter().flat_map(|&member| {
            let inner = if tree.is_object(member) { tree.children(member) } else { &[] };
            inner.iter().map(move |&it| (Some(member), it)).chain([(None, member)])
        });
        let own = own.filter(|&(_, node)| tree.is_label(node));
        let labels: Vec<_> = own.chain(outer.iter().copied()).take(MAX_LABELS).collect();

        if object == tree.root() && tree.is_keyed_by_time(object) {
            return self.add(0..0, vec![object], None, Vec::new());
        }
        if let Some(arrays) = tree.parallel_arrays(object).filter(|_| !has_time) {
            return self.add(tree[object].key.clone(), arrays, None, labels);
        }
        let header = members
            .iter()
            .copied()
            .find(|&it| matches!(tree.key(it), b"columns" | b"labels" | b"headers"));
        let index = members.iter().copied().find(|&it| tree.key(it) == b"index");
        for member in members {
            if self.tree.holds_rows(member, has_time) {
                let rows = |it| self.tree.children(it).len();
                let index = index.filter(|&it| it != member && rows(it) == rows(member));
                self.add(self.tree[member].key.clone(), vec![member], header, labels.clone());
                self.series.last_mut().expect("it was just added").index = index;
            } else if self.tree.is_object(member) {
                let outer: Vec<_> =
                    labels.iter().copied().filter(|it| it.0 != Some(member)).collect();
                self.search(member, &outer, has_time);
            } else {
                for item in self.tree.children(member).to_vec() {
                    if self.tree.is_object(item) {
                        self.search(item, &labels, has_time);
                    }
                }
            }
        }
    }

    fn add(
        &mut self,
        key: Range<usize>,
        arrays: Vec<usize>,
        header: Option<usize>,
        labels: Vec<(Option<usize>, usize)>,
    ) {
        let rows = self.rows()..self.rows() + self.tree.children(arrays[0]).len();
        self.series.push(Series { rows, key, arrays, header, index: None, labels });
    }

    /// Puts the row of that `number` in `record`, and returns the node that it begins with.
    pub(super) fn row(&self, number: usize, schema: &mut Schema, record: &mut Record) -> &Node {
        let (tree, at) = (&self.tree, self.series.partition_point(|it| it.rows.end <= number));
        let series = &self.series[at];
        let item = |array| tree.children(array)[number - series.rows.start];
        let (first, mut row) = (item(series.arrays[0]), RowWriter { tree, schema, record });
        if let Some(index) = series.index {
            row.flatten(b"index".to_vec(), item(index));
        }
        match &tree[first].content {
            _ if series.arrays.len() > 1 => {
                series.arrays.iter().for_each(|&it| row.flatten(tree.key(it).to_vec(), item(it)));
            }
            content if tree.is_object(series.arrays[0]) => {
                row.put(b"time", tree.key(first), false);
                let is_object = matches!(content, Content::Object(_));
                row.flatten(if is_object { Vec::new() } else { b"value".to_vec() }, first);
            }
            Content::Array(cells) => {
                let names = series.header.map(|it| tree.children(it)).unwrap_or_default();
                // Most services write the time first, but some write it last.
                let first_row = tree.children(tree.children(series.arrays[0])[0]);
                let time = usize::from(
                    matches!(first_row, &[value, time] if tree.is_time(time) && !tree.is_time(value)),
                );
                for (at, &cell) in cells.iter().enumerate() {
                    let name = match names.get(at) {
                        Some(&name) if names.len() == cells.len() => tree.heading(name).to_vec(),
                        _ if at == time => b"time".to_vec(),
                        _ if cells.len() == 2 => b"value".to_vec(),
                        _ => format!("column_{}", at + 1).into_bytes(),
                    };
                    row.flatten(name, cell);
                }
            }
            _ => row.flatten(Vec::new(), first),
        }
        if self.keys_differ {
            row.label(b"series", tree.text(&series.key));
        }
        for &(parent, label) in &series.labels {
            let path = parent.into_iter().chain([label]).map(|it| tree.key(it));
            row.label(&path.collect::<Vec<_>>().join(&b'.'), tree.scalar(label));
        }
        &tree[first]
    }
}

struct RowWriter<'a> {
    tree: &'a Tree,
    schema: &'a mut Schema,
    record: &'a mut Record,
}

impl RowWriter<'_> {
    /// Adds the cells within `node`, named as those of an object on a line of its own are.
    fn flatten(&mut self, mut path: Vec<u8>, node: usize) {
        path.truncate(MAX_NAME_BYTES);
        let tree = self.tree;
        match &tree[node].content {
            Content::Scalar { text, literal } => self.put(&path, tree.text(text), *literal),
            Content::Array(items) => {
                for (at, &item) in items.iter().enumerate() {
                    self.flatten([&path, format!("[{at}]").as_bytes()].concat(), item);
                }
            }
            Content::Object(members) => {
                let dot = if path.is_empty() { &b""[..] } else { b"." };
                members
                    .iter()
                    .for_each(|&it| self.flatten([&path, dot, tree.key(it)].concat(), it));
            }
        }
    }

    fn put(&mut self, name: &[u8], text: &[u8], literal: bool) {
        let column = self.schema.column_of_key(name, self.record.fields.len());
        self.record.add(column, text, literal);
    }

    /// Adds a label, unless the row has a cell of that name.
    fn label(&mut self, name: &[u8], text: &[u8]) {
        let name = &name[..name.len().min(MAX_NAME_BYTES)];
        let column = self.schema.column_of_label(name, self.record.fields.len());
        if self.record.fields.iter().all(|field| field.column != column) {
            self.record.add(column, text, false);
        }
    }
}

/// What the nodes of a tree are, as parts of a table.
impl Tree {
    fn is_time(&self, node: usize) -> bool {
        TimeKind::of(self.scalar(node), None).is_some()
    }

    fn names_time(&self, node: usize) -> bool {
        matches!(meaning(&String::from_utf8_lossy(self.key(node))), Meaning::Time(_))
    }

    /// Whether `node` is an object with a member that is named as a time, and has a value.
    fn has_time(&self, node: usize) -> bool {
        let is_time = |&it: &usize| !self.scalar(it).is_empty() && self.names_time(it);
        self.is_object(node) && self.children(node).iter().any(is_time)
    }

    /// Whether `node` is a short text or an id. Numbers beside a series, such as its length, are not.
    fn is_label(&self, node: usize) -> bool {
        let (text, key) = (self.scalar(node), String::from_utf8_lossy(self.key(node)));
        let is_id = || {
            is_identifier(&key) || matches!(meaning(&key), Meaning::Machine(_) | Meaning::Sensor(_))
        };
        let is_string = matches!(self[node].content, Content::Scalar { literal: false, .. });
        (1..=MAX_NAME_BYTES).contains(&text.len()) && !self.is_time(node) && (is_string || is_id())
    }

    /// The name in an item of `columns`, which is a text or an object that begins with one.
    fn heading(&self, node: usize) -> &[u8] {
        self.scalar(self.children(node).first().copied().unwrap_or(node))
    }

    /// Whether `node` is an array of rows. `{"ts":1,"axes":[{"x":1},{"x":2}]}` is a row itself.
    fn holds_rows(&self, node: usize, within_row: bool) -> bool {
        let Content::Array(items) = &self[node].content else {
            return !within_row && self.is_keyed_by_time(node);
        };
        let Some(&first) = items.first() else { return false };
        let cells = self.children(first);
        let are_timed = self.has_time(first) || cells.iter().any(|&it| self.is_time(it));
        let nests_series = || {
            self.parallel_arrays(first).is_some()
                || cells.iter().any(|&cell| self.holds_rows(cell, false))
        };
        let signs = [are_timed, items.len() >= LONG, !within_row];
        !cells.is_empty() && signs.iter().filter(|&&sign| sign).count() >= 2 && !nests_series()
    }

    fn is_keyed_by_time(&self, node: usize) -> bool {
        let is_time = |member| TimeKind::of(self.key(member), None).is_some();
        matches!(self.children(node), &[first, .., last] if is_time(first) && is_time(last))
    }

    /// The arrays in `object` that are as long as one of times, with that one first.
    fn parallel_arrays(&self, object: usize) -> Option<Vec<usize>> {
        let members = if self.is_object(object) { self.children(object) } else { &[] };
        let length = |node| {
            let items = self.children(node);
            // pandas writes a column as an object, whose keys count the rows.
            let is_array = items.first().is_some_and(|&it| matches!(self.key(it), b"" | b"0"));
            let is_flat = is_array && items.iter().all(|&it| self.children(it).is_empty());
            if is_flat { items.len() } else { 0 }
        };
        let times = members.iter().copied().find(|&it| length(it) > 1 && self.names_time(it))?;
        let rows = length(times);
        let others = members.iter().copied().filter(|&it| it != times && length(it) == rows);
        Some([times].into_iter().chain(others).collect::<Vec<_>>()).filter(|it| it.len() > 1)
    }
}
