//! A round's results, back in stream order, and encoded if the sink allows.

use std::mem;

use super::{
    deal::Deal,
    sink::{Encoded, RowEncoder},
    work::Work,
};
use crate::error::{Result, guard};

/// A round's results in stream order, either as they are or encoded.
pub(super) struct Results<T> {
    pub(super) rows: Vec<T>,
    pub(super) encoded: Encoded,
}

/// Where a result is, after the position of its task. Its order is the stream's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    position: u32,
    piece: u32,
    index: u32,
}

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), encoded: Encoded::default() }
    }
}

impl<T> Results<T> {
    /// Encodes its rows, which are in order already.
    pub(super) fn encode(&mut self, encoder: Option<&dyn RowEncoder<T>>) {
        if !self.rows.is_empty() && encode(encoder, self.rows.iter(), &mut self.encoded) {
            self.rows.clear();
        }
    }

    /// Takes the results of a round's `pieces` of work.
    ///
    /// It stops at the earliest failure and returns it, as running the tasks in order would have.
    pub(super) fn gather<S, V, K>(
        &mut self,
        deal: &Deal<S, V, K>,
        pieces: &mut [Work<T>],
        encoder: Option<&dyn RowEncoder<T>>,
    ) -> Result<()> {
        let failures = pieces.iter_mut().filter_map(|work| work.failure.take());
        let failure = failures.min_by_key(|&(position, _)| position);
        let last = failure.as_ref().map_or(u32::MAX, |&(position, _)| position);

        let mut order = Vec::with_capacity(pieces.iter().map(|work| work.makers.len()).sum());
        for (piece, work) in (0..).zip(&mut *pieces) {
            let makers = (0..).zip(work.makers.drain(..));
            let places =
                makers.map(|(index, task)| Place { position: deal.position(task), piece, index });
            order.extend(places.filter(|place| place.position <= last));
        }
        sort(&mut order, deal.len());

        let rows = order.iter().map(|it| &pieces[it.piece as usize].results[it.index as usize]);
        if !order.is_empty() && !encode(encoder, rows, &mut self.encoded) {
            let takeable =
                |work: &mut Work<T>| work.results.drain(..).map(Some).collect::<Vec<_>>();
            let mut rows: Vec<_> = pieces.iter_mut().map(takeable).collect();
            let take = |it: &Place| rows[it.piece as usize][it.index as usize].take();
            self.rows.extend(order.iter().filter_map(take));
        }
        pieces.iter_mut().for_each(|work| work.results.clear());
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }
}

/// Says whether it could. If a row panics, the sink is left to write those before it, and to fail.
fn encode<'a, T: 'a>(
    encoder: Option<&dyn RowEncoder<T>>,
    mut rows: impl Iterator<Item = &'a T>,
    out: &mut Encoded,
) -> bool {
    let Some(encoder) = encoder else { return false };
    let outcome = guard("sink", || {
        encoder.encode(&mut rows, out);
        Ok(())
    });
    outcome.inspect_err(|_| out.clear()).is_ok()
}

/// Sorts places whose positions are below `positions`.
fn sort(order: &mut Vec<Place>, positions: usize) {
    if order.len() <= 32 + positions / 16 {
        return order.sort_unstable();
    }
    // With so many results, counting is quicker than comparing.
    let mut starts = vec![0_u32; positions + 1];
    order.iter().for_each(|place| starts[place.position as usize + 1] += 1);
    (1..positions).for_each(|position| starts[position] += starts[position - 1]);
    for place in mem::replace(order, vec![Place::default(); order.len()]) {
        let next = &mut starts[place.position as usize];
        order[*next as usize] = place;
        *next += 1;
    }
}
