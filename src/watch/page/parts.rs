//! Small pieces that several views have.

use maud::{Markup, html};
use serde::Serialize;

use crate::{
    event::Timestamp,
    format::printable,
    model::Id,
    report::{LocalTime, text::number},
    watch::{
        board::Board,
        case::Case,
        query::{Filter, Listing},
    },
};

/// Users' text is cut to this many characters, so that no name can swamp a page.
const LONGEST_TEXT: usize = 1000;

/// Users' text, which can neither act as markup nor turn the writing around it.
pub(super) fn text(text: &str) -> Markup {
    let end = text.char_indices().nth(LONGEST_TEXT).map(|(at, _)| at);
    html! { bdi { (printable(&text[..end.unwrap_or(text.len())])) @if end.is_some() { "…" } } }
}

pub(super) fn time(local: &LocalTime, time: Timestamp) -> Markup {
    html! { time datetime=(time) { (local.zoned(time)) } }
}

pub(super) fn url(path: &str, query: impl Serialize) -> String {
    match serde_urlencoded::to_string(query).unwrap_or_default() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' }),
    }
}

/// A name goes into the query, since one such as `..` cannot be a part of a path.
pub(super) fn machine_url(machine: &str, sensor: Option<&str>) -> String {
    url("/machine", [("name", Some(machine)), ("sensor", sensor)])
}

pub(super) fn alert_url(alert: Id) -> String {
    format!("/alerts/{alert}")
}

pub(super) fn machine_link(machine: &str) -> Markup {
    html! { a href=(machine_url(machine, None)) { (text(machine)) } }
}

/// How an alert stands.
pub(super) fn badges(board: &Board, case: &Case) -> Markup {
    html! {
        @match case.reason {
            _ if case.is_open => span.badge.open { "open" },
            _ if board.is_normal(case) => span.badge { "called normal" },
            Some(reason) => span.badge { (reason) },
            None => span.badge { "closed" },
        }
        @if case.acknowledgement.is_some() { " " span.badge { "acknowledged" } }
    }
}

/// A form that searches the list at `path`, with `more` fields.
pub(super) fn search(path: &str, label: &str, filter: &Filter, more: Markup) -> Markup {
    html! {
        form.row role="search" action=(path) {
            label { (label) input type="search" name="q" value=(filter.q); }
            (more)
            @if let Some(machine) = &filter.machine {
                label.check { input type="checkbox" name="machine" value=(machine) checked; "Only " (text(machine)) }
            }
            button { "Search" }
        }
    }
}

/// Links to the parts of a list before and after this one.
pub(super) fn pager<T>(path: &str, filter: &Filter, listing: &Listing<T>) -> Markup {
    let &Listing { offset, limit, total, ref entries } = listing;
    let link = |offset| url(path, Filter { offset: Some(offset), ..filter.clone() });
    let end = offset.saturating_add(entries.len());
    html! {
        @if offset > 0 || end < total {
            p.row.pager {
                @if offset > 0 { a.button href=(link(offset.saturating_sub(limit))) { "Previous" } }
                @if end > offset { span { (offset + 1) " to " (end) " of " (number(total as u64)) } }
                @if end < total { a.button href=(link(end)) { "Next" } }
            }
        }
    }
}
