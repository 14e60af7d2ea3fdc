//! Hands on a source's readings at set times, as if they were arriving live.

use std::{
    collections::VecDeque,
    thread,
    time::{Duration, Instant},
};

use super::{
    Batch, Flow, Source,
    source::{POLL_TIMEOUT, refuse_partitions},
};
use crate::{
    error::{Error, Result},
    event::Reading,
};

/// When readings arrive: an endless series of times since the first.
///
/// ```
/// use std::time::Duration;
/// use streamlearner::source::Arrivals;
///
/// let times: Vec<_> = Arrivals::fixed(4.0)?.take(3).collect();
/// assert_eq!(times, [0, 250, 500].map(Duration::from_millis));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Arrivals {
    rate: f64,
    /// The next arrival's time, counted in mean intervals so that fixed arrivals never drift.
    position: f64,
    random: Option<fastrand::Rng>,
}

impl Arrivals {
    /// `rate` readings a second, evenly spaced.
    ///
    /// # Errors
    /// Unless `rate` is a finite number above 0.
    pub fn fixed(rate: f64) -> Result<Self> {
        if !(rate > 0.0 && rate.is_finite()) {
            return Err(Error::parameter("rate", "a number above 0", rate));
        }
        Ok(Self { rate, position: 0.0, random: None })
    }

    /// `rate` readings a second on average, each independent of the others: a Poisson process.
    ///
    /// # Errors
    /// As [`fixed`](Self::fixed).
    pub fn poisson(rate: f64, seed: u64) -> Result<Self> {
        Ok(Self { random: Some(fastrand::Rng::with_seed(seed)), ..Self::fixed(rate)? })
    }
}

impl Iterator for Arrivals {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        let seconds = self.position / self.rate;
        self.position += self.random.as_mut().map_or(1.0, exponential);
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }
}

/// An exponentially distributed number with a mean of 1.
pub(crate) fn exponential(random: &mut fastrand::Rng) -> f64 {
    -(-random.f64()).ln_1p()
}

/// The readings of `source`, each held back until the next of `times`, counted from the first
/// reading. Once `times` run out, so do the delays.
///
/// The times are kept however slow the pipeline is: a reading that is taken late has been
/// [due](Batch::set_due) since its time. Such a source cannot be checkpointed.
pub fn paced<S, V>(
    source: impl Source<S, V>,
    times: impl IntoIterator<Item = Duration>,
) -> impl Source<S, V> {
    let (mut times, mut last) = (times.into_iter(), Duration::ZERO);
    paced_by(source, move |_| {
        last = times.next().unwrap_or(last);
        last
    })
}

/// Like [`paced`], with each time worked out from the reading.
pub(crate) fn paced_by<S, V>(
    source: impl Source<S, V>,
    time_of: impl FnMut(&Reading<S, V>) -> Duration,
) -> impl Source<S, V> {
    // The source is read in small batches, since that delays whatever falls due meanwhile.
    let (ahead, held) = (Batch::new(256), VecDeque::new());
    Paced { source, time_of, ahead, held, flow: Ok(Flow::More), start: None }
}

struct Paced<S, V, T, F> {
    source: T,
    time_of: F,
    ahead: Batch<S, V>,
    held: VecDeque<(Duration, Reading<S, V>)>,
    /// What follows the held readings.
    flow: Result<Flow>,
    start: Option<Instant>,
}

impl<S, V, T: Source<S, V>, F: FnMut(&Reading<S, V>) -> Duration> Source<S, V>
    for Paced<S, V, T, F>
{
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        refuse_partitions(&mut self.source, "`paced`")?;
        if self.held.is_empty() {
            self.flow = self.source.fill(&mut self.ahead);
            self.held.extend(self.ahead.drain().map(|reading| ((self.time_of)(&reading), reading)));
        }
        if let Some(&(first, _)) = self.held.front() {
            let start = *self.start.get_or_insert_with(Instant::now);
            let before = start.elapsed();
            if first > before {
                sleep_until(start + first.min(before + POLL_TIMEOUT));
            }
            let now = start.elapsed();
            batch.waited = Some(now - before);
            while !batch.is_full()
                && let Some((time, reading)) = self.held.pop_front_if(|(time, _)| *time <= now)
            {
                batch.set_due(start + time);
                batch.push(reading);
            }
        }
        let more = Ok(Flow::More);
        if self.held.is_empty() { std::mem::replace(&mut self.flow, more) } else { more }
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Err(Error::parameter("a checkpointed source", "one that is not paced", "a paced one"))
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }
}

/// Sleeps until `deadline`, and hardly longer.
///
/// The system wakes a sleeper up to about 0.15 ms late, so that last stretch is spent awake,
/// unless it would be a large share of the wait, and so of a core.
fn sleep_until(deadline: Instant) {
    const LATENESS: Duration = Duration::from_micros(150);
    let span = deadline - Instant::now();
    thread::sleep(if span > 5 * LATENESS { span - LATENESS } else { span });
    while Instant::now() < deadline {
        std::hint::spin_loop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{event::Timestamp, runtime::source};

    #[test]
    fn poisson_gaps_are_seeded_and_exponential() {
        let times = |seed| Arrivals::poisson(50.0, seed).unwrap().take(20_001).collect::<Vec<_>>();
        assert!(times(1) == times(1) && times(1) != times(2));
        let gaps: Vec<_> = times(1).windows(2).map(|t| (t[1] - t[0]).as_secs_f64()).collect();
        let moment = |n| gaps.iter().map(|gap| (gap * 50.0).powi(n)).sum::<f64>() / 20_000.0;
        assert!((moment(1) - 1.0).abs() < 0.03 && (moment(2) - 2.0).abs() < 0.1);
        assert!([0.0, -1.0, f64::NAN].iter().all(|&rate| Arrivals::fixed(rate).is_err()));
    }

    #[test]
    fn every_reading_is_due_at_its_time_and_none_comes_early() {
        let readings = (0..600).map(|n| Reading::new((), Timestamp::default(), n));
        let mut paced = paced(source::iter(readings), Arrivals::fixed(1e5).unwrap());
        let (mut batch, mut flow) = (Batch::new(7), Flow::More);
        let (mut values, mut dues) = (Vec::new(), Vec::new());
        while flow == Flow::More {
            flow = batch.fill_from(&mut paced, Instant::now()).unwrap();
            dues.extend(batch.arrivals().map(|arrival| arrival.due));
            assert!(dues.last().is_none_or(|&due| due <= Instant::now()));
            values.extend(batch.drain().map(|reading| reading.value()));
        }
        assert!(values.into_iter().eq(0..600));
        let times = dues.iter().map(|&due| (due - dues[0]).as_micros());
        assert!(times.eq((0..600).map(|n| n * 10)));
    }
}
