//! The zone of times that name none.

use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

use super::parts::TimeParts;
use crate::error::Error;

/// A time zone, with the name by which the user gave it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Zone {
    name: String,
    pub(crate) rules: TimeZone,
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        let expected = "a zone such as Europe/Berlin, UTC or +01:00";
        let unknown = || Error::parameter("timezone", expected, format_args!("{name:?}"));
        Ok(Self { rules: parse_zone(&name).ok_or_else(unknown)?, name })
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name
    }
}

/// The zone called `name`: `Europe/Berlin`, `UTC` or `+01:00`.
pub(super) fn parse_zone(name: &str) -> Option<TimeZone> {
    let fixed = TimeParts::parse_any(format!("00:00 {name}").as_bytes()).and_then(|s| s.offset);
    match fixed {
        Some(seconds) => Some(Offset::from_seconds(seconds).ok()?.to_time_zone()),
        None => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown() && name != "localtime"),
    }
}
