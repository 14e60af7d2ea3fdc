//! The stored forms of [`Adaptive`] and of its settings.
//!
//! To add a version:
//!
//! 1. Change the working structs. The forms of those that changed stop compiling.
//! 2. Copy each such form, and those that hold it, to a file like [`v1`] with its fields unchanged.
//!    Convert it to the working struct with `From`, and update the form here.
//! 3. Below, raise the tag's version, and have the old version read the copy.

mod v1;

use serde::{Deserialize, Serialize};

use self::v1::{AdaptiveV1, SettingsV1};
use super::{
    Adaptive, AdaptiveSettings, Direction, SEED,
    alarm::{Alarm, Peaks},
    angle::Angle,
    cadence::Cadence,
    chain::{Chain, PathSet},
    counter::{Counter, Steps},
    duration::Durations,
    dwell_time::{DwellTime, Longest, Repeats, Stay},
    event::Event,
    extent::Extent,
    features::Features,
    history::History,
    judge::Judge,
    jump::Jump,
    profile::Profile,
    range::Range,
    resolution::Resolution,
    states::States,
};
use crate::{
    codec::{Mark, Tag, forms, versioned},
    event::Timestamp,
    learner::Explanation,
    model::{Window, interval::Interval},
};

versioned!(Adaptive {
    tag: Tag { name: "adaptive", version: 3 },
    // No sensitivity is 0. `PARAMETERS_MARK` explains the training period.
    mark: Mark::Struct(SettingsV1 { sensitivity: 0.0, training: Some(Window::Count(1 << 14)) }),
    write: |model, to| AdaptiveV3::serialize(model, to),
    read: |from| {
        1 | 2 => AdaptiveV1::deserialize(from)?.migrate().filter(is_sound),
        3 => Some(AdaptiveV3::deserialize(from)?).filter(is_sound),
    },
});

versioned!(AdaptiveSettings {
    tag: Tag { name: "adaptive-settings", version: 2 },
    mark: Mark::Struct(0.0_f64),
    write: |settings, to| SettingsV2::serialize(settings, to),
    read: |from| {
        1 => Some(SettingsV1::deserialize(from)?.into()).filter(are_valid),
        2 => Some(SettingsV2::deserialize(from)?).filter(are_valid),
    },
});

fn are_valid(settings: &AdaptiveSettings) -> bool {
    settings.with_sensitivity(settings.sensitivity).is_ok()
        && settings.with_history(settings.history).is_ok()
        && settings.wraps_at.is_none_or(|turn| settings.with_wraps_at(turn).is_ok())
}

/// Whether the `model`'s parts fit each other. Each part's form checks its own indices and counts.
fn is_sound(model: &Adaptive) -> bool {
    are_valid(&model.settings)
        && model.age <= model.seen
        && model.profile.is_some() == (model.age >= SEED as u64)
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AdaptiveSettings")]
struct SettingsV2 {
    sensitivity: f64,
    training: Option<Window>,
    history: usize,
    wraps_at: Option<f64>,
    direction: Option<Direction>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Adaptive")]
struct AdaptiveV3 {
    #[serde(with = "SettingsV2")]
    settings: AdaptiveSettings,
    #[serde(skip)]
    zone: Option<jiff::tz::TimeZone>,
    seen: u64,
    age: u64,
    born: Timestamp,
    trained: bool,
    times: [Timestamp; 2],
    last: f64,
    cadence: Cadence,
    angle: Angle,
    counter: Counter,
    durations: Durations,
    seed: [f64; 5],
    profile: Option<Box<Profile>>,
}

forms! {
    struct Cadence { clock: Option<Timestamp>, count: f64, latest: f64, mean: f64, irregular: f64 }
    struct Angle { centre: f64, count: f64, latest: f64, is_signed: bool }
    struct Extent { usual: Interval, count: f64 }
    struct Steps { small: f64, large: f64, mean: f64 }
    struct Counter {
        steps: [Steps; 2],
        forward: Option<usize>,
        rate: f64,
        fallen: f64,
        fallen_for: f64,
        resets: Extent,
    }, if |it| it.forward < Some(2);

    struct Durations {
        values: [f64; 4],
        extents: [Extent; 4],
        distinct: usize,
        value: f64,
        lasted: Option<f64>,
        has_repeated: bool,
    }

    struct Profile {
        features: Features,
        repeats: Repeats,
        dwell: DwellTime,
        chain: Chain,
        good_miss: f64,
        history: Option<Box<History>>,
        judge: Judge,
    }
    struct Judge { alarm: Alarm, event: Event, explanation: Option<Explanation> }
    struct Alarm { events: f64, echo: f64, countdown: u32, peaks: Peaks }
    struct Peaks { records: [f64; 2], latest: f64, since_latest: u8 }
    struct Event {
        usual: [Interval; 2],
        broken: PathSet,
        average: Option<(usize, Interval)>,
        began: Timestamp,
        readings: u64,
        has_lasted: bool,
        is_muted: bool,
    }, if |it| it.average.is_none_or(|(feature, _)| feature < 6);

    struct Features {
        values: [f64; 6],
        ranges: [Range; 6],
        resolution: Resolution,
        jump: Jump,
        wander: f64,
        since_gap: u8,
        since_long_gap: u8,
    }
    struct Jump { level: f64, from: f64, yardstick: f64, lately: f64, trained: f64 }
}

// These are as they were in version 1.
forms! {
    struct Range { reach: Interval, usual: Interval, experience: f64 }
    struct Resolution { smallest_step: f64, floor: f64, changes: u32, noise: f64, repeats: f64 }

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
    }, if |it| it.state < 8;

    struct States { centres: [f64; 8], weights: [f64; 8], len: usize, first_radius: f64 },
    if |it| it.len <= 8;

    struct Chain { states: States, path: [u8; 3], counts: [[[u16; 8]; 8]; 8] },
    if |it| {
        it.path.iter().all(|&state| state < 8)
            && it.counts.as_flattened().as_flattened().iter().all(|&count| count < 4096)
    };

    #[serde(transparent)]
    struct PathSet { bits: [u64; 8] }
}
