//! What users have done.

use maud::{Markup, html};

use super::{
    frame::View,
    parts::{alert_url, machine_link, pager, search, text, time},
};
use crate::{
    report::LocalTime,
    watch::{
        action::{Action, Kind, Refusal},
        board::Board,
        query::Filter,
    },
};

const PAGE: usize = 100;

pub(super) fn view(board: &Board, local: &LocalTime, filter: &Filter) -> Result<View, Refusal> {
    let listing = board.find_actions(filter, PAGE);
    let body = html! {
        h1 { "Log" }
        @if board.actions.is_empty() {
            p.empty { "Nobody has acknowledged, muted or changed anything yet." }
        } @else {
            (search("/log", "Machine, user or note", filter, html! {}))
            @if listing.entries.is_empty() { p.empty { "Nothing matches." } } @else { (table(local, &listing.entries)) }
        }
        (pager("/log", filter, &listing))
    };
    Ok(View { title: "Log".into(), body })
}

pub(super) fn table(local: &LocalTime, actions: &[&Action]) -> Markup {
    html! {
        table.list {
            thead { tr { th { "When" } th { "Machine" } th { "What" } th { "Note" } } }
            tbody { @for action in actions {
                tr {
                    td.time { (time(local, action.time)) }
                    td.name { (machine_link(&action.machine)) }
                    td.long { (deed(local, action)) @if !action.user.is_empty() { ", by " (text(&action.user)) } }
                    td.long { (text(&action.note.replace(['\r', '\n'], " "))) }
                }
            } }
        }
    }
}

fn deed(local: &LocalTime, action: &Action) -> Markup {
    let words = match action.kind {
        Kind::Acknowledge => "Acknowledged",
        Kind::Normal => "Called normal",
        Kind::NotNormal => "No longer called normal",
        Kind::Mute => "Muted",
        Kind::Unmute => "Unmuted",
        Kind::Freeze => "Learning frozen",
        Kind::Resume => "Learning resumed",
        Kind::Reset => "Reset",
    };
    html! {
        @if let Some(alert) = action.alert { a href=(alert_url(alert)) { (words) } } @else { (words) }
        @if let Some(sensor) = &action.sensor { " " (text(sensor)) }
        @if let Some(from) = action.from.filter(|&from| from != action.time) { " from " (time(local, from)) }
        @if let Some(until) = action.until { " until " (time(local, until)) }
    }
}
