//! The stored forms of [`Adaptive`]. Version 2 is version 1 with a tag.
//!
//! To add version 3:
//!
//! 1. Change the working structs. The forms of those that changed stop compiling.
//! 2. Copy each such form, and those that hold it, to `retired_forms!` as a `…V1` with its fields
//!    unchanged. Convert it to the working struct with `From`, and update the form.
//! 3. Below, raise the tag's version, write and read `AdaptiveV3`, and have versions 1 and 2 read
//!    `checked(AdaptiveV1::deserialize(from)?.into())`.

use serde::{Deserialize, Serialize};

use super::{
    Adaptive, AdaptiveSettings,
    alarm::Alarm,
    chain::{Chain, PathSet, Surprise},
    dwell_time::{DwellTime, Longest, Repeats, Stay},
    features::{Excess, Features},
    jump::Jump,
    profile::{Baseline, Evidence, Profile},
    range::Range,
    resolution::Resolution,
    states::States,
};
use crate::{
    codec::{Mark, Tag, forms, versioned},
    event::Timestamp,
    learner::Cause,
    model::{Window, interval::Interval},
};

versioned!(Adaptive {
    tag: Tag { name: "adaptive", version: 2 },
    // No sensitivity is 0. `PARAMETERS_MARK` explains the training period.
    mark: Mark::Struct(SettingsMark { sensitivity: 0.0, training: Some(Window::Count(1 << 14)) }),
    write: |model, to| AdaptiveV1::serialize(model, to),
    read: |from| { 1 | 2 => checked(AdaptiveV1::deserialize(from)?) },
});

/// The settings of format 1, unchecked.
#[derive(PartialEq, Serialize, Deserialize)]
struct SettingsMark {
    sensitivity: f64,
    training: Option<Window>,
}

/// The `model`, unless it has an index or a count that could make it panic.
fn checked(model: Adaptive) -> Option<Adaptive> {
    let is_sound = |Profile { dwell, chain, evidence, .. }: &Profile| {
        !matches!(evidence, Some(Evidence::Range(Excess { feature: 6.., .. })))
            && dwell.state < 8
            && dwell.states.len <= 8
            && chain.states.len <= 8
            && chain.path.iter().all(|&state| state < 8)
            && chain.counts.as_flattened().as_flattened().iter().all(|&count| count < 4096)
    };
    let profile = model.profile.as_deref();
    (profile.is_some() == (model.seen >= 5) && profile.is_none_or(is_sound)).then_some(model)
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Adaptive")]
struct AdaptiveV1 {
    settings: AdaptiveSettings,
    seen: u64,
    born: Timestamp,
    trained: bool,
    times: [Timestamp; 2],
    seed: [f64; 5],
    profile: Option<Box<Profile>>,
}

forms! {
    struct AdaptiveSettings { sensitivity: f64, training: Option<Window> },
    if |it| it.with_sensitivity(it.sensitivity).is_ok();

    struct Profile {
        #[serde(rename = "views")]
        features: Features,
        repeats: Repeats,
        alarm: Alarm,
        dwell: DwellTime,
        chain: Chain,
        #[serde(rename = "charge")]
        evidence: Option<Evidence>,
        before: Baseline,
    }
    enum Evidence { Range(Excess), Pattern(Surprise, f64), Stay(Stay, Cause) }
    struct Baseline { usual: [Interval; 2], broken: PathSet }
    struct Alarm {
        events: f64,
        echo: f64,
        #[serde(rename = "told")]
        reported: f64,
        countdown: u32,
    }

    struct Features {
        values: [f64; 6],
        ranges: [Range; 6],
        #[serde(rename = "grain")]
        resolution: Resolution,
        jump: Jump,
    }
    struct Range { reach: Interval, usual: Interval, experience: f64 }
    struct Jump { level: f64, from: f64, yardstick: f64, lately: f64 }
    struct Resolution { smallest_step: f64, floor: f64, changes: u32, noise: f64, repeats: f64 }
    struct Excess {
        evidence: f64,
        #[serde(rename = "view")]
        feature: usize,
        usual: Interval,
    }

    struct Repeats { stay: Stay, value: f64, longest: Longest }
    struct Stay { readings: f64, usual: f64, limit: f64 }
    #[serde(transparent)]
    struct Longest { records: [f64; 3] }
    struct DwellTime {
        stay: Stay,
        state: usize,
        #[serde(rename = "lesson")]
        extra_slack: f64,
        watched: f64,
        states: States,
        longest: [Longest; 8],
    }

    struct States { centres: [f64; 8], weights: [f64; 8], len: usize, first_radius: f64 }
    struct Chain { states: States, path: [u8; 3], counts: [[[u16; 8]; 8]; 8] }

    struct Surprise { evidence: f64, probability: f64, expected: Interval }
    #[serde(transparent)]
    struct PathSet { bits: [u64; 8] }
}
