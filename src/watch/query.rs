//! The questions that the page and the API both put to the board.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    action::{Action, Refusal, parse_time},
    board::Board,
    case::Case,
    machine::Machine,
};
use crate::{
    event::{Sensor, Timestamp},
    report::{CloseUp, LocalTime, Span},
};

/// The most entries of a list in one answer.
pub(super) const LONGEST_LIST: usize = 1000;

/// Which entries of a list are wanted. An empty text selects all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Filter {
    /// Words that must all occur, in any letter case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) q: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) status: String,
    pub(super) machine: Option<String>,
    /// For alerts, a span of time that they must reach into.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) from: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) to: String,
    pub(super) offset: Option<usize>,
    pub(super) limit: Option<usize>,
}

/// A part of a list.
pub(super) struct Listing<T> {
    pub(super) entries: Vec<T>,
    pub(super) offset: usize,
    pub(super) limit: usize,
    /// The length of the whole list.
    pub(super) total: usize,
}

impl Filter {
    fn finder(&self) -> impl Fn(&mut dyn Iterator<Item = &str>) -> bool + use<> {
        let words = self.q.split_whitespace().map(str::to_lowercase).collect_vec();
        move |texts| {
            words.is_empty() || {
                let text = Itertools::join(&mut &mut *texts, " ").to_lowercase();
                words.iter().all(|word| text.contains(word))
            }
        }
    }

    fn is_of(&self, machine: &str) -> bool {
        self.machine.as_ref().is_none_or(|name| name == machine)
    }

    fn check_status(&self, known: &[&str]) -> Result<(), Refusal> {
        match self.status.is_empty() || known.contains(&&*self.status) {
            true => Ok(()),
            false => Err(Refusal::bad(format!("`status`: expected {}", known.join(", ")))),
        }
    }

    fn cut<T>(&self, all: Vec<T>, usual: usize) -> Listing<T> {
        let (offset, limit) =
            (self.offset.unwrap_or(0), self.limit.unwrap_or(usual).clamp(1, LONGEST_LIST));
        let total = all.len();
        Listing {
            entries: all.into_iter().skip(offset).take(limit).collect(),
            offset,
            limit,
            total,
        }
    }
}

/// The span `from` one time `to` another, where an end that is not given is that of `usual`.
pub(super) fn span(from: &str, to: &str, usual: Span, local: &LocalTime) -> Result<Span, Refusal> {
    let end = |field, text: &str, usual| {
        if text.is_empty() { Ok(usual) } else { parse_time(field, text, local) }
    };
    Ok((end("from", from, usual.0)?, end("to", to, usual.1)?))
}

pub(super) const ALL_TIME: Span = (Timestamp::MIN, Timestamp::MAX);
pub(super) const ALERT_STATUSES: [&str; 4] = ["open", "unacknowledged", "acknowledged", "closed"];
const MACHINE_STATUSES: [&str; 6] = ["alert", "silent", "muted", "learning", "stopped", "running"];

impl Board {
    pub(super) fn case(&self, id: &str) -> Result<&Case, Refusal> {
        let found = self.cases.values().rfind(|case| case.id.digits() == id.as_bytes());
        found.ok_or_else(|| Refusal::no_such("alert; it may be older than those that are kept"))
    }

    pub(super) fn machine(&self, name: &str) -> Result<&Machine, Refusal> {
        self.machines.get(name).ok_or_else(|| Refusal::no_such("machine"))
    }

    pub(super) fn is_normal(&self, case: &Case) -> bool {
        self.machines.get(&case.machine).is_some_and(|it| it.overview.normal.contains(&case.id))
    }

    /// The open alerts first, and among equals the newest.
    pub(super) fn find_cases(
        &self,
        filter: &Filter,
        usual: usize,
        local: &LocalTime,
    ) -> Result<Listing<&Case>, Refusal> {
        filter.check_status(&ALERT_STATUSES)?;
        let (finds, (from, to)) =
            (filter.finder(), span(&filter.from, &filter.to, ALL_TIME, local)?);
        let is_wanted = |case: &&Case| {
            let has_status = match &*filter.status {
                "open" => case.is_open,
                "unacknowledged" => case.needs_attention(),
                "acknowledged" => case.acknowledgement.is_some(),
                "closed" => !case.is_open,
                _ => true,
            };
            let notes = case.acknowledgement.iter().map(|it| &it.note);
            let texts = case.sentences.iter().chain([&case.machine]).chain(notes);
            has_status
                && filter.is_of(&case.machine)
                && (case.start <= to && from <= case.time)
                && finds(&mut texts.map(String::as_str))
        };
        let order = |case: &&Case| (!case.is_open, Reverse(case.start));
        Ok(filter.cut(self.cases.values().filter(is_wanted).sorted_by_key(order).collect(), usual))
    }

    /// The machines that most need attention first.
    pub(super) fn find_machines(
        &self,
        filter: &Filter,
    ) -> Result<Listing<(&str, &Machine)>, Refusal> {
        filter.check_status(&MACHINE_STATUSES)?;
        let finds = filter.finder();
        let is_wanted = |&(name, machine): &(&str, &Machine)| {
            let has_status = match &*filter.status {
                "alert" => self.open_cases(machine).next().is_some(),
                status => status.is_empty() || status == machine.state.name(),
            };
            has_status && filter.is_of(name) && finds(&mut [name].into_iter())
        };
        let order = |&(name, machine): &(&str, &Machine)| {
            let worst = self.open_cases(machine).map(|it| (it.needs_attention(), it.start)).max();
            // So `m2` comes before `m10`.
            let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
            (Reverse(worst), machine.state, stem.to_owned(), name.len())
        };
        let all = self.machines.iter().map(|(name, machine)| (name.as_str(), machine));
        Ok(filter.cut(all.filter(is_wanted).sorted_by_cached_key(order).collect(), LONGEST_LIST))
    }

    /// The newest first.
    pub(super) fn find_actions(&self, filter: &Filter, usual: usize) -> Listing<&Action> {
        let finds = filter.finder();
        let is_wanted = |it: &&Action| {
            let texts = [&it.machine, &it.user, &it.note].into_iter().chain(&it.sensor);
            filter.is_of(&it.machine) && finds(&mut texts.map(String::as_str))
        };
        filter.cut(self.actions.iter().rev().filter(is_wanted).collect(), usual)
    }

    /// A `sensor` in this `span`, from its machine's history or else from an alert's close-up,
    /// whichever has more of it.
    pub(super) fn close_up(&self, sensor: &Sensor, span: Span) -> CloseUp {
        let cases = self.cases.values().filter(|case| case.machine == sensor.machine());
        let kept = cases.flat_map(|case| &case.close_ups).filter(|it| it.sensor == *sensor);
        let recent =
            self.machines.get(sensor.machine()).map(|it| it.history.close_up(sensor, span));
        // The best one has points in the most parts of the span.
        let part = |time: Timestamp| {
            (100.0 * time.since(span.0).div_duration_f64(span.1.since(span.0))) as u64
        };
        let coverage =
            |it: &CloseUp| it.points().iter().map(|point| part(point.time)).dedup().count();
        let best = kept.map(|it| it.within(span)).chain(recent).max_by_key(coverage);
        best.unwrap_or_else(|| CloseUp::new(sensor.clone()))
    }

    /// How the input is doing, in a word or two.
    pub(super) fn input_state(&self) -> &'static str {
        match self.run.links.iter().find(|(end, _)| end == "input") {
            _ if self.has_ended => "ended",
            Some((_, link)) if !link.is_up() => "lost",
            _ if !self.is_ready => "starting",
            Some(_) => "connected",
            None => "reading",
        }
    }
}
