//! One alert: why it was raised, its sensors, and what can be done about it.

use maud::html;

use super::{
    charts::{Charts, Zoom},
    forms::{Target, form},
    frame::View,
    log,
    parts::{alert_url, badges, machine_link, machine_url, text, time},
};
use crate::{
    report::{LocalTime, length},
    watch::{
        action::{Kind, Refusal},
        board::Board,
        case::Case,
        query::span,
    },
};

pub(super) fn view(
    board: &Board,
    local: &LocalTime,
    case: &Case,
    zoom: &Zoom,
) -> Result<View, Refusal> {
    let span = span(&zoom.from, &zoom.to, case.surroundings(), local)?;
    let charts = Charts { board, local, machine: &case.machine, span, url: alert_url(case.id) };
    let actions: Vec<_> =
        board.actions.iter().rev().filter(|it| it.alert == Some(case.id)).take(100).collect();
    let target = Target::Alert(case.id);
    let body = html! {
        h1 { "Alert on " (machine_link(&case.machine)) " " (badges(board, case)) }
        p.note {
            "From " (time(local, case.start)) ", for " (length(case.duration))
            ". Peak score " (format!("{:.3}", case.score)) "."
        }
        ul.why { @for sentence in &case.sentences { li { (text(sentence)) } } }
        div.actions {
            (form(Kind::Acknowledge, target))
            (form(if board.is_normal(case) { Kind::NotNormal } else { Kind::Normal }, target))
            a.button href={ (machine_url(&case.machine, None)) "#actions" } { "Mute or reset the machine" }
        }
        (charts.draw(&case.sensors.iter().collect::<Vec<_>>()))
        @if !actions.is_empty() { h2 { "What has been done" } (log::table(local, &actions)) }
    };
    Ok(View { title: format!("Alert on {}", case.machine), body })
}
