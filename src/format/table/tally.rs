//! What a reader knows, as opposed to what it merely counts, for decoding on several threads.

use std::{
    hash::{Hash, Hasher},
    mem,
};

use super::{inference::Inference, times::RowTimes};

/// What a copy of a reader has counted over a stretch of rows.
#[derive(Debug)]
pub(crate) struct Tally {
    /// For each column, its numbers, its texts and its early gaps.
    columns: Vec<[u64; 3]>,
    times: RowTimes,
}

impl Inference {
    /// Hashes all that decides how a row is read, and that a row can change.
    pub(super) fn hash_knowledge(&self, state: &mut impl Hasher) {
        (self.revisions, self.marks.shown.map(|mark| mark as u8), self.marks.trust_points)
            .hash(state);
        self.sensors.changes.hash(state);
        self.times.parser.hash_knowledge(state);
        for column in &self.columns {
            // Whether text is damage depends on the counts, so each text beside numbers is news.
            let texts = (column.numbers > 0).then_some(column.texts);
            (column.mark.map(|mark| mark as u8), column.spellings, texts).hash(state);
        }
    }

    /// Gives what has been counted since the last call, and goes back to the counts of `start`.
    pub(super) fn take_tally(&mut self, start: &Tally) -> Tally {
        let columns = self.columns.iter_mut().zip(&start.columns).map(|(column, start)| {
            let counts = [&mut column.numbers, &mut column.texts, &mut column.early_gaps];
            let mut start = start.iter();
            counts.map(|count| start.next().map_or(0, |&it| mem::replace(count, it) - it))
        });
        let columns = columns.collect();
        let mut times = mem::replace(&mut self.times, start.times.clone());
        times.rows -= start.times.rows;
        Tally { columns, times }
    }

    /// Turns a copy to rows anywhere further on, and gives the counts that it starts them with.
    pub(super) fn detach(&mut self) -> Tally {
        self.times.detach();
        // Later rows may be past those that the survey saw.
        self.times.rows = self.times.rows.max(self.surveyed as i64);
        let counts = self.columns.iter().map(|it| [it.numbers, it.texts, it.early_gaps]);
        Tally { columns: counts.collect(), times: self.times.clone() }
    }

    /// Whether the rows of `tally` begin with the time of the last row here.
    pub(super) fn is_repeated_by(&self, tally: &Tally) -> bool {
        self.times.is_repeated_by(&tally.times)
    }

    /// Goes on as if it had read the rows of `tally` itself.
    pub(super) fn add_tally(&mut self, tally: &Tally) {
        for (column, &[numbers, texts, early_gaps]) in self.columns.iter_mut().zip(&tally.columns) {
            column.numbers += numbers;
            column.texts += texts;
            column.early_gaps += early_gaps;
        }
        self.times.follow(&tally.times);
    }
}
