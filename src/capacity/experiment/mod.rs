//! Puts a [`Queue`] to the test on the real runtime, with an operator that only waits.

pub(crate) mod results;

use std::{
    cell::Cell,
    thread,
    time::{Duration, Instant},
};

use super::{Dealing, Queue, Variation};
use crate::{
    chain::Chain,
    error::Result,
    event::{Reading, Timestamp},
    metrics::{Part, Role, Summary},
    runtime::{
        Pipeline, inspect,
        pace::{Arrivals, exponential},
        source,
    },
};

/// An event's number, and when the last stage so far finished it.
type Event = Reading<u64, Option<Instant>>;

/// A run of a [`Queue`] whose intervals and service times are each fixed or exponential.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Experiment {
    pub(crate) queue: Queue,
    pub(crate) events: u64,
    pub(crate) seed: u64,
}

/// An experiment's latencies: the times from when events were due until their last stage was done.
#[derive(Debug)]
struct Outcome {
    experiment: Experiment,
    mean: Duration,
    p99: Duration,
    /// The shortest interval that every part, as measured, could have kept up with.
    stability_point: Duration,
    /// The mean by the queueing formula, and by [`Experiment::ideal`].
    predicted: Duration,
    ideal: Duration,
}

impl Experiment {
    /// About how long the run takes.
    pub(crate) fn length(&self) -> Duration {
        let pace = self.queue.interval.max(self.queue.stability_point());
        self.queue.service_time + pace.mul_f64(self.events.saturating_sub(1) as f64)
    }

    fn run(&self) -> Result<Outcome> {
        let chain =
            (1..self.queue.stages).fold(self.stage(0), |chain, n| chain.then(self.stage(n)));
        let events = (0..self.events).map(|n| Event::new(n, Timestamp::default(), None));
        // Arrival times count from when the first event was due.
        let (mut start, mut done) = (None, Vec::new());
        let paced = source::paced(source::iter(events), self.arrivals());
        let source = inspect(paced, |batch, _| start = start.or(batch.first_due()));
        let summary = chain.run(source, &mut done)?;

        let latency = |(event, due): (&Event, _)| Some(event.value()? - (start? + due));
        let mut latencies: Vec<_> = done.iter().zip(self.arrivals()).filter_map(latency).collect();
        latencies.sort_unstable();
        Ok(Outcome {
            experiment: *self,
            mean: self.per_event(latencies.iter().sum()),
            p99: latencies.get(latencies.len() * 99 / 100).copied().unwrap_or_default(),
            stability_point: self.per_event(busiest_thread(&summary)),
            predicted: self.queue.mean_latency_of(self.events),
            ideal: self.ideal(),
        })
    }

    /// The mean latency that a runtime with no costs would have on the very same random times.
    fn ideal(&self) -> Duration {
        let mut free = vec![vec![Duration::ZERO; self.queue.workers]; self.queue.stages];
        let mut passed_on = vec![Duration::ZERO; self.queue.stages];
        let latencies = (0..self.events).zip(self.arrivals()).map(|(event, due)| {
            let (mut ready, mut done) = (due, due);
            for (stage, (free, passed_on)) in free.iter_mut().zip(&mut passed_on).enumerate() {
                let worker = match self.queue.dealing {
                    Dealing::Shared => (0..free.len()).min_by_key(|&n| free[n]).unwrap_or(0),
                    Dealing::Each => event as usize % free.len(),
                };
                done = ready.max(free[worker]) + self.service(stage, event);
                // A stage passes its events on in order.
                ready = done.max(*passed_on);
                (free[worker], *passed_on) = (done, ready);
            }
            done - due
        });
        self.per_event(latencies.sum())
    }

    fn per_event(&self, total: Duration) -> Duration {
        total.div_f64(self.events.max(1) as f64)
    }

    fn arrivals(&self) -> impl Iterator<Item = Duration> + use<> {
        let rate = 1.0 / self.queue.interval.as_secs_f64();
        let arrivals = match self.queue.arrivals {
            Variation::FIXED => Arrivals::fixed(rate),
            _ => Arrivals::poisson(rate, self.seed),
        };
        // With no interval, all are due at once.
        arrivals.into_iter().flatten().chain(std::iter::repeat(Duration::ZERO))
    }

    /// An event's service time in a stage. It depends only on the seed, not on the worker.
    fn service(&self, stage: usize, event: u64) -> Duration {
        let mean = self.queue.service_time.div_f64(self.queue.stages as f64);
        if self.queue.service == Variation::FIXED {
            return mean;
        }
        let seed =
            xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&[self.seed, stage as u64, event]));
        mean.mul_f64(exponential(&mut fastrand::Rng::with_seed(seed)))
    }

    fn stage(&self, stage: usize) -> Chain<'_, u64, Option<Instant>, Event> {
        let serve = move |event: &Event| {
            sleep(self.service(stage, *event.sensor()));
            Some(event.with_value(Some(Instant::now())))
        };
        let workers = self.queue.workers;
        let pipeline = Pipeline::builder_for().threads(workers).batch_size(1);
        match self.queue.dealing {
            Dealing::Shared => pipeline.round_robin(serve).into(),
            Dealing::Each => {
                let keyed = pipeline.split_by((), move |(), event| event.sensor() % workers as u64);
                keyed.model(|_| ()).train(|(), _| ()).predict(move |(), event| serve(event)).into()
            }
        }
    }
}

/// Sleeps for `span` on average. The system wakes a thread a little late, and dozens of workers
/// cannot all spin, so each subtracts its last oversleep, up to 0.25 ms, from its next sleep.
fn sleep(span: Duration) {
    thread_local!(static LATE: Cell<Duration> = const { Cell::new(Duration::ZERO) });
    let (began, late) = (Instant::now(), LATE.get());
    thread::sleep(span.saturating_sub(late));
    LATE.set((late + began.elapsed()).saturating_sub(span).min(Duration::from_micros(250)));
}

/// The most work that any thread had, taking a stage's tubes to share theirs evenly.
fn busiest_thread(summary: &Summary) -> Duration {
    let of_stage = |parts: &[Part]| {
        let busy = |role| parts.iter().filter(move |part| part.role() == role).map(Part::busy);
        match busy(Role::Tube).count() as u32 {
            1 => parts.iter().map(Part::busy).sum(),
            tubes => (busy(Role::Splitter).chain(busy(Role::Merger)))
                .fold(busy(Role::Tube).sum::<Duration>() / tubes, Duration::max),
        }
    };
    summary.parts().chunk_by(|a, b| a.stage() == b.stage()).map(of_stage).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);
    const RANDOM: Variation = Variation::EXPONENTIAL;

    /// By how much the formula is off from simulated runs, as a share.
    fn error(queue: Queue, events: u64, runs: u32) -> f64 {
        let ideal = |seed: u32| Experiment { queue, events, seed: seed.into() }.ideal();
        let simulated = (0..runs).map(ideal).sum::<Duration>() / runs;
        (queue.mean_latency_of(events).div_duration_f64(simulated) - 1.0).abs()
    }

    #[test]
    fn formulas_for_fixed_times_are_exact() {
        for (workers, stages) in [(1, 1), (2, 1), (3, 1), (30, 1), (45, 1), (1, 45), (3, 5)] {
            for interval in [0, 1, 2, 9, 44, 200] {
                let queue = Queue::new(interval * MS, 90 * MS).workers(workers).stages(stages);
                assert!(error(queue, 100, 1) < 1e-6, "{queue:?}");
            }
        }
    }

    #[test]
    fn formulas_for_random_times_agree_with_simulation() {
        let variations = [(RANDOM, RANDOM), (RANDOM, Variation::FIXED), (Variation::FIXED, RANDOM)];
        for (arrivals, service) in variations {
            for (workers, stages, dealing) in [
                (1, 1, Dealing::Shared),
                (4, 1, Dealing::Shared),
                (4, 1, Dealing::Each),
                (1, 3, Dealing::Shared),
            ] {
                let queue = |percent: u32| {
                    let service_time = percent * (workers * stages) as u32 * MS;
                    let queue = Queue::new(100 * MS, service_time).workers(workers).stages(stages);
                    queue.dealing(dealing).arrivals(arrivals).service(service)
                };
                for (percent, events, runs, most) in [
                    (40, 20_000, 1, 0.07),
                    (75, 50_000, 1, 0.1),
                    (100, 100, 150, 0.25),
                    (300, 100, 50, 0.2),
                ] {
                    let (queue, error) = (queue(percent), error(queue(percent), events, runs));
                    assert!(error < most, "{error:.3} for {events} events of {queue:?}");
                }
            }
        }
    }
}
