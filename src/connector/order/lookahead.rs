//! Reads ahead in a file to tell whether a surprising time is wild. A live stream cannot wait.

use std::time::Duration;

use super::clock::{FAR, FAR_INTERVALS, Hint, LEAP, MachineClock, distance};
use crate::event::{Reading, Timestamp};

/// The most readings of a file that are read ahead, to see which way its time runs or whether a
/// timestamp is wild.
pub(super) const LOOKAHEAD: usize = 1 << 17;

/// How much of the stream may be looked at before a row is passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Horizon {
    /// Nothing, as the stream is live.
    Live,
    /// What is at hand, and more can be asked for.
    Growing,
    /// What is at hand, which is all there is.
    Whole,
}

#[derive(Debug, Default)]
pub(super) struct Lookahead {
    /// How much of [`LOOKAHEAD`] is used up. Looking at a reading spends one, and passing a reading
    /// on earns two back, which keeps the work linear in the input.
    pub(super) spent: usize,
}

impl Lookahead {
    pub(super) fn passed(&mut self, readings: usize) {
        self.spent = self.spent.saturating_sub(2 * readings);
    }

    /// The hint for the row that `ahead` begins with, or `None` if more must be read first.
    pub(super) fn hint(
        &mut self,
        ahead: &[Reading],
        horizon: Horizon,
        clock: Option<&MachineClock>,
        lateness: Duration,
    ) -> Option<Hint> {
        let (row, reach) = (&ahead[0], LOOKAHEAD - self.spent);
        let (mut last, mut looked) = (row.time(), 0);
        let mut times = ahead.iter().take(reach).inspect(|_| looked += 1).filter_map(|next| {
            let is_new = next.time() != last && next.sensor().same_machine(row.sensor());
            is_new.then(|| {
                last = next.time();
                last
            })
        });
        let (next, then) = (times.next(), times.next());
        if then.is_none() && horizon == Horizon::Growing && ahead.len() < reach {
            return None;
        }
        self.spent += looked;

        let time = row.time();
        let Some(next) = next else { return Some(Hint::Unknown) };
        let wild = match (clock, then) {
            (Some(clock), _) => {
                let returns = |to| is_return(clock.now(), time, to, lateness);
                returns(next) && then.is_none_or(returns)
            }
            (None, Some(then)) => is_wild_start(time, next, then, lateness),
            (None, None) => return Some(Hint::Unknown),
        };
        Some(if wild { Hint::Wild(next) } else { Hint::Sound })
    }
}

/// Whether, after a leap from `now` to `time`, the time `next` goes on from `now`.
fn is_return(now: Timestamp, time: Timestamp, next: Timestamp, lateness: Duration) -> bool {
    now.since(next) <= lateness && next.since(now) * 8 < time.since(next)
}

/// Whether a machine's first time is wild, given its next two. An early time may just be
/// followed by a gap, so it must be further off than a late one.
fn is_wild_start(time: Timestamp, next: Timestamp, then: Timestamp, lateness: Duration) -> bool {
    let least = if time < next { FAR } else { LEAP };
    distance(time, next) > least.max(distance(next, then) * FAR_INTERVALS).saturating_add(lateness)
}
