//! The stored forms of times and streaks.

use serde::{Deserialize, Serialize};

use super::{Sample, Streak, Timestamp};
use crate::codec::{Form, forms, stored_as_is};

stored_as_is!(Timestamp, (u64, Sample));

forms! {
    struct StreakV1 for Streak { latest: Timestamp, #[serde(rename = "run")] length: LengthV1 }
}

/// A streak ends long before its length outgrows the byte that it is stored in.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct LengthV1(u8);

impl Form<u32> for LengthV1 {
    fn of(length: &u32) -> Self {
        Self(u8::try_from(*length).unwrap_or(u8::MAX))
    }

    fn restore(self) -> u32 {
        self.0.into()
    }
}
