//! What a user can do, as it is asked for and as it is logged.

use std::time::SystemTime;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::{
    codec::forms,
    event::{Timestamp, nanos},
    job::text::positive_duration,
    model::Id,
    report::LocalTime,
};

pub(super) const LONGEST_NOTE: usize = 1000;

/// Why a request was not met.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) StatusCode, pub(super) String);

impl Refusal {
    pub(super) fn bad(cause: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.to_string())
    }

    pub(super) fn no_such(thing: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no such {thing}"))
    }
}

/// A kind is stored by its position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Acknowledge,
    Normal,
    NotNormal,
    Mute,
    Unmute,
    Freeze,
    Resume,
    Reset,
}

/// The fields of the API's JSON, and of the page's forms.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    action: Kind,
    alert: Option<String>,
    machine: Option<String>,
    sensor: Option<String>,
    #[serde(default)]
    note: String,
    /// When a mute begins, and how long it lasts. A form sends a field that was left out as empty.
    #[serde(default)]
    from: String,
    #[serde(default, rename = "for")]
    length: String,
}

#[derive(Clone, Debug)]
pub(super) struct Action {
    pub(super) time: Timestamp,
    /// The name that the user logged in with, if any.
    pub(super) user: String,
    pub(super) kind: Kind,
    pub(super) machine: String,
    pub(super) sensor: Option<String>,
    pub(super) alert: Option<Id>,
    /// When a mute begins and ends.
    pub(super) from: Option<Timestamp>,
    pub(super) until: Option<Timestamp>,
    pub(super) note: String,
}

// The store, which holds these, has the version.
forms! {
    struct Action {
        time: Timestamp,
        user: String,
        kind: Kind,
        machine: String,
        sensor: Option<String>,
        alert: Option<Id>,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
        note: String,
    }
}

impl Request {
    /// The action, if the request is whole. `find` gives an alert's id and machine.
    pub(super) fn check(
        self,
        user: String,
        local: &LocalTime,
        find: impl Fn(&str) -> Result<(Id, String), Refusal>,
    ) -> Result<Action, Refusal> {
        let Self { action: kind, alert, machine, sensor, note, from, length } = self;
        let is_of_alert = matches!(kind, Kind::Acknowledge | Kind::Normal | Kind::NotNormal);
        let (alert, machine) = match (alert, machine) {
            (Some(alert), None) if is_of_alert => find(&alert).map(|it| (Some(it.0), it.1))?,
            (None, Some(machine)) if !is_of_alert => (None, machine),
            _ if is_of_alert => {
                return Err(Refusal::bad("this action takes an `alert` and no `machine`"));
            }
            _ => return Err(Refusal::bad("this action takes a `machine` and no `alert`")),
        };
        if sensor.is_some() && !matches!(kind, Kind::Mute | Kind::Unmute) {
            return Err(Refusal::bad("only a mute can be of one `sensor`"));
        }
        if kind != Kind::Mute && !(from.is_empty() && length.is_empty()) {
            return Err(Refusal::bad("only a mute takes `from` and `for`"));
        }
        if note.chars().count() > LONGEST_NOTE {
            return Err(Refusal::bad(format!("a note has at most {LONGEST_NOTE} characters")));
        }
        let time = now();
        let from = if from.is_empty() { time } else { parse_time("from", &from, local)? };
        let length = (!length.is_empty()).then(|| positive_duration(&length)).transpose();
        let length = length.map_err(|cause| Refusal::bad(format!("`for`: {cause}")))?;
        let until = length.map(|length| from.saturating_add(length));
        if until.is_some_and(|until| until <= time) {
            return Err(Refusal::bad("that mute would be over already"));
        }
        let from = (kind == Kind::Mute).then_some(from);
        Ok(Action { time, user, kind, machine, sensor, alert, from, until, note })
    }
}

pub(super) fn parse_time(field: &str, text: &str, local: &LocalTime) -> Result<Timestamp, Refusal> {
    let cause =
        || format!("`{field}`: expected a time such as 2025-03-04T08:30 or 2025-03-04T07:30:00Z");
    local.parse(text).ok_or_else(|| Refusal::bad(cause()))
}

/// The wall clock.
pub(super) fn now() -> Timestamp {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Timestamp::from_nanos(nanos(since).try_into().unwrap_or(i64::MAX))
}
