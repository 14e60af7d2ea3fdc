//! The stored form of a [`Streak`].

use super::{Streak, Timestamp};
use crate::codec::forms;

forms! {
    struct Streak { latest: Timestamp, #[serde(rename = "run", with = "as_byte")] length: u32 }
}

/// A streak ends long before its length outgrows the byte that it is stored in.
pub(crate) mod as_byte {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(length: &u32, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u8(u8::try_from(*length).unwrap_or(u8::MAX))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
        u8::deserialize(from).map(u32::from)
    }
}
