//! The plant at a glance.

use maud::{Markup, html};

use super::{
    frame::View,
    parts::{alert_url, badges, machine_link, machine_url, pager, search, text, time, url},
};
use crate::{
    report::{LocalTime, text::number},
    watch::{
        action::Refusal,
        board::Board,
        machine::{Machine, State},
        query::Filter,
    },
};

/// A plant with more machines than this can be searched.
const FEW: usize = 20;

pub(super) fn view(board: &Board, local: &LocalTime, filter: &Filter) -> Result<View, Refusal> {
    let listing = board.find_machines(filter)?;
    let has_alert = |machine: &Machine| board.open_cases(machine).next().is_some();
    let (troubled, others): (Vec<_>, Vec<_>) =
        listing.entries.iter().copied().partition(|it| has_alert(it.1));
    let is_filtered = !(filter.q.is_empty() && filter.status.is_empty());
    let count = |is: &dyn Fn(&Machine) -> bool| board.machines.values().filter(|it| is(it)).count();
    let states =
        State::ALL.map(|state| (state.name(), state.name(), count(&|it| it.state == state)));
    let counts = [("alert", "with alerts", count(&has_alert))].into_iter().chain(states);
    let body = html! {
        h1 { "Plant" }
        div.counts {
            @for (status, words, count) in counts {
                @let is_chosen = filter.status == status;
                a.(status).some[count > 0] aria-current=[is_chosen.then_some("true")]
                    href=(url("/", [("status", (!is_chosen).then_some(status))])) {
                    b { (number(count as u64)) } " " (words)
                }
            }
        }
        @if board.machines.len() > FEW || !filter.q.is_empty() {
            (search("/", "Machine", filter, html! { input type="hidden" name="status" value=(filter.status); }))
        }
        @if board.machines.is_empty() {
            p.empty { "No machine has sent a reading yet." }
        } @else if listing.entries.is_empty() {
            p.empty { "No machine matches. " a href="/" { "Show all" } }
        } @else if troubled.is_empty() && !is_filtered && listing.offset == 0 {
            p.empty { "No alert is open." }
        }
        @if !troubled.is_empty() {
            h2 { "Need attention" }
            div.cards { @for (name, machine) in troubled { (card(board, local, name, machine)) } }
        }
        @for alike in others.chunk_by(|a, b| a.1.state == b.1.state) {
            @let state = alike[0].1.state;
            h2 { (heading(state)) }
            ul.tiles.(state.name()) { @for (name, machine) in alike { (tile(local, name, machine)) } }
        }
        (pager("/", filter, &listing))
    };
    Ok(View { title: "Plant".into(), body })
}

fn heading(state: State) -> &'static str {
    match state {
        State::Silent => "Silent: no readings come",
        State::Muted => "Muted",
        State::Learning => "Still learning",
        State::Stopped => "Stopped",
        State::Running => "Running",
    }
}

fn card(board: &Board, local: &LocalTime, name: &str, machine: &Machine) -> Markup {
    html! {
        article.card.urgent[board.open_cases(machine).any(|case| case.needs_attention())] {
            h3 { (machine_link(name)) " " span.badge { (machine.state.name()) } }
            @for case in board.open_cases(machine) {
                p { a href=(alert_url(case.id)) { (text(case.sentences.first().map_or("", String::as_str))) } }
                p.note { (badges(board, case)) " since " (time(local, case.start)) }
            }
        }
    }
}

fn tile(local: &LocalTime, name: &str, machine: &Machine) -> Markup {
    let overview = &machine.overview;
    html! {
        li { a href=(machine_url(name, None)) {
            (text(name))
            @match (machine.state, overview.time, machine.mute(None).and_then(|mute| mute.until)) {
                (State::Silent, Some(last), _) => small { "since " (time(local, last)) },
                (State::Muted, _, Some(until)) => small { "until " (time(local, until)) },
                (State::Muted, ..) => {},
                (State::Learning, ..) => small { (number(overview.rows)) " rows so far" },
                _ if overview.mutes.iter().any(|mute| mute.is_active) => small { "a sensor is muted" },
                _ if !overview.mutes.is_empty() => small { "a mute is planned" },
                _ => {},
            }
            @if overview.is_frozen { small { "frozen" } }
        } }
    }
}
