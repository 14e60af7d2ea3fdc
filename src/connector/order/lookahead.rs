//! Asks the rows ahead whether a surprising time is wild, where waiting for them delays nobody.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    LOOKAHEAD,
    clock::{Clock, FAR, FAR_PACES, LEAP, Outlook, distance},
};
use crate::event::{Reading, Timestamp};

/// How much of the stream may be looked at before a row is passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    /// The stream is live: nothing.
    None,
    /// What is at hand, and more can be asked for.
    Growing,
    /// What is at hand, which is all there is.
    Whole,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Lookahead {
    /// Readings looked at, less readings passed since. Bounding it keeps the work linear.
    debt: usize,
}

impl Lookahead {
    pub(super) fn passed(&mut self, readings: usize) {
        self.debt = self.debt.saturating_sub(2 * readings);
    }

    /// The outlook for the row that `ahead` begins with, or `None` if more must be read first.
    pub(super) fn outlook(
        &mut self,
        ahead: &[Reading],
        sight: Sight,
        clock: Option<&Clock>,
        lateness: Duration,
    ) -> Option<Outlook> {
        let (row, reach) = (&ahead[0], LOOKAHEAD - self.debt);
        let (mut last, mut looked) = (row.time(), 0);
        let mut times = ahead.iter().take(reach).inspect(|_| looked += 1).filter_map(|next| {
            let is_new = next.time() != last && next.sensor().same_machine(row.sensor());
            is_new.then(|| {
                last = next.time();
                last
            })
        });
        let (next, then) = (times.next(), times.next());
        if then.is_none() && sight == Sight::Growing && ahead.len() < reach {
            return None;
        }
        self.debt += looked;

        let time = row.time();
        let Some(next) = next else { return Some(Outlook::Unknown) };
        let wild = match (clock, then) {
            (Some(clock), _) => {
                let returns = |to| is_return(clock.now(), time, to, lateness);
                returns(next) && then.is_none_or(returns)
            }
            (None, Some(then)) => is_wild_start(time, next, then, lateness),
            (None, None) => return Some(Outlook::Unknown),
        };
        Some(if wild { Outlook::Wild(next) } else { Outlook::Sound })
    }
}

/// Whether, after a leap from `now` to `time`, the time `next` goes on from `now`.
fn is_return(now: Timestamp, time: Timestamp, next: Timestamp, lateness: Duration) -> bool {
    now.since(next) <= lateness && next.since(now) * 8 < time.since(next)
}

/// Whether a machine's first time is wild, given its next two. An early one may just be
/// followed by a gap, so it must be far.
fn is_wild_start(time: Timestamp, next: Timestamp, then: Timestamp, lateness: Duration) -> bool {
    let least = if time < next { FAR } else { LEAP };
    distance(time, next) > least.max(distance(next, then) * FAR_PACES).saturating_add(lateness)
}
