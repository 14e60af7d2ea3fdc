//! The names of a table's columns.

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::vocabulary::{Meaning, meaning};

/// Every sensor keeps its names, so without a bound a few of them could fill the memory.
pub(crate) const MAX_NAME_BYTES: usize = 512;

/// Where the columns' names come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub(crate) enum Naming {
    /// They are declared once, for all rows.
    #[default]
    Header,
    /// There are none, so columns are called by their [`default_name`].
    Positions,
    /// Each row names its own cells, by paths such as `tags.machine`, and may lack any of them.
    Keys,
}

/// The columns that an input has shown so far. Each keeps its number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub(crate) naming: Naming,
    names: Vec<String>,
    /// What each column is looked up by: a key as it is written, or a header's name in lower case.
    keys: Vec<Vec<u8>>,
    numbers: HashMap<Vec<u8>, usize>,
    /// The columns that say something about a whole series, and so hold no values.
    labels: HashSet<usize>,
}

impl Schema {
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// What the name of `column` suggests. A path such as `tags.machine` may go by its last part.
    pub(crate) fn meaning(&self, column: usize) -> Meaning {
        let name = self.name(column);
        let is_path = self.naming == Naming::Keys && !name.contains('[');
        match (meaning(name), name.rsplit_once('.')) {
            (Meaning::Other | Meaning::Index, Some((_, last))) if is_path => meaning(last),
            (whole, _) => whole,
        }
    }

    /// The column of a `key`, which is added if it is new. Its `position` in the row is tried
    /// first, since most rows list their keys in the same order.
    #[inline]
    pub(crate) fn column_of_key(&mut self, key: &[u8], position: usize) -> usize {
        if self.keys.get(position).is_some_and(|known| known == key) {
            return position;
        }
        self.numbers.get(key).copied().unwrap_or_else(|| self.add(key, normalise(key)))
    }

    /// As [`column_of_key`](Self::column_of_key), for a label of the row's series.
    pub(crate) fn column_of_label(&mut self, key: &[u8], position: usize) -> usize {
        let (known, column) = (self.names.len(), self.column_of_key(key, position));
        self.labels.extend((column == known).then_some(column));
        column
    }

    pub(crate) fn is_label(&self, column: usize) -> bool {
        self.labels.contains(&column)
    }

    /// The columns that a header names. A name that is empty or taken gets its position.
    pub(crate) fn columns_of_header<'a>(
        &mut self,
        cells: impl Iterator<Item = &'a [u8]>,
    ) -> Vec<usize> {
        let (mut taken, mut names) = (HashSet::default(), HashSet::default());
        let columns = cells.zip(1..).map(|(cell, position): (_, usize)| {
            let mut name = if cell.is_empty() { default_name(position) } else { normalise(cell) };
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
            let mut key = name.to_lowercase();
            if taken.contains(&key) && name != key && !names.contains(&name) {
                // `p` and `P` in one header are two sensors.
                key.clone_from(&name);
            }
            while !taken.insert(key.clone()) {
                name = format!("{name}_{position}");
                key = name.to_lowercase();
            }
            names.insert(name.clone());
            self.numbers
                .get(key.as_bytes())
                .copied()
                .unwrap_or_else(|| self.add(key.as_bytes(), name))
        });
        columns.collect()
    }

    pub(crate) fn is_in_header(&self, cell: &[u8]) -> bool {
        self.numbers.contains_key(normalise(cell).to_lowercase().as_bytes())
    }

    /// Forgets all but the first `count` columns.
    pub(crate) fn truncate(&mut self, count: usize) {
        for column in count..self.names.len() {
            self.labels.remove(&column);
        }
        self.names.truncate(count);
        for key in self.keys.drain(count..) {
            self.numbers.remove(&key);
        }
    }

    fn add(&mut self, key: &[u8], name: String) -> usize {
        self.numbers.insert(key.to_vec(), self.names.len());
        self.keys.push(key.to_vec());
        self.names.push(name);
        self.names.len() - 1
    }
}

/// What the column at `position`, from 1, is called if the header does not say.
pub(crate) fn default_name(position: usize) -> String {
    format!("column_{position}")
}

/// A name in Unicode's composed form, so that `é` is the same however it was typed.
pub(crate) fn normalise(text: &[u8]) -> String {
    let name = String::from_utf8_lossy(text);
    if name.is_ascii() { name.into_owned() } else { name.nfc().collect() }
}
