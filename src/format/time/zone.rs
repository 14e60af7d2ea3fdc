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

/// Short names that stand for one offset, in hours. `CST` and `IST` stand for several.
#[rustfmt::skip]
const ABBREVIATIONS: [(&str, i8); 16] = [
    ("CEST", 2), ("MESZ", 2), ("MEZ", 1), ("EEST", 3), ("BST", 1), ("EST", -5), ("EDT", -4),
    ("CDT", -5), ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7), ("JST", 9), ("KST", 9),
    ("AEST", 10), ("AEDT", 11),
];

/// The zone that a time column's `heading` names, as `Date Time, GMT+02:00` does.
pub(crate) fn zone_in_heading(heading: &str) -> Option<TimeZone> {
    let upper = heading.to_ascii_uppercase().replace(' ', "");
    let written = ["UTC", "GMT"].iter().find_map(|name| upper.split_once(name)).map(|(_, rest)| {
        rest.split(|c: char| !c.is_ascii_digit() && !"+-:".contains(c)).next().unwrap_or_default()
    });
    let named = |word: &str| match word {
        // These three change with the summer, as they do in the zones' database.
        "CET" | "CET/CEST" | "MEZ/MESZ" => parse_zone("Europe/Berlin"),
        "EET" | "EET/EEST" => parse_zone("Europe/Athens"),
        "GMT/BST" => parse_zone("Europe/London"),
        _ if let Some(&(_, hours)) = ABBREVIATIONS.iter().find(|(name, _)| *name == word) => {
            Some(Offset::constant(hours).to_time_zone())
        }
        _ if word.contains('/') || word.starts_with(['+', '-']) => parse_zone(word),
        _ => None,
    };
    let offset = written.filter(|offset| !offset.is_empty()).and_then(parse_zone);
    let in_words = || heading.split([' ', ',', '(', ')', '[', ']']).find_map(named);
    // A name such as `time_cet`, as databases have them.
    let as_suffix = || named(upper.rsplit_once('_')?.1);
    offset.or_else(in_words).or_else(as_suffix)
}
