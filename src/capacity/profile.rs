//! Measures what a model costs on a user's readings.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{Profile, Variation};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor},
    learner::{Emitter, Ending, Operator},
    metrics::{Role, lock},
    runtime::{Batch, Flow, Pipeline, Sink, Source},
};

/// About this much work lies between two readings of a sensor that are timed singly.
const SPACING: Duration = Duration::from_micros(5);

impl Profile {
    /// Runs `operator` over all of `source` on one thread, and measures it.
    ///
    /// Early readings are often cheap, as while a window fills, so the later half of each
    /// sensor's readings sets its cost. Give it an input that lasts well past the warm-up.
    ///
    /// # Errors
    /// If the run fails, or has no readings.
    pub fn measure<O>(
        operator: O,
        source: impl Source,
        sink: impl Sink<O::Output> + Send,
    ) -> Result<Self>
    where
        O: Operator<State: Send, Output: Send> + Sync,
    {
        let logs = Mutex::default();
        let (mut bursts, mut last) = (0_u64, None::<Reading>);
        let source = Inspect(source, |reading: &Reading| {
            let same = |last: &Reading| {
                last.time() == reading.time() && last.sensor().same_machine(reading.sensor())
            };
            if !last.as_ref().is_some_and(same) {
                (bursts, last) = (bursts + 1, Some(reading.clone()));
            }
        });
        let summary = Pipeline::builder().operator(Timed(operator, &logs)).run(source, sink)?;
        if summary.readings() == 0 {
            return Err(Error::input("there are no readings to profile"));
        }
        let [splitter, tube, merger] = [Role::Splitter, Role::Tube, Role::Merger].map(|role| {
            let parts = summary.parts().iter().filter(|part| part.role() == role);
            parts.map(|part| part.nanos_per_reading() * 1e-9).sum::<f64>()
        });
        let costs = Costs::of(&mut lock(&logs));
        Ok(Self {
            splitter,
            tube: tube * costs.growth,
            merger,
            variation: costs.variation,
            slow: costs.slow,
            sensors: summary.sensors() as usize,
            hottest: costs.hottest.1,
            hottest_sensor: costs.hottest.0,
            burst: summary.readings() as f64 / bursts as f64,
            ..Self::new(Duration::ZERO)
        })
    }
}

/// Shows each reading to a closure.
struct Inspect<T, F>(T, F);

impl<T: Source, F: FnMut(&Reading)> Source for Inspect<T, F> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        self.0.fill(batch).inspect(|_| batch.readings().iter().for_each(&mut self.1))
    }

    fn commit(&mut self) -> Result<()> {
        self.0.commit()
    }
}

/// Some of one sensor's readings, timed singly.
#[derive(Default)]
struct Log {
    readings: u64,
    /// The number of the next reading to time.
    next: u64,
    /// A reading's number, and its time. It stands for the readings up to the next one's.
    samples: Vec<(u64, Duration)>,
}

/// An operator that keeps a [`Log`] for each sensor, and hands it in at the end.
struct Timed<'a, O>(O, &'a Mutex<Vec<(Sensor, Log)>>);

impl<O: Operator> Operator for Timed<'_, O> {
    type State = (O::State, Log);
    type Output = O::Output;

    fn init(&self, sensor: &Sensor) -> Result<Self::State> {
        Ok((self.0.init(sensor)?, Log::default()))
    }

    #[inline]
    fn process(
        &self,
        (state, log): &mut Self::State,
        reading: &Reading,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        let began = (log.readings == log.next).then(Instant::now);
        self.0.process(state, reading, out)?;
        if let Some(took) = began.map(|began| began.elapsed()) {
            log.samples.push((log.readings, took));
            log.next += 1 + SPACING.div_duration_f64(took).min(64.0) as u64;
        }
        log.readings += 1;
        Ok(())
    }

    fn finish(
        &self,
        sensor: &Sensor,
        (state, log): Self::State,
        why: Ending,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        lock(self.1).push((sensor.clone(), log));
        self.0.finish(sensor, state, why, out)
    }
}

impl Log {
    /// The times of the readings from number `from` on, each with how many it stands for.
    fn times(&self, from: u64) -> impl Iterator<Item = (Duration, f64)> {
        let ends = self.samples.iter().skip(1).map(|&(number, _)| number).chain([self.readings]);
        let spans = self.samples.iter().zip(ends).filter(move |&(_, end)| end > from);
        spans.map(move |(&(start, took), end)| (took, (end - start.max(from)) as f64))
    }

    /// What all its readings would cost at the mean of those from number `from` on.
    fn work(&self, from: u64) -> f64 {
        let total: f64 = self.times(from).map(|(took, count)| took.as_secs_f64() * count).sum();
        total * self.readings as f64 / (self.readings - from) as f64
    }
}

/// What the logs say, all as ratios: a time taken singly includes reading the clock.
#[derive(Debug)]
struct Costs {
    /// The later readings' cost over that of all, and at least 1.
    growth: f64,
    variation: Variation,
    /// The 99th percentile over the mean.
    slow: f64,
    /// The sensor with the most work, and its share.
    hottest: (Option<Sensor>, f64),
}

impl Costs {
    fn of(logs: &mut [(Sensor, Log)]) -> Self {
        // A reading during which the thread lost its core must not make its sensor look hot.
        let all = logs.iter().flat_map(|(_, log)| &log.samples).map(|&(_, took)| took);
        let rare = quantile(all.collect(), 0.99);
        for (_, log) in logs.iter_mut() {
            let usual = quantile(log.samples.iter().map(|&(_, took)| took).collect(), 0.5);
            let most = if log.samples.len() < 3 { rare } else { rare.max(10 * usual) };
            log.samples.iter_mut().for_each(|(_, took)| *took = most.min(*took));
        }

        let later = logs.iter().flat_map(|(_, log)| log.times(log.readings / 2));
        let later: Vec<_> = later.map(|(took, _)| took).collect();
        let mean = later.iter().sum::<Duration>().div_f64(later.len().max(1) as f64);
        let works = logs.iter().map(|(sensor, log)| (sensor, log.work(log.readings / 2)));
        let total = works.clone().map(|(_, work)| work).sum::<f64>().max(f64::MIN_POSITIVE);
        let hottest = works.max_by(|a, b| a.1.total_cmp(&b.1));
        let whole: f64 = logs.iter().map(|(_, log)| log.work(0)).sum();
        Self {
            growth: if whole > 0.0 { (total / whole).max(1.0) } else { 1.0 },
            variation: Variation::of(later.iter().copied()),
            slow: quantile(later, 0.99).div_duration_f64(mean).max(1.0),
            hottest: hottest.map_or((None, 0.0), |(it, work)| (Some(it.clone()), work / total)),
        }
    }
}

fn quantile(mut times: Vec<Duration>, share: f64) -> Duration {
    times.sort_unstable();
    times.get((times.len().saturating_sub(1) as f64 * share) as usize).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sensor of which every tenth reading was timed.
    fn log(name: &str, micros: impl IntoIterator<Item = u64>) -> (Sensor, Log) {
        let samples: Vec<_> =
            (0..).step_by(10).zip(micros.into_iter().map(Duration::from_micros)).collect();
        (Sensor::new("m", name), Log { readings: 10 * samples.len() as u64, next: 0, samples })
    }

    #[test]
    fn a_cheap_warm_up_is_left_out() {
        let costs = Costs::of(&mut [log("a", [1, 1, 3, 3]), log("b", [1, 1, 3, 3])]);
        assert!((costs.growth - 1.5).abs() < 1e-9 && costs.variation.get() < 1e-9, "{costs:?}");
    }

    #[test]
    fn a_dear_sensor_is_hot_and_an_interrupted_one_is_not() {
        let interrupted = log("a", (0..500).map(|n| if n == 400 { 1_000_000 } else { 1 }));
        let (sensor, share) = Costs::of(&mut [interrupted, log("b", [9; 500])]).hottest;
        assert_eq!(sensor.unwrap().name(), "b");
        assert!((share - 0.9).abs() < 0.02, "{share}");
    }
}
