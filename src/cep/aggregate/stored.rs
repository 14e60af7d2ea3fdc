//! The stored forms of an [`Aggregator`] and of a moving sum. Version 2 is version 1 with a tag.

use std::{collections::VecDeque, iter::repeat_n};

use super::{
    Accumulators, Aggregator, Ring,
    fold::{Extremes, Fold, Spread, Sum},
    frequencies::{Block, Frequencies},
};
use crate::{
    cep::windowing::{self, Windowed, Windowing},
    codec::{Form, Mark, Tag, forms, stored_as_is, versioned},
    event::{StreakV1, Timestamp},
    model::Window,
};

versioned!(Aggregator {
    tag: Tag { name: "aggregator", version: 2 },
    // No window is empty.
    mark: Mark::Struct(Windowing::Sliding(Window::Count(0))),
    write: |aggregator| AggregatorV1::of(&aggregator.0),
    read: { 1 | 2 => |form: AggregatorV1| form.load().map(Aggregator) },
});

versioned!(Ring {
    tag: Tag { name: "moving sum", version: 2 },
    // The sum of a single value has no rounding error.
    mark: Mark::Struct(vec![SumV1 { rounded: 0.0, error: 1.0 }]),
    write: |ring| RingV1::of(ring),
    read: { 1 | 2 => RingV1::load },
});

stored_as_is!(Windowing);

type AggregatedWindow = Windowed<Accumulators>;

forms! {
    struct AggregatorV1 for AggregatedWindow {
        windowing: Windowing,
        content: AccumulatorsV1,
        count: u64,
        time: Timestamp,
        arrivals: VecDeque<Timestamp>,
        lag: StreakV1,
        late: u64,
        dropped: u64,
    } if Self::counts_agree;

    struct AccumulatorsV1 for Accumulators {
        sum: Option<Box<FoldV1<SumV1>>>,
        extremes: Option<Box<FoldV1<ExtremesV1>>>,
        spread: Option<Box<FoldV1<SpreadV1>>>,
        #[serde(rename = "tally")]
        frequencies: Option<Box<FrequenciesV1>>,
    }
    struct FoldV1<F> for Fold<P> { older: Vec<F>, newer: Vec<f64>, newer_total: F, slides: bool }
    struct SumV1 for Sum { rounded: f64, error: f64 }
    struct ExtremesV1 for Extremes { min: f64, max: f64 }
    struct SpreadV1 for Spread { count: f64, origin: f64, mean: f64, squares: f64 }
    struct RingV1 for Ring { slots: Vec<SumV1>, next: usize, newer_total: SumV1, size: usize }

    struct FrequenciesV1 for Frequencies {
        blocks: Vec<BlockV1>,
        distinct: usize,
        like_latest: u64,
        lost_bits: u32,
        queue: Option<VecDeque<f64>>,
    } if Self::counts_agree;

    struct BlockV1 for Block { entries: Vec<(f64, u64)>, total: u64 }
    if |it| !it.entries.is_empty() && sum(it.entries.iter().map(|entry| entry.1)) == Some(it.total);
}

impl AggregatorV1 {
    fn counts_agree(&self) -> bool {
        let Self { windowing, count, .. } = *self;
        let fits_window = match windowing {
            Windowing::Whole => true,
            Windowing::Sliding(size) | Windowing::Tumbling(size) => {
                let is_queued = windowing.slides() && matches!(size, Window::Time(_));
                windowing::check("window", size).is_ok()
                    && self.arrivals.len() as u64 == if is_queued { count } else { 0 }
            }
        };
        fits_window
            && self.content.frequencies.as_ref().is_none_or(|it| {
                it.queue.is_some() == windowing.slides()
                    && sum(it.blocks.iter().map(|block| block.total)) == Some(count)
            })
    }
}

impl FrequenciesV1 {
    fn counts_agree(&self) -> bool {
        let entries = self.blocks.iter().flat_map(|block| block.entries.iter().copied());
        let counts_queue = |queue: &VecDeque<f64>| {
            let mut sorted = Vec::from(queue.clone());
            sorted.sort_unstable_by(f64::total_cmp);
            let like_latest = queue.iter().filter(|&value| Some(value) == queue.back()).count();
            (self.lost_bits, self.like_latest) == (0, like_latest as u64)
                && entries.clone().flat_map(|(value, n)| repeat_n(value, n as usize)).eq(sorted)
        };
        self.lost_bits <= 48
            && entries.clone().all(|(value, count)| value.is_finite() && count > 0)
            && entries.clone().count() == self.distinct
            && entries.clone().is_sorted_by(|lower, upper| lower.0 < upper.0)
            && self.queue.as_ref().is_none_or(counts_queue)
    }
}

fn sum(mut counts: impl Iterator<Item = u64>) -> Option<u64> {
    counts.try_fold(0, u64::checked_add)
}
