//! Many samples of one sensor at once, when only the anomalies are wanted.

use pulp::Arch;

use super::{
    Debs, Kernel,
    lanes::{LANES, Lanes, block, dispatch},
    plain,
    screen::{self, STRETCH},
    small_window::{self, SmallWindow},
};
use crate::{
    event::{Sample, Timestamp},
    learner::Verdict,
    model::{Parameters, timeline::Timeline},
};

/// A full window, and the samples after it.
struct Stretch {
    values: screen::Values,
    times: [Timestamp; LANES + STRETCH],
    /// Each sample's place in its series.
    places: [usize; STRETCH],
    len: usize,
}

impl Debs {
    /// See [`Detector::observe_series`](crate::Detector::observe_series).
    #[inline]
    pub(super) fn observe_series_on(
        &mut self,
        arch: Arch,
        samples: impl Iterator<Item = Sample>,
        mut report: impl FnMut(usize, Verdict),
    ) -> bool {
        let mut samples = samples.enumerate().filter(|(_, sample)| sample.value().is_finite());
        let mut any_judged = false;
        while !(matches!(self.kernel, Kernel::SmallWindow(_)) && self.is_ready()) {
            let Some((at, sample)) = samples.next() else { return any_judged };
            self.train_on(arch, sample);
            let verdict = self.predict_on(arch);
            any_judged |= verdict.is_some();
            if let Some(verdict) = verdict.filter(Verdict::is_anomaly) {
                report(at, verdict);
            }
        }

        let Self { parameters, timeline, kernel: Kernel::SmallWindow(window) } = self else {
            return any_judged;
        };
        let (values, times) = ([0.0; _], [Timestamp::default(); _]);
        let mut stretch = Stretch { values, times, places: [0; _], len: 0 };
        while stretch.fill(window, &mut samples) {
            any_judged = true;
            stretch.judge(arch, timeline, parameters, &mut report);
            window.values = *block(&stretch.values, stretch.len);
            window.times.copy_from_slice(&stretch.times[stretch.len..][..LANES]);
        }
        any_judged
    }
}

impl Stretch {
    /// Takes the next `samples`, and says whether there were any.
    #[inline(always)]
    fn fill(
        &mut self,
        window: &SmallWindow,
        samples: impl Iterator<Item = (usize, Sample)>,
    ) -> bool {
        let mut len = 0;
        for (lane, (at, sample)) in (0..STRETCH).zip(samples) {
            (self.values[LANES + lane], self.times[LANES + lane]) = (sample.value(), sample.time());
            (self.places[lane], len) = (at, lane + 1);
        }
        self.len = len;
        if len > 0 {
            self.values[..LANES].copy_from_slice(&window.values);
            self.times[..LANES].copy_from_slice(&window.times);
            // Padding with a value of its own keeps a constant stretch constant.
            self.values[LANES + len..].fill(window.values[LANES - 1]);
        }
        len > 0
    }

    /// Reports its anomalies, and moves the `timeline` past it.
    #[inline(never)]
    fn judge(
        &self,
        arch: Arch,
        timeline: &mut Timeline,
        parameters: &Parameters,
        report: &mut dyn FnMut(usize, Verdict),
    ) {
        let (window, seen) = (timeline.held, timeline.seen);
        let suspects = dispatch!(arch, |lanes| {
            let suspects = screen::suspects(lanes, &self.values, window, parameters);
            lanes.byte_mask(&suspects.map(u8::from), 1)
        });
        let mut suspects = suspects & u32::MAX >> (STRETCH - self.len);
        while suspects != 0 {
            let lane = suspects.trailing_zeros() as usize;
            suspects &= suspects - 1;
            let values = block(&self.values, lane + 1);
            let probability = small_window::probability(arch, values, window, parameters)
                .unwrap_or_else(|| plain::probability(&values[LANES - window..], parameters));
            if probability < parameters.threshold() {
                timeline.seen = seen + lane as u64 + 1;
                let time = self.times[LANES + lane - parameters.transitions()];
                let start = (timeline.last_sequence(parameters), time);
                report(self.places[lane], timeline.verdict(probability, start, parameters));
            }
        }
        timeline.seen = seen + self.len as u64;
    }
}
