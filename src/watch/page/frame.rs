//! What is around every view: the menu, and the health of the input and the receivers.

use std::sync::atomic::Ordering::Relaxed;

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

use crate::{
    connector::Progress,
    format::printable,
    report::text::counted,
    watch::{action::Refusal, board::Board, site::Site},
};

const MENU: [(&str, &str); 3] = [("Plant", "/"), ("Alerts", "/alerts"), ("Log", "/log")];

pub(super) struct View {
    pub(super) title: String,
    pub(super) body: Markup,
}

/// The whole page of a `view`, or one that says why there is none.
pub(super) fn respond(site: &Site, view: impl FnOnce(&Board) -> Result<View, Refusal>) -> Response {
    let board = site.board();
    let (status, View { title, body }) = match view(&board) {
        Ok(view) => (StatusCode::OK, view),
        Err(Refusal(status, cause)) => {
            let body = html! {
                h1 { "That did not work" }
                p.warning { "The reason: " (printable(&cause)) "." }
                p { a href="/" { "Back to the plant" } }
            };
            (status, View { title: "That did not work".into(), body })
        }
    };
    let waiting = board.cases.values().filter(|case| case.needs_attention()).count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if waiting > 0 { "(" (waiting) ") " } (printable(&title)) " · StreamLearner" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/watch.css";
                @if status.is_success() { script src="/watch.js" defer {} }
            }
            body {
                p #lost role="alert" {}
                div #view {
                    nav aria-label="Views" {
                        strong { "StreamLearner" }
                        @for (name, url) in MENU {
                            a href=(url) aria-current=[(name == title).then_some("page")] {
                                (name)
                                @if name == "Alerts" && waiting > 0 { " " span.badge.open { (waiting) } }
                            }
                        }
                    }
                    (health(&board))
                    main { (body) }
                    footer.note { "Times are in " (site.local.name) "." }
                }
            }
        }
    };
    (status, page).into_response()
}

fn health(board: &Board) -> Markup {
    let run = &board.run;
    let count = |of: fn(&Progress) -> u64| run.progress.as_ref().map_or(0, of);
    let size = run.progress.as_ref().and_then(Progress::bytes_total);
    let left_out = [
        (count(Progress::rejected), "malformed row", "skipped"),
        (count(Progress::missing), "missing value", "skipped"),
        (run.late.load(Relaxed), "reading", "late"),
    ];
    html! {
        div #health {
            p.note {
                @match (board.input_state(), size) {
                    ("reading", Some(size)) => { "Reading the input: " (100 * count(Progress::bytes_read) / size.max(1)) "%" }
                    ("reading", None) => "Reading the input",
                    ("ended", _) => "The input has ended",
                    (state, _) => { "The input is " (state) }
                }
                " · " (counted(run.monitor.summary().readings(), "reading")) " in this run"
                @for (count, noun, fate) in left_out {
                    @if count > 0 { " · " (counted(count, noun)) " " (fate) }
                }
            }
            @for (end, _) in run.links.iter().filter(|(_, link)| !link.is_up()) {
                p.trouble { "The " (end) "'s broker is lost. The watch keeps trying to reach it." }
            }
            @for channel in board.outbox.channels.iter().filter(|it| it.failure.is_some() || it.dropped > 0) {
                p.trouble {
                    "Trouble with " (channel.name) ": "
                    @if let Some(cause) = &channel.failure { (cause) "; " }
                    (counted(board.outbox.waiting(channel).len() as u64, "notice")) " waiting"
                    @if channel.dropped > 0 { ", " (channel.dropped) " dropped" }
                    "."
                }
            }
        }
    }
}
