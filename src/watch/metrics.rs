//! The plant's figures for Prometheus.

use super::{board::Board, machine::State, query::Filter};
use crate::serve::{Page, label};

/// A machine with a longer name gets no label.
const LONGEST_NAME: usize = 200;

/// Only as many machines as fit one list have labels, and they are those that most need attention.
pub(super) fn add(page: &mut Page, board: &Board) {
    let mut listed = board.find_machines(&Filter::default()).map_or(Vec::new(), |it| it.entries);
    listed.retain(|(name, _)| name.len() <= LONGEST_NAME);
    let scores = listed.iter().filter_map(|(name, it)| Some((label("machine", name), it.score?)));
    page.family(("machine_score", "gauge", "From 0 to 1, and from 0.5 an anomaly."), scores);
    let open =
        listed.iter().map(|(name, it)| (label("machine", name), board.open_cases(it).count()));
    page.family(("machine_open_alerts", "gauge", "A machine's alerts that are open."), open);
    let unlisted = board.machines.len() - listed.len();
    page.one("unlisted_machines", "Machines that have no label of their own.", unlisted);

    let count = |state| board.machines.values().filter(|it| it.state == state).count();
    let states = State::ALL.map(|state| (label("state", state.name()), count(state)));
    page.family(("machines", "gauge", "Machines by what they are doing."), states);
    page.one(
        "open_alerts",
        "Alerts that are open.",
        board.cases.values().filter(|it| it.is_open).count(),
    );

    let channels =
        (1..).zip(&board.outbox.channels).map(|(n, it)| (label("receiver", &format!("{n}")), it));
    let waiting = channels.clone().map(|(label, it)| (label, board.outbox.waiting(it).len()));
    page.family(("notices_waiting", "gauge", "Notices that a receiver has yet to take."), waiting);
    let dropped = channels.clone().map(|(label, it)| (label, it.dropped));
    page.family(
        ("notices_dropped_total", "counter", "Notices for which there was no room."),
        dropped,
    );
    let up = channels.map(|(label, it)| (label, u8::from(it.failure.is_none())));
    page.family(("receiver_up", "gauge", "Whether a receiver took its last message."), up);
}
