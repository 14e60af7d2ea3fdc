//! The stored forms of an [`Aggregator`] and of a moving sum. Version 2 is version 1 with a tag.

use std::{collections::VecDeque, iter::repeat_n};

use serde::{Deserialize, Serialize};

use super::{
    Accumulators, Aggregator, Ring,
    fold::{Extremes, Fold, Spread, Sum},
    frequencies::{Block, Frequencies},
};
use crate::{
    cep::windowing::{self, Windowed, Windowing},
    codec::{Mark, Tag, forms, versioned},
    event::{Streak, Timestamp},
    model::Window,
};

versioned!(Aggregator {
    tag: Tag { name: "aggregator", version: 2 },
    // No window is empty.
    mark: Mark::Struct(Windowing::Sliding(Window::Count(0))),
    write: |aggregator, to| aggregator.0.serialize(to),
    read: |from| { 1 | 2 => Some(Windowed::deserialize(from)?).filter(is_sound).map(Aggregator) },
});

versioned!(Ring {
    tag: Tag { name: "moving sum", version: 2 },
    // The sum of a single value has no rounding error.
    mark: Mark::Struct(vec![Sum { rounded: 0.0, error: 1.0 }]),
    write: |ring, to| RingV1::serialize(ring, to),
    read: |from| { 1 | 2 => Some(RingV1::deserialize(from)?) },
});

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ring")]
struct RingV1 {
    slots: Vec<Sum>,
    next: usize,
    newer_total: Sum,
    size: usize,
}

forms! {
    struct Windowed<A> {
        windowing: Windowing,
        content: A,
        count: u64,
        time: Timestamp,
        arrivals: VecDeque<Timestamp>,
        lag: Streak,
        late: u64,
        dropped: u64,
    }
    struct Accumulators {
        sum: Option<Box<Fold<Sum>>>,
        extremes: Option<Box<Fold<Extremes>>>,
        spread: Option<Box<Fold<Spread>>>,
        #[serde(rename = "tally")]
        frequencies: Option<Box<Frequencies>>,
    }
    struct Fold<P> { older: Vec<P>, newer: Vec<f64>, newer_total: P, slides: bool }
    struct Sum { rounded: f64, error: f64 }
    struct Extremes { min: f64, max: f64 }
    struct Spread { count: f64, origin: f64, mean: f64, squares: f64 }
    struct Frequencies {
        blocks: Vec<Block>,
        distinct: usize,
        like_latest: u64,
        lost_bits: u32,
        queue: Option<VecDeque<f64>>,
    }
    struct Block { entries: Vec<(f64, u64)>, total: u64 }
}

/// Whether the counts of a saved `window` agree. If they did not, it could panic.
fn is_sound(window: &Windowed<Accumulators>) -> bool {
    let Windowed { windowing, count, .. } = *window;
    let fits_window = match windowing {
        Windowing::Whole => true,
        Windowing::Sliding(size) | Windowing::Tumbling(size) => {
            let is_queued = windowing.slides() && matches!(size, Window::Time(_));
            windowing::check("window", size).is_ok()
                && window.arrivals.len() as u64 == if is_queued { count } else { 0 }
        }
    };
    fits_window
        && window.content.frequencies.as_ref().is_none_or(|it| {
            it.queue.is_some() == windowing.slides()
                && sum(it.blocks.iter().map(|block| block.total)) == Some(count)
                && it.counts_agree()
        })
}

impl Frequencies {
    fn counts_agree(&self) -> bool {
        let adds_up = |Block { entries, total }: &Block| {
            !entries.is_empty() && sum(entries.iter().map(|entry| entry.1)) == Some(*total)
        };
        let entries = self.blocks.iter().flat_map(|block| block.entries.iter().copied());
        let counts_queue = |queue: &VecDeque<f64>| {
            let mut sorted = Vec::from(queue.clone());
            sorted.sort_unstable_by(f64::total_cmp);
            let like_latest = queue.iter().filter(|&value| Some(value) == queue.back()).count();
            (self.lost_bits, self.like_latest) == (0, like_latest as u64)
                && entries.clone().flat_map(|(value, n)| repeat_n(value, n as usize)).eq(sorted)
        };
        self.lost_bits <= 48
            && self.blocks.iter().all(adds_up)
            && entries.clone().all(|(value, count)| value.is_finite() && count > 0)
            && entries.clone().count() == self.distinct
            && entries.clone().is_sorted_by(|lower, upper| lower.0 < upper.0)
            && self.queue.as_ref().is_none_or(counts_queue)
    }
}

fn sum(mut counts: impl Iterator<Item = u64>) -> Option<u64> {
    counts.try_fold(0, u64::checked_add)
}
