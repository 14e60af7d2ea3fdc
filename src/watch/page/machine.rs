//! One machine, or one of its sensors: what has been learnt, and what can be done.

use itertools::Itertools;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    alerts,
    charts::Charts,
    forms::{Target, form},
    frame::View,
    parts::{machine_link, machine_url, text, time, url},
};
use crate::{
    model::{Knowledge, Mute, SensorKnowledge},
    report::{LocalTime, text::counted},
    watch::{
        action::{Kind, Refusal},
        board::Board,
        machine::Machine,
        query::{ALL_TIME, Filter, span},
        wording,
    },
};

/// How many sensors and alerts it shows at a time, and at first how many rows.
const SENSORS: usize = 12;
const ALERTS: usize = 5;
const ROWS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Focus {
    pub(super) name: String,
    sensor: Option<String>,
    /// The place of the first sensor that is shown.
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    from: String,
    #[serde(default)]
    to: String,
}

pub(super) fn view(
    board: &Board,
    local: &LocalTime,
    focus: &Focus,
    knowledge: Option<&Knowledge>,
) -> Result<View, Refusal> {
    let (name, sensor, machine) =
        (&*focus.name, focus.sensor.as_deref(), board.machine(&focus.name)?);
    let all = knowledge.map_or(&[][..], |it| &it.sensors);
    let chosen = all.iter().filter(|it| sensor.is_none_or(|name| name == it.sensor.name()));
    let shown = chosen.skip(focus.offset).take(SENSORS).collect_vec();
    if sensor.is_some() && knowledge.is_some() && shown.is_empty() && machine.mute(sensor).is_none()
    {
        return Err(Refusal::no_such("sensor"));
    }
    let page = |offset: usize| {
        url(&machine_url(name, sensor), [("offset", (offset > 0).then_some(offset))])
    };
    let recent = machine.history.time_before(ROWS).zip(machine.history.span().map(|span| span.1));
    let span = span(&focus.from, &focus.to, recent.unwrap_or(ALL_TIME), local)?;
    let charts = Charts { board, local, machine: name, span, url: page(focus.offset) };
    let of_machine = Filter { machine: Some(name.to_owned()), ..Filter::default() };
    let cases = board.find_cases(&of_machine, ALERTS, local)?;

    let body = html! {
        h1 {
            @if let Some(sensor) = sensor { (text(sensor)) " of " (machine_link(name)) } @else { (text(name)) }
            " " span.badge { (machine.state.name()) }
            @if machine.overview.is_frozen { " " span.badge { "frozen" } }
        }
        p.note {
            @if let Some(last) = machine.overview.time { "Last row at " (time(local, last)) ". " }
            @if let Some(score) = machine.score { "Score " (format!("{score:.2}")) ", where 0.5 is an anomaly. " }
            @if machine.overview.left_out > 0 { "Mutes have left out " (counted(machine.overview.left_out, "reading")) "." }
        }
        (actions(local, name, sensor, machine))
        @if sensor.is_none() {
            h2 { "Alerts" }
            @if cases.total == 0 { p.empty { "It has had no alert." } } @else { (alerts::table(board, local, &cases.entries)) }
            @if cases.total > ALERTS { p { a href=(url("/alerts", &of_machine)) { "All " (cases.total) " alerts" } } }
            h2 { "What has been learnt" }
            ul.why { @for sentence in wording::of_machine(machine, knowledge) { li { (text(&sentence)) } } }
            h2 { "Sensors" }
        }
        @if knowledge.is_none() { p.empty { "The run is too busy to tell of the sensors just now." } }
        @if !shown.is_empty() { (sensors(machine, &shown)) }
        @if sensor.is_none() && all.len() > SENSORS {
            @let end = focus.offset.saturating_add(shown.len());
            p.row.pager {
                @if focus.offset > 0 { a.button href=(page(focus.offset.saturating_sub(SENSORS))) { "Previous" } }
                span { "Sensors " (focus.offset.saturating_add(1)) " to " (end) " of " (all.len()) }
                @if end < all.len() { a.button href=(page(end)) { "Next" } }
            }
        }
        @if span != ALL_TIME { (charts.draw(&shown.iter().map(|it| &it.sensor).collect_vec())) }
    };
    Ok(View { title: sensor.map_or(name.to_owned(), |sensor| format!("{sensor} of {name}")), body })
}

fn actions(local: &LocalTime, name: &str, sensor: Option<&str>, machine: &Machine) -> Markup {
    let concerns = |mute: &&Mute| {
        sensor.is_none() || mute.sensor.is_none() || mute.sensor.as_deref() == sensor
    };
    let whole = Target::Machine(name, None);
    html! {
        @for mute in machine.overview.mutes.iter().filter(concerns) {
            div.row.mute {
                span {
                    @if let Some(sensor) = &mute.sensor { (text(sensor)) } @else { "The machine" }
                    @if mute.is_active { " is muted" } @else { " will be muted from " (time(local, mute.from)) }
                    @if let Some(until) = mute.until { " until " (time(local, until)) }
                    "."
                }
                (form(Kind::Unmute, Target::Machine(name, mute.sensor.as_deref())))
            }
        }
        div.actions #actions {
            (form(Kind::Mute, Target::Machine(name, sensor)))
            @if sensor.is_none() {
                (form(if machine.overview.is_frozen { Kind::Resume } else { Kind::Freeze }, whole))
                (form(Kind::Reset, whole))
            }
        }
    }
}

fn sensors(machine: &Machine, shown: &[&SensorKnowledge]) -> Markup {
    html! {
        table.list {
            thead { tr { th { "Sensor" } th.number { "Now" } th.number { "Expected" } th { "Learnt" } } }
            tbody { @for known in shown {
                @let (sensor, value) = (&known.sensor, |it| wording::value_of(known, it));
                tr {
                    td.name {
                        a href=(machine_url(sensor.machine(), Some(sensor.name()))) { (text(sensor.name())) }
                        @if machine.mute(Some(sensor.name())).is_some_and(|it| it.is_active) { " " span.badge { "muted" } }
                    }
                    td.number data-label="now" { (known.value.map(value).unwrap_or_default()) }
                    td.number data-label="expected" { (known.expected.map(value).unwrap_or_default()) }
                    td.long { (text(&wording::of_sensor(known))) }
                }
            } }
        }
    }
}
