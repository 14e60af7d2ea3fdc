//! The user's predicates: which readings open a selection, and which selections they close.

use std::{collections::VecDeque, hash::Hash};

use foldhash::HashMap;

/// Selections are numbered from 0, as they open. `R` is a reading.
pub(super) trait Rule<R> {
    /// Whether `reading` opens a selection, which would have this `number`.
    fn opens(&mut self, reading: &R, number: u64) -> bool;

    /// Adds the selections that `reading` closes to the empty `closed`, and forgets them.
    fn closes(&mut self, reading: &R, closed: &mut Vec<u64>) {
        let _ = (reading, closed);
    }

    /// No selection before `number` is open any more.
    fn forget_before(&mut self, number: u64) {
        let _ = number;
    }
}

/// Leaves closing to a count or a time.
pub(super) struct Opening<F>(pub(super) F);

impl<R, F: Fn(&R) -> bool> Rule<R> for Opening<F> {
    fn opens(&mut self, reading: &R, _: u64) -> bool {
        self.0(reading)
    }
}

/// A general closing predicate, which has to be asked about every open selection.
pub(super) struct Between<R, F, G> {
    pub(super) open: F,
    pub(super) close: G,
    pub(super) firsts: VecDeque<(u64, R)>,
}

impl<R: Clone, F: Fn(&R) -> bool, G: Fn(&R, &R) -> bool> Rule<R> for Between<R, F, G> {
    fn opens(&mut self, reading: &R, number: u64) -> bool {
        let opens = (self.open)(reading);
        self.firsts.extend(opens.then(|| (number, reading.clone())));
        opens
    }

    fn closes(&mut self, reading: &R, closed: &mut Vec<u64>) {
        let closing = self.firsts.iter().filter(|(_, first)| (self.close)(first, reading));
        closing.for_each(|&(number, _)| closed.push(number));
        match closed[..] {
            [] => {}
            // The one that closes is usually among the oldest, so removing it moves few others.
            [one] => drop(self.firsts.remove(self.firsts.partition_point(|first| first.0 < one))),
            _ => self.firsts.retain(|(number, _)| closed.binary_search(number).is_err()),
        }
    }

    fn forget_before(&mut self, number: u64) {
        while self.firsts.pop_front_if(|first| first.0 < number).is_some() {}
    }
}

/// Closing by key, which takes one look-up however many selections are open.
pub(super) struct Keyed<K, F, G> {
    open: F,
    close: G,
    /// Each key's newest open selection. Entries are small, so that many fit in the cache.
    newest: HashMap<K, u64>,
    /// For each open selection from number `first` on: its key, and that key's previous selection.
    links: VecDeque<Option<(K, Option<u64>)>>,
    first: u64,
}

impl<K, F, G> Keyed<K, F, G> {
    pub(super) fn new(open: F, close: G) -> Self {
        Self { open, close, newest: HashMap::default(), links: VecDeque::new(), first: 0 }
    }
}

impl<R, K, F, G> Rule<R> for Keyed<K, F, G>
where
    K: Clone + Eq + Hash,
    F: Fn(&R) -> Option<K>,
    G: Fn(&R) -> Option<K>,
{
    fn opens(&mut self, reading: &R, number: u64) -> bool {
        let Some(key) = (self.open)(reading) else { return false };
        let previous = self.newest.insert(key.clone(), number);
        self.links.push_back(Some((key, previous)));
        true
    }

    fn closes(&mut self, reading: &R, closed: &mut Vec<u64>) {
        let mut next = (self.close)(reading).and_then(|key| self.newest.remove(&key));
        while let Some(number) = next.filter(|&number| number >= self.first) {
            closed.push(number);
            next = self.links[(number - self.first) as usize].take().and_then(|link| link.1);
        }
    }

    fn forget_before(&mut self, number: u64) {
        for old in self.first..number {
            if let Some(Some((key, _))) = self.links.pop_front()
                && self.newest.get(&key) == Some(&old)
            {
                self.newest.remove(&key);
            }
        }
        self.first = number;
    }
}
