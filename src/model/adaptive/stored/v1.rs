//! Versions 1 and 2 of [`Adaptive`], which differ only by the tag. They have no history, and know
//! nothing of time or of counters, so a model from them learns those parts from where it stands.

use serde::{Deserialize, Serialize};

use super::super::{
    Adaptive, AdaptiveSettings,
    alarm::Alarm,
    cadence::Cadence,
    chain::{Chain, PathSet, Surprise},
    counter::{Counter, Steps},
    dwell_time::{DwellTime, Repeats, Stay},
    event::Event,
    features::{Excess, Features},
    judge::Judge,
    jump::Jump,
    profile::Profile,
    range::Range,
    resolution::Resolution,
};
use crate::{
    codec::retired_forms,
    event::Timestamp,
    learner::Cause,
    model::{Window, interval::Interval},
};

/// It can be written too, because it is the mark that a tag follows.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SettingsV1 {
    pub(super) sensitivity: f64,
    pub(super) training: Option<Window>,
}

retired_forms! {
    pub(super) struct AdaptiveV1 {
        settings: SettingsV1,
        seen: u64,
        born: Timestamp,
        trained: bool,
        times: [Timestamp; 2],
        seed: [f64; 5],
        profile: Option<Box<ProfileV1>>,
    }
    struct ProfileV1 {
        views: FeaturesV1,
        repeats: Repeats,
        alarm: AlarmV1,
        dwell: DwellTime,
        chain: Chain,
        charge: Option<EvidenceV1>,
        before: BaselineV1,
    }
    struct FeaturesV1 { values: [f64; 6], ranges: [Range; 6], grain: Resolution, jump: JumpV1 }
    struct JumpV1 { level: f64, from: f64, yardstick: f64, lately: f64 }
    struct AlarmV1 { events: f64, echo: f64, told: f64, countdown: u32 }
    struct BaselineV1 { usual: [Interval; 2], broken: PathSet }
    enum EvidenceV1 { Range(ExcessV1), Pattern(SurpriseV1, f64), Stay(Stay, Cause) }
    struct ExcessV1 { evidence: f64, view: usize, usual: Interval }
    struct SurpriseV1 { evidence: f64, probability: f64, expected: Interval }
}

impl From<SettingsV1> for AdaptiveSettings {
    fn from(SettingsV1 { sensitivity, training }: SettingsV1) -> Self {
        Self { sensitivity, training, ..Self::default() }
    }
}

impl AdaptiveV1 {
    /// The working model; `None` if this one is damaged.
    pub(super) fn migrate(self) -> Option<Adaptive> {
        let Self { settings, seen, born, trained, times, seed, profile } = self;
        let (profile, last, steps) = match profile {
            Some(profile) => {
                // A few steps each way keep a warm model from being dropped for a short ramp.
                let (last, steps) = (profile.views.values[0], 2.0);
                (Some(Box::new(profile.migrate(times[1])?)), last, steps)
            }
            None => (None, *seed.get(seen.saturating_sub(1) as usize)?, 0.0),
        };
        let steps = [Steps { small: steps, ..Steps::default() }; 2];
        Some(Adaptive {
            settings: settings.into(),
            seen,
            age: seen,
            born,
            trained,
            times,
            last,
            cadence: Cadence { clock: (seen > 0).then_some(times[1]), ..Cadence::default() },
            counter: Counter { steps, ..Counter::default() },
            seed,
            profile,
            ..Adaptive::default()
        })
    }
}

impl ProfileV1 {
    fn migrate(self, now: Timestamp) -> Option<Profile> {
        let Self { views, repeats, alarm, dwell, chain, charge, before } = self;
        let JumpV1 { level, from, yardstick, lately } = views.jump;
        let features = Features {
            values: views.values,
            ranges: views.ranges,
            resolution: views.grain,
            jump: Jump { level, from, yardstick, lately, trained: 0.0 },
            wander: 0.0,
            since_gap: u8::MAX,
            since_long_gap: u8::MAX,
        };
        let explanation = match charge {
            None => None,
            Some(EvidenceV1::Range(ExcessV1 { view: 6.., .. })) => return None,
            Some(EvidenceV1::Range(ExcessV1 { evidence, view, usual })) => {
                Some(features.explain(Excess { evidence, feature: view, usual }, usual))
            }
            Some(EvidenceV1::Pattern(SurpriseV1 { evidence, probability, expected }, value)) => {
                Some(Surprise { evidence, miss: 0.0, probability, expected }.explain(value))
            }
            Some(EvidenceV1::Stay(stay, cause)) => Some(stay.explain(cause)),
        };
        let AlarmV1 { events, echo, countdown, .. } = alarm;
        let alarm = Alarm { events, echo, countdown, ..Alarm::default() };
        let event = Event { broken: before.broken, ..Event::new(before.usual, now) };
        let judge = Judge { alarm, event, explanation };
        Some(Profile { features, repeats, dwell, chain, good_miss: 0.0, history: None, judge })
    }
}
