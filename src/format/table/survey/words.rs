//! Tells from a column's cells whether its words are states, or numbers with a unit.

use super::sample::Sample;
use crate::format::{
    numeral::Numeral,
    table::{
        Cell,
        findings::Finding,
        quantity,
        states::{self, MAX_STATES},
        vocabulary::{Meaning, is_state_name, meaning},
    },
};

/// Fewer different numbers before one word may be names, such as `1 East` and `2 East`.
const MIN_AMOUNTS: usize = 8;

/// What one column of a sample holds.
#[derive(Debug, Default)]
pub(super) struct Words<'a> {
    /// The different words, up to one more than a state column may have.
    distinct: Vec<&'a [u8]>,
    /// How many cells hold a word, and how often the word changes.
    count: usize,
    changes: usize,
    quantities: usize,
    /// What follows the number in the first word, and how many words are a number and that.
    symbol: Option<&'a str>,
    with_symbol: usize,
    /// How many cells hold a number other than 0 and 1, which may stand for off and on.
    numbers: usize,
}

impl<'a> Words<'a> {
    pub(super) fn of(sample: &'a Sample, column: usize) -> Self {
        let (mut words, mut last) = (Self::default(), None);
        for cell in sample.rows().map(|row| row.cell(column)) {
            match (cell.numeral(), cell) {
                (Numeral::Missing | Numeral::Plain(0.0 | 1.0), _) => {}
                (Numeral::Text, Cell::Text(text)) if quantity::split(text).is_some() => {
                    words.quantities += 1;
                }
                (Numeral::Text, Cell::Text(word)) => {
                    words.count += 1;
                    if let Some((_, symbol)) = quantity::split_any(word) {
                        words.with_symbol +=
                            usize::from(*words.symbol.get_or_insert(symbol) == symbol);
                    }
                    words.changes += usize::from(last.replace(word).is_some_and(|it| it != word));
                    let is_new = words.distinct.iter().all(|it| !it.eq_ignore_ascii_case(word));
                    if is_new && words.distinct.len() <= MAX_STATES {
                        words.distinct.push(word);
                    }
                }
                _ => words.numbers += 1,
            }
        }
        words
    }

    /// What the cells show about a column of this `name` that has no role.
    pub(super) fn finding(&self, name: &str) -> Option<Finding> {
        let is_remark = meaning(name) == Meaning::Remark && !is_state_name(name);
        if self.quantities > self.count {
            None
        } else if 10 * self.with_symbol > 9 * self.count && self.distinct.len() >= MIN_AMOUNTS {
            Some(Finding::OtherUnit)
        } else if !self.are_few() || (is_remark && !self.are_known()) {
            (self.count > 0).then_some(Finding::PlainText)
        } else {
            let is_named = is_state_name(name) && self.distinct.len() > 1;
            // In a column of remarks, a few rows may happen to say `start` or `stop`.
            let recur = self.count >= 2 * self.distinct.len();
            (recur && (self.known() > 0 || is_named)).then_some(Finding::States)
        }
    }

    /// Whether each word is a usual name of a state.
    pub(super) fn are_known(&self) -> bool {
        self.are_few() && self.known() == self.distinct.len()
    }

    /// Whether the words take long turns and come back, as a machine's modes do.
    pub(super) fn take_turns(&self) -> bool {
        self.are_few() && self.changes >= self.distinct.len() && self.count >= 10 * self.changes
    }

    fn are_few(&self) -> bool {
        (1..=MAX_STATES).contains(&self.distinct.len()) && self.numbers + self.quantities == 0
    }

    fn known(&self) -> usize {
        self.distinct.iter().filter(|word| states::known(word).is_some()).count()
    }
}
