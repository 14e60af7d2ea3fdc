//! Measures what a model costs on a user's readings.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use itertools::Itertools;

use super::{Profile, Variation};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    learner::{Emitter, Ending, Operator},
    metrics::{Role, lock},
    runtime::{Pipeline, Sink, Source, inspect, source},
};

/// Reading the clock is slow, so a sensor's reading is timed only after about this much work.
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
        let timings = Mutex::default();
        let (mut rows, mut last) = (0_u64, None::<Reading>);
        let source = inspect(source, |batch, _| {
            for reading in batch.readings() {
                if !last.as_ref().is_some_and(|last| last.is_beside(reading)) {
                    (rows, last) = (rows + 1, Some(reading.clone()));
                }
            }
        });
        let summary = Pipeline::builder().operator(Timed(operator, &timings)).run(source, sink)?;
        if summary.readings() == 0 {
            return Err(Error::input("there are no readings to profile"));
        }
        let [splitter, tube, merger] = [Role::Splitter, Role::Tube, Role::Merger].map(|role| {
            let parts = summary.parts().iter().filter(|part| part.role() == role);
            parts.map(|part| part.nanos_per_reading() * 1e-9).sum::<f64>()
        });
        let ratios = Self::from_timings(&mut lock(&timings));
        let (sensors, burst) =
            (summary.sensors() as usize, summary.readings() as f64 / rows as f64);
        Ok(Self { splitter, tube: tube * ratios.tube, merger, sensors, burst, ..ratios })
    }

    /// Adds how long a sleeping thread takes to start work on this machine. A reading wakes three
    /// parts, so that is a third of an idle pipeline's latency.
    pub(crate) fn with_measured_wake_up(self) -> Result<Self> {
        let readings = source::iter((0..200).map(|_| Reading::new((), Timestamp::default(), ())));
        let paced = source::paced(readings, source::Arrivals::fixed(2000.0)?);
        let idle = Pipeline::builder_for().round_robin(|_| None::<()>).threads(2);
        Ok(self.wake_up(idle.run(paced, Vec::new())?.latency().quantile(0.5) / 3))
    }

    /// The part of a profile that follows from single readings' times. Those include reading the
    /// clock, so only their ratios are used: `tube` is the cost after warm-up over that of all.
    fn from_timings(timings: &mut [(Sensor, Timings)]) -> Self {
        // Outliers are capped, so that a reading during which the thread lost its core does not
        // make its sensor look hot.
        let rare = quantile(timings.iter().flat_map(|(_, it)| it.sampled()), 0.99);
        for (_, sensor) in timings.iter_mut() {
            let usual = quantile(sensor.sampled(), 0.5);
            let cap = if sensor.samples.len() < 3 { rare } else { rare.max(10 * usual) };
            sensor.samples.iter_mut().for_each(|(_, took)| *took = cap.min(*took));
        }

        let later = timings.iter().flat_map(|(_, it)| it.weighted(it.readings / 2));
        let later: Vec<_> = later.map(|(took, _)| took).collect();
        let mean = later.iter().sum::<Duration>().div_f64(later.len().max(1) as f64);
        let works = timings.iter().map(|(sensor, it)| (sensor, it.work(it.readings / 2)));
        let total = works.clone().map(|(_, work)| work).sum::<f64>().max(f64::MIN_POSITIVE);
        let hottest = works.max_by(|a, b| a.1.total_cmp(&b.1));
        let with_warm_up: f64 = timings.iter().map(|(_, it)| it.work(0)).sum();
        Self {
            tube: if with_warm_up > 0.0 { (total / with_warm_up).max(1.0) } else { 1.0 },
            variation: Variation::of(later.iter().copied()),
            tail: quantile(later, 0.99).div_duration_f64(mean).max(1.0),
            hottest: hottest.map_or(0.0, |(_, work)| work / total),
            hottest_sensor: hottest.map(|(sensor, _)| sensor.clone()),
            ..Self::new(Duration::ZERO)
        }
    }
}

/// How long a sample of one sensor's readings took.
#[derive(Default)]
struct Timings {
    readings: u64,
    /// The index of the next reading to time.
    next: u64,
    /// Each timed reading's index and time. It stands for all readings up to the next sample.
    samples: Vec<(u64, Duration)>,
}

impl Timings {
    fn sampled(&self) -> impl Iterator<Item = Duration> {
        self.samples.iter().map(|&(_, took)| took)
    }

    /// The samples from index `from` on, each with how many readings it stands for.
    fn weighted(&self, from: u64) -> impl Iterator<Item = (Duration, f64)> {
        let ends = self.samples.iter().skip(1).map(|&(index, _)| index).chain([self.readings]);
        let spans = self.samples.iter().zip(ends).filter(move |&(_, end)| end > from);
        spans.map(move |(&(start, took), end)| (took, (end - start.max(from)) as f64))
    }

    /// The seconds that all readings would take at the mean of those from index `from` on.
    fn work(&self, from: u64) -> f64 {
        let total: f64 = self.weighted(from).map(|(took, count)| took.as_secs_f64() * count).sum();
        total * self.readings as f64 / (self.readings - from) as f64
    }
}

/// Wraps an operator to take each sensor's [`Timings`], and adds them to the list at its end.
struct Timed<'a, O>(O, &'a Mutex<Vec<(Sensor, Timings)>>);

impl<O: Operator> Operator for Timed<'_, O> {
    type State = (O::State, Timings);
    type Output = O::Output;

    fn init(&self, sensor: &Sensor) -> Result<Self::State> {
        Ok((self.0.init(sensor)?, Timings::default()))
    }

    #[inline]
    fn process(
        &self,
        (state, timings): &mut Self::State,
        reading: &Reading,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        let began = (timings.readings == timings.next).then(Instant::now);
        self.0.process(state, reading, out)?;
        if let Some(took) = began.map(|began| began.elapsed()) {
            timings.samples.push((timings.readings, took));
            timings.next += 1 + SPACING.div_duration_f64(took).min(64.0) as u64;
        }
        timings.readings += 1;
        Ok(())
    }

    fn finish(
        &self,
        sensor: &Sensor,
        (state, timings): Self::State,
        why: Ending,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        lock(self.1).push((sensor.clone(), timings));
        self.0.finish(sensor, state, why, out)
    }
}

fn quantile(times: impl IntoIterator<Item = Duration>, share: f64) -> Duration {
    let mut times = times.into_iter().sorted_unstable();
    times.nth((times.len().saturating_sub(1) as f64 * share) as usize).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sensor of which every tenth reading was timed.
    fn sensor(name: &str, micros: impl IntoIterator<Item = u64>) -> (Sensor, Timings) {
        let samples: Vec<_> =
            (0..).step_by(10).zip(micros.into_iter().map(Duration::from_micros)).collect();
        (Sensor::new("m", name), Timings { readings: 10 * samples.len() as u64, next: 0, samples })
    }

    #[test]
    fn a_cheap_warm_up_is_left_out() {
        let it = Profile::from_timings(&mut [sensor("a", [1, 1, 3, 3]), sensor("b", [1, 1, 3, 3])]);
        assert!((it.tube - 1.5).abs() < 1e-9 && it.variation.get() < 1e-9, "{it:?}");
    }

    #[test]
    fn a_costly_sensor_is_hot_and_an_interrupted_one_is_not() {
        let interrupted = sensor("a", (0..500).map(|n| if n == 400 { 1_000_000 } else { 1 }));
        let it = Profile::from_timings(&mut [interrupted, sensor("b", [9; 500])]);
        assert_eq!(it.hottest_sensor().unwrap().name(), "b");
        assert!((it.hottest - 0.9).abs() < 0.02, "{it:?}");
    }
}
