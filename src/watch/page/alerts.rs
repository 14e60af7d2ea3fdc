//! The alerts, open and past.

use maud::{Markup, html};

use super::{
    frame::View,
    parts::{alert_url, badges, machine_link, pager, search, text, time},
};
use crate::{
    report::{LocalTime, length},
    watch::{
        action::Refusal,
        board::Board,
        case::Case,
        query::{ALERT_STATUSES, Filter},
    },
};

const PAGE: usize = 100;

pub(super) fn view(board: &Board, local: &LocalTime, filter: &Filter) -> Result<View, Refusal> {
    let listing = board.find_cases(filter, PAGE, local)?;
    let more = html! {
        label { "Status"
            select name="status" {
                option value="" { "any" }
                @for status in ALERT_STATUSES { option selected[filter.status == status] { (status) } }
            }
        }
        label { "From" input type="datetime-local" name="from" value=(filter.from); }
        label { "To" input type="datetime-local" name="to" value=(filter.to); }
    };
    let body = html! {
        h1 { "Alerts" }
        (search("/alerts", "Machine, sensor or note", filter, more))
        @if board.cases.is_empty() {
            p.empty { "There has been no alert." }
        } @else if listing.entries.is_empty() {
            p.empty { "No alert matches. " a href="/alerts" { "Show all" } }
        } @else {
            (table(board, local, &listing.entries))
        }
        (pager("/alerts", filter, &listing))
    };
    Ok(View { title: "Alerts".into(), body })
}

pub(super) fn table(board: &Board, local: &LocalTime, cases: &[&Case]) -> Markup {
    html! {
        table.list {
            thead { tr { th { "Machine" } th { "Now" } th { "Why" } th { "Began" } th.number { "Lasted" } } }
            tbody { @for case in cases {
                tr {
                    td.name { (machine_link(&case.machine)) }
                    td { (badges(board, case)) }
                    td.long { a href=(alert_url(case.id)) { (text(case.sentences.first().map_or("", String::as_str))) } }
                    td.time { (time(local, case.start)) }
                    td.number { (length(case.duration)) }
                }
            } }
        }
    }
}
