//! The stored forms of [`Adaptive`]. Version 2 is version 1 with a tag.
//!
//! To add version 3:
//!
//! 1. Change the working structs. The forms of those that changed stop compiling.
//! 2. Move each such form, and those that hold it, to `retired_forms!` with its fields unchanged.
//!    Declare a `…V3` in its place, and convert the old form to it with `From`.
//! 3. Below, raise the tag's version, write `AdaptiveV3`, and read
//!    `1 | 2 => |old: AdaptiveV1| AdaptiveV3::from(old).load(), 3 => AdaptiveV3::load`.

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
    codec::{Form, Mark, Tag, forms, serde_as, versioned},
    event::Timestamp,
    learner::Cause,
    model::{Window, stored::IntervalV1},
};

versioned!(Adaptive {
    tag: Tag { name: "adaptive", version: 2 },
    // No sensitivity is 0. `ParametersV1::MARK` explains the training period.
    mark: Mark::Struct(SettingsV1 { sensitivity: 0.0, training: Some(Window::Count(1 << 14)) }),
    write: |model| AdaptiveV1::of(model),
    read: { 1 | 2 => AdaptiveV1::load },
});

serde_as!(AdaptiveSettings => SettingsV1);

forms! {
    struct AdaptiveV1 for Adaptive {
        settings: SettingsV1,
        seen: u64,
        born: Timestamp,
        trained: bool,
        times: [Timestamp; 2],
        seed: [f64; 5],
        profile: Option<Box<ProfileV1>>,
    } if |it| it.profile.is_some() == (it.seen >= 5);

    struct SettingsV1 for AdaptiveSettings { sensitivity: f64, training: Option<Window> }
    if |it| AdaptiveSettings::default().with_sensitivity(it.sensitivity).is_ok();

    struct ProfileV1 for Profile {
        #[serde(rename = "views")]
        features: FeaturesV1,
        repeats: RepeatsV1,
        alarm: AlarmV1,
        dwell: DwellTimeV1,
        chain: ChainV1,
        #[serde(rename = "charge")]
        evidence: Option<EvidenceV1>,
        before: BaselineV1,
    }
    struct BaselineV1 for Baseline { usual: [IntervalV1; 2], broken: PathSetV1 }
    struct AlarmV1 for Alarm {
        events: f64,
        echo: f64,
        #[serde(rename = "told")]
        reported: f64,
        countdown: u32,
    }

    struct FeaturesV1 for Features {
        values: [f64; 6],
        ranges: [RangeV1; 6],
        #[serde(rename = "grain")]
        resolution: ResolutionV1,
        jump: JumpV1,
    }
    struct RangeV1 for Range { reach: IntervalV1, usual: IntervalV1, experience: f64 }
    struct JumpV1 for Jump { level: f64, from: f64, yardstick: f64, lately: f64 }
    struct ResolutionV1 for Resolution {
        smallest_step: f64,
        floor: f64,
        changes: u32,
        noise: f64,
        repeats: f64,
    }
    struct ExcessV1 for Excess {
        evidence: f64,
        #[serde(rename = "view")]
        feature: usize,
        usual: IntervalV1,
    } if |it| it.feature < 6;

    struct RepeatsV1 for Repeats { stay: StayV1, value: f64, longest: LongestV1 }
    struct StayV1 for Stay { readings: f64, usual: f64, limit: f64 }
    #[serde(transparent)]
    struct LongestV1 for Longest { records: [f64; 3] }
    struct DwellTimeV1 for DwellTime {
        stay: StayV1,
        state: usize,
        #[serde(rename = "lesson")]
        extra_slack: f64,
        watched: f64,
        states: StatesV1,
        longest: [LongestV1; 8],
    } if |it| it.state < 8;

    struct StatesV1 for States {
        centres: [f64; 8],
        weights: [f64; 8],
        len: usize,
        first_radius: f64,
    } if |it| it.len <= 8;

    struct ChainV1 for Chain { states: StatesV1, path: [u8; 3], counts: [[[u16; 8]; 8]; 8] }
    if |it| it.path.iter().all(|&state| state < 8)
        && it.counts.as_flattened().as_flattened().iter().all(|&count| count < 4096);

    struct SurpriseV1 for Surprise { evidence: f64, probability: f64, expected: IntervalV1 }
    #[serde(transparent)]
    struct PathSetV1 for PathSet { bits: [u64; 8] }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum EvidenceV1 {
    Range(ExcessV1),
    Pattern(SurpriseV1, f64),
    Stay(StayV1, Cause),
}

impl Form<Evidence> for EvidenceV1 {
    fn of(evidence: &Evidence) -> Self {
        match *evidence {
            Evidence::Range(excess) => Self::Range(Form::of(&excess)),
            Evidence::Pattern(surprise, value) => Self::Pattern(Form::of(&surprise), value),
            Evidence::Stay(stay, cause) => Self::Stay(Form::of(&stay), cause),
        }
    }

    fn restore(self) -> Evidence {
        match self {
            Self::Range(excess) => Evidence::Range(excess.restore()),
            Self::Pattern(surprise, value) => Evidence::Pattern(surprise.restore(), value),
            Self::Stay(stay, cause) => Evidence::Stay(stay.restore(), cause),
        }
    }

    fn is_sound(&self) -> bool {
        if let Self::Range(excess) = self { excess.is_sound() } else { true }
    }
}
