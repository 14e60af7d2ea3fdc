//! The state machine that turns one sensor's verdicts into incidents.

use std::{mem, time::Duration};

use super::{Incident, Reason, recent::Recent};
use crate::{
    event::{LONGEST_BACKFILL, Sample, Timestamp},
    learner::{Cause, Detector, Explanation, Verdict},
    model::interval::Interval,
};

/// An incident closes after this many ordinary readings in a row. That bridges the gaps in a
/// ragged event, and still tells apart two events that are 40 readings apart.
const CALM: u64 = 20;

/// A change has lasted if it shows in this many of the last half of the [`CALM`] readings.
const LASTING: u64 = 2;

/// An incident is accepted after this many readings, even if the detector still objects, unless
/// the detector says that the fault is a lasting one.
const LONGEST: u64 = 1_000;

/// A reading that is no further than this out of order counts for an episode as it comes.
const MERELY_LATE: Duration = Duration::from_secs(60);

/// Turns one sensor's verdicts into [`Incident`]s, for any [`Detector`].
///
/// [`Detect`](crate::model::Detect) runs one for each sensor. Without a pipeline:
///
/// ```
/// use streamlearner::model::{Adaptive, Reason, Tracker};
/// use streamlearner::{Detector, Sample, Timestamp};
///
/// let (mut model, mut tracker) = (Adaptive::default(), Tracker::default());
/// let mut incidents = Vec::new();
/// for index in 0..300 {
///     let value = if index == 200 { 95.0 } else { 20.0 };
///     let sample = Sample::new(Timestamp::from_secs(index as i64), value);
///     let verdict = model.observe(sample);
///     tracker.observe(index, sample, verdict, &model, |incident| incidents.push(incident));
/// }
/// let [opened, closed] = &incidents[..] else { panic!("one spike is one incident") };
/// assert_eq!((opened.start_index(), opened.explanation().seen()), (200, 95.0));
/// assert_eq!(closed.reason(), Some(Reason::Recovered));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The latest reading that was not back-filled, and its number.
    pub(super) latest: Option<(u64, Sample)>,
    /// When the sensor was last heard, on its machine's clock.
    pub(super) heard: Timestamp,
    /// The values of ordinary readings.
    pub(super) recent: Recent,
    /// How many episodes and silences there have been, which tells how rare the next is.
    pub(super) episodes: u64,
    pub(super) silences: u64,
    pub(super) episode: Option<Box<Episode>>,
    pub(super) silence: Option<Box<Incident>>,
    /// Whether the sensor counts as heard at the next check, because the input was cut off.
    /// Not stored, because a restart is an interruption and sets it anyway.
    pub(super) is_excused: bool,
}

/// A run of anomalies with fewer than [`CALM`] ordinary readings between any two.
#[derive(Clone, Debug)]
pub(super) struct Episode {
    /// `None` once the incident has been closed for outlasting [`LONGEST`].
    pub(super) incident: Option<Incident>,
    /// The clock at the first anomaly.
    pub(super) began: Timestamp,
    /// The range of the values before the first anomaly.
    pub(super) before: Interval,
    pub(super) readings: u64,
    /// Ordinary readings since the last anomaly.
    pub(super) calm: u64,
    /// How many of the ordinary readings after the first `CALM / 2` showed a change.
    pub(super) changed: u64,
}

impl Tracker {
    /// Takes the `verdict` that `detector` has just given on its sensor's sample number `index`,
    /// and passes the incidents that close and open with it to `emit`.
    #[inline]
    pub fn observe(
        &mut self,
        index: u64,
        sample: Sample,
        verdict: Option<Verdict>,
        detector: &impl Detector,
        mut emit: impl FnMut(Incident),
    ) {
        let (predates_silence, predates_episode) = self.predates(index, sample.clock(), verdict);
        if !predates_silence {
            if let Some(silence) = self.silence.take() {
                let duration = sample.clock().since(self.heard).max(silence.duration);
                emit(Incident { duration, ..silence.closed(Reason::Recovered) });
            }
            // A late reading does not make the sensor look silent.
            self.heard = self.latest.map_or(sample.clock(), |_| self.heard.max(sample.clock()));
        }
        if !(predates_silence || predates_episode) {
            self.latest = Some((index, sample));
        }
        if predates_episode || !sample.value().is_finite() {
            return;
        }
        if let Some(verdict) = verdict.filter(Verdict::is_anomaly) {
            return self.anomaly(index, sample, verdict, detector, &mut emit);
        }
        if self.episode.is_some() {
            self.calm(sample.value(), detector, &mut emit);
        }
        self.recent.add(sample.value());
    }

    /// Opens a silence if, at `now` on its machine's clock, the sensor has not been heard for
    /// longer than `limit`. Its next reading closes it.
    pub fn check_silence(&mut self, now: Timestamp, limit: Duration) -> Option<Incident> {
        let (start_index, latest) = self.latest?;
        if mem::take(&mut self.is_excused) && self.silence.is_none() {
            self.heard = self.heard.max(now);
        }
        let duration = now.since(self.heard);
        if let Some(silence) = &mut self.silence {
            silence.duration = silence.duration.max(duration);
            return None;
        }
        (duration > limit).then(|| {
            self.silences += 1;
            let explanation = Explanation::new(Cause::Silence, duration.as_secs_f64())
                .with_expected(0.0..=limit.as_secs_f64());
            let incident = Incident {
                explanation,
                start_index,
                start_time: latest.time(),
                duration,
                count: 0,
                peak: 1.0,
                peak_value: None,
                reason: None,
            };
            self.silence = Some(Box::new(incident.clone()));
            incident
        })
    }

    /// Closes whatever is open, because no more readings will come.
    pub fn finish(&mut self, reason: Reason, emit: impl FnMut(Incident)) {
        let episode = self.episode.take().and_then(|episode| episode.incident);
        let open = episode.into_iter().chain(self.silence.take().map(|silence| *silence));
        open.map(|incident| incident.closed(reason)).for_each(emit);
    }

    /// The feed was cut off, so the gap that follows is not the sensor's silence.
    pub(in crate::model) fn excuse_gap(&mut self) {
        self.is_excused = true;
    }

    /// Follows a machine's clock that was set back to `now`, so that silences are still noticed.
    pub(in crate::model) fn set_clock(&mut self, now: Timestamp) {
        if self.silence.is_none() {
            self.heard = self.heard.min(now);
        }
    }

    /// Whether a reading at `clock` is back-filled, and so too old to say anything about the open
    /// silence, and about the open episode.
    #[inline]
    fn predates(&mut self, index: u64, clock: Timestamp, verdict: Option<Verdict>) -> (bool, bool) {
        let of_silence = self.silence.as_ref().is_some_and(|silence| {
            // The present of a silent machine is only an estimate, so there is some slack.
            let limit = silence.explanation.expected().map_or(0.0, |range| *range.end());
            let slack = Duration::try_from_secs_f64(2.0 * limit).unwrap_or(Duration::MAX);
            clock < self.heard.saturating_add(silence.duration.saturating_sub(slack))
        });
        let of_episode = self.episode.as_ref().is_some_and(|episode| {
            episode.is_later_than(clock, verdict.is_some_and(|verdict| verdict.is_anomaly()))
        });
        let in_a_row = || index.saturating_sub(self.latest.map_or(0, |(latest, _)| latest));
        if (of_silence || of_episode) && in_a_row() > LONGEST_BACKFILL {
            self.heard = clock;
            if let Some(episode) = &mut self.episode {
                episode.began = episode.began.min(clock.saturating_sub(episode.duration()));
            }
            return (false, false);
        }
        (of_silence, of_episode)
    }

    fn anomaly(
        &mut self,
        index: u64,
        sample: Sample,
        verdict: Verdict,
        detector: &impl Detector,
        emit: &mut impl FnMut(Incident),
    ) {
        let is_new = |episode: &mut Box<Episode>| {
            verdict.is_onset() && episode.readings >= CALM && detector.is_learning()
                || verdict.is_lasting() && episode.incident.is_none()
        };
        if let Some(mut episode) = self.episode.take_if(is_new) {
            // A new event that stands out from an ongoing one shows that the old has become normal,
            // unless the detector says otherwise.
            let reason = match (episode.calm, episode.changed) {
                (0, _) if verdict.is_lasting() => Reason::Superseded,
                (0, _) | (_, LASTING..) => Reason::Accepted,
                _ => Reason::Recovered,
            };
            episode.close(reason, emit);
        }
        if let Some(episode) = &mut self.episode {
            episode.extend(sample, verdict, detector);
            if episode.readings >= LONGEST && detector.is_learning() && !verdict.is_lasting() {
                episode.close(Reason::Accepted, emit);
            }
            return;
        }
        self.episodes += 1;
        let incident = Incident {
            explanation: self.explain(sample, verdict, detector),
            start_index: index,
            start_time: sample.time(),
            duration: Duration::ZERO,
            count: 1,
            peak: verdict.score(),
            peak_value: Some(sample.value()),
            reason: None,
        };
        emit(incident.clone());
        self.episode = Some(Box::new(Episode {
            incident: Some(incident),
            began: sample.clock(),
            before: self.recent.range().unwrap_or(Interval::point(sample.value())),
            readings: 1,
            calm: 0,
            changed: 0,
        }));
    }

    fn calm(&mut self, value: f64, detector: &impl Detector, emit: &mut impl FnMut(Incident)) {
        let Some(episode) = &mut self.episode else { return };
        episode.readings += 1;
        episode.calm += 1;
        if episode.calm > CALM / 2 {
            let is_far = || episode.before.excess(value) > episode.before.width() / 2.0;
            episode.changed += u64::from(detector.has_changed().unwrap_or_else(is_far));
        }
        if episode.calm == CALM {
            let is_accepted = episode.changed >= LASTING && detector.is_learning();
            episode.close(if is_accepted { Reason::Accepted } else { Reason::Recovered }, emit);
            self.episode = None;
        }
    }

    /// What the detector says, or else what the verdict and the sensor's recent values do.
    fn explain(&self, sample: Sample, verdict: Verdict, detector: &impl Detector) -> Explanation {
        detector.explain().unwrap_or_else(|| {
            let plain = match verdict.probability() {
                Some(p) if p > 0.0 => {
                    Explanation::new(Cause::Sequence, sample.value()).with_rarity(1.0 / p)
                }
                Some(_) => Explanation::new(Cause::Sequence, sample.value()),
                None => Explanation::new(Cause::Other, sample.value()),
            };
            self.recent.range().map_or(plain, |range| plain.with_expected(range.into()))
        })
    }
}

impl Episode {
    /// From the first anomaly to the last, while the incident is open.
    fn duration(&self) -> Duration {
        self.incident.as_ref().map_or(Duration::ZERO, |incident| incident.duration)
    }

    /// Whether a reading at `clock` is well before the episode or, if it is ordinary, its last anomaly.
    fn is_later_than(&self, clock: Timestamp, is_anomaly: bool) -> bool {
        let duration = if is_anomaly { Duration::ZERO } else { self.duration() };
        self.began.saturating_add(duration).since(clock) > MERELY_LATE
    }

    fn extend(&mut self, sample: Sample, verdict: Verdict, detector: &impl Detector) {
        (self.readings, self.calm, self.changed) = (self.readings + 1, 0, 0);
        let Some(incident) = &mut self.incident else { return };
        incident.count += 1;
        incident.duration = incident.duration.max(sample.clock().since(self.began));
        let is_highest = verdict.score() > incident.peak;
        incident.peak = incident.peak.max(verdict.score());
        let excess = |value| self.before.excess(value);
        let is_furthest =
            incident.peak_value.is_none_or(|peak| excess(sample.value()) > excess(peak));
        if is_furthest {
            incident.peak_value = Some(sample.value());
        }
        let Some(new) = detector.explain() else { return };
        let old = incident.explanation;
        let is_worse = match (old.cause(), new.cause()) {
            // A stuck sensor or a drift is what the incident is about, and gets worse as it lasts.
            (_, Cause::Stuck | Cause::Rising | Cause::Falling) => true,
            (Cause::Stuck | Cause::Rising | Cause::Falling, _) => false,
            // The score of a value fades as the detector learns from it, so values are compared.
            (Cause::Value, new) => new == Cause::Value && is_furthest,
            (_, new) => is_highest || new == Cause::Value && is_furthest,
        };
        if is_worse {
            incident.explanation = new;
        }
    }

    fn close(&mut self, reason: Reason, emit: &mut impl FnMut(Incident)) {
        if let Some(incident) = self.incident.take() {
            emit(incident.closed(reason));
        }
    }
}
