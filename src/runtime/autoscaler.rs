//! Decides how many tubes keep a latency budget. It has no clock and no threads of its own.

use std::{collections::VecDeque, time::Duration};

use crate::metrics::{Forecast, Workload};

/// How often the arrival rate and the service time are measured.
const PERIOD: Duration = Duration::from_millis(100);
/// The highest utilisation that is planned for.
const FULL: f64 = 0.9;
/// After shrinking, the need can rise by this factor before a tube has to come back.
const MARGIN: f64 = 1.25;
/// How long tubes must have been spare before they go: at first, and at most.
const HOLD: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(64));

/// Adds tubes at once, but retires them only after a while and with a margin, so as not to flap.
pub(super) struct Autoscaler {
    budget: f64,
    most: usize,
    threads: usize,
    /// The arrival rate, in readings a second.
    rate: Forecast,
    /// The service time, in seconds a reading.
    service: Forecast,
    /// The start of the current period.
    measured: (Duration, Workload),
    /// The highest need in each period of the last `hold`, oldest first, with the period's start.
    needs: VecDeque<(Duration, f64)>,
    hold: Duration,
    shrunk_at: Option<Duration>,
}

impl Autoscaler {
    /// Starts with the `most` tubes, since nothing is known of the load.
    pub(super) fn new(budget: Duration, most: usize, forecast: Forecast) -> Self {
        Self {
            budget: budget.as_secs_f64(),
            most,
            threads: most,
            rate: forecast,
            service: Forecast::default(),
            measured: Default::default(),
            needs: VecDeque::new(),
            hold: HOLD.0,
            shrunk_at: None,
        }
    }

    /// The number of tubes to have, given the totals at this time into the run.
    pub(super) fn size(&mut self, now: Duration, load: Workload) -> usize {
        self.measure(now, load);
        let Some(need) = self.need(load.queued) else { return self.threads };
        let tubes = |need: f64| (need.ceil() as usize).clamp(1, self.most);

        if tubes(need) > self.threads {
            // Tubes that are needed again this soon mean that the load comes in waves, so the
            // next ones are kept for longer.
            if self.shrunk_at.take().is_some_and(|then| now - then < 5 * self.hold) {
                self.hold = HOLD.1.min(2 * self.hold);
            }
            self.threads = tubes(need);
        }

        match self.needs.back_mut() {
            Some((start, highest)) if *start == self.measured.0 => *highest = highest.max(need),
            _ => {
                // A period has ended, so it is time to look at the last few.
                self.needs.retain(|&(start, _)| now - start <= self.hold + PERIOD);
                let peak = self.needs.iter().map(|&(_, need)| need).fold(need, f64::max);
                let settled = self.shrunk_at.is_none_or(|then| now - then >= self.hold / 2);
                if self.needs.len() >= 2 && settled && tubes(peak * MARGIN) < self.threads {
                    (self.threads, self.shrunk_at) = (tubes(peak * MARGIN), Some(now));
                }
                self.needs.push_back((self.measured.0, need));
            }
        }
        self.threads
    }

    fn measure(&mut self, now: Duration, load: Workload) {
        let (then, before) = self.measured;
        if now - then >= PERIOD {
            self.rate.observe((load.arrived - before.arrived) as f64 / (now - then).as_secs_f64());
            if load.served > before.served {
                let busy = (load.busy - before.busy).as_secs_f64();
                self.service.observe(busy / (load.served - before.served) as f64);
            }
            self.measured = (now, load);
        }
    }

    /// How many tubes the forecast load and the queue call for, as a real number.
    fn need(&self, queued: u64) -> Option<f64> {
        let service = self.service.predict()?;
        let offered = self.rate.predict()? * service;
        // In M/M/c a wait outlasts t with a probability below exp(-spare tubes × t / service),
        // and with 2.5 √offered spare tubes hardly one reading in a hundred waits at all.
        let wait = (self.budget - service).max(0.0);
        let spare = (100_f64.ln() * service / wait).min(2.5 * offered.sqrt());
        let backlog = queued as f64 * service / self.budget.max(service);
        Some((offered / FULL).max(offered + spare).max(offered + backlog))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes, every 10 ms, of a fluid queue with 5 ms of service and a budget of 50 ms.
    fn simulate(forecast: Forecast, seconds: u64, mut rate: impl FnMut(f64) -> f64) -> Vec<usize> {
        let mut autoscaler = Autoscaler::new(Duration::from_millis(50), 32, forecast);
        let (mut arrived, mut served, mut threads) = (0.0_f64, 0.0_f64, 32);
        let step = |step| {
            let now = Duration::from_millis(10 * step);
            arrived += rate(now.as_secs_f64()) * 0.01;
            served = arrived.min(served + 2.0 * threads as f64);
            let (arrived, served) = (arrived as u64, served as u64);
            let (busy, queued) = (Duration::from_millis(5 * served), arrived - served);
            threads = autoscaler.size(now, Workload { arrived, queued, served, busy });
            assert!(queued <= 20 * threads as u64, "{queued} readings wait at {now:?}");
            threads
        };
        (1..=seconds * 100).map(step).collect()
    }

    fn changes(sizes: &[usize]) -> usize {
        sizes.windows(2).filter(|pair| pair[0] != pair[1]).count()
    }

    #[test]
    fn follows_a_tenfold_rise_and_fall_with_either_forecast() {
        for forecast in [Forecast::default(), Forecast::moving_average(5).unwrap()] {
            let rate = |time| if (20.0..30.0).contains(&time) { 2000.0 } else { 200.0 };
            let sizes = simulate(forecast, 40, rate);
            assert_eq!([sizes[1900], sizes[3900]], [2, 2]);
            assert!((11..=16).contains(&sizes[2050]) && changes(&sizes[2100..3000]) == 0);
        }
    }

    #[test]
    fn noise_does_not_make_it_flap_at_any_level() {
        let mut random = fastrand::Rng::with_seed(1);
        for level in (100..3000).step_by(130) {
            let noisy = |_| f64::from(level) * (0.4 + 1.2 * random.f64());
            let sizes = simulate(Forecast::default(), 120, noisy);
            assert!(changes(&sizes[200..]) <= 2, "{level} readings a second");
        }
    }

    #[test]
    fn learns_to_sit_out_the_troughs_of_a_wave() {
        let rate = |time| if time % 4.0 < 1.0 { 1500.0 } else { 100.0 };
        assert_eq!(changes(&simulate(Forecast::default(), 120, rate)[4000..]), 0);
    }
}
