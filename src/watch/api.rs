//! The JSON API. docs/watch-api.md is its manual.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use axum::{
    Extension, Json, Router,
    extract::{
        Path, Query, State,
        rejection::{JsonRejection, QueryRejection},
    },
    response::{IntoResponse, Response},
    routing::{get, post},
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    access::User,
    action::{Action, Refusal, Request},
    board::Board,
    case::Case,
    machine::Machine,
    query::{ALL_TIME, Filter, LONGEST_LIST, Listing, span},
    site::Site,
    wording,
};
use crate::{
    connector::Progress,
    event::{Sensor, Timestamp},
    model::{Reason, SensorKnowledge},
};

type Answer = Result<Response, Refusal>;
type Given<T> = Result<Query<T>, QueryRejection>;

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/alerts", get(alerts))
        .route("/alerts/{id}", get(alert))
        .route("/machines", get(machines))
        .route("/machine", get(machine))
        .route("/series", get(series))
        .route("/status", get(status))
        .route("/actions", post(act).get(actions))
        .fallback(async || Refusal::no_such("route"))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

fn one(value: Value) -> Answer {
    Ok(Json(value).into_response())
}

fn list<T>(listing: Listing<T>, show: impl FnMut(T) -> Value) -> Answer {
    let entries = listing.entries.into_iter().map(show).collect_vec();
    Ok(([("x-total-count", listing.total.to_string())], Json(entries)).into_response())
}

fn time(time: Option<Timestamp>) -> Option<String> {
    time.map(|time| time.to_string())
}

async fn alerts(State(site): State<Arc<Site>>, filter: Given<Filter>) -> Answer {
    let (filter, board) = (filter.map_err(Refusal::bad)?, site.board());
    list(board.find_cases(&filter, LONGEST_LIST, &site.local)?, |case| of_case(&site, &board, case))
}

async fn alert(State(site): State<Arc<Site>>, Path(id): Path<String>) -> Answer {
    let board = site.board();
    one(of_case(&site, &board, board.case(&id)?))
}

fn of_case(site: &Site, board: &Board, case: &Case) -> Value {
    json!({
        "alert": case.id.to_string(),
        "machine": case.machine,
        "status": if case.is_open { "open" } else { "closed" },
        "timestamp": case.time.to_string(),
        "start_time": case.start.to_string(),
        "duration": case.duration.as_secs_f64(),
        "score": case.score,
        "sensors": case.sensors.iter().map(Sensor::name).collect_vec(),
        "explanation": case.explanation(),
        "incidents": case.incidents,
        "reason": case.reason.map(Reason::name),
        "acknowledged": case.acknowledgement.as_ref().map(of_action),
        "normal": board.is_normal(case),
        "url": site.link(case.id),
    })
}

async fn machines(State(site): State<Arc<Site>>, filter: Given<Filter>) -> Answer {
    let (filter, board) = (filter.map_err(Refusal::bad)?, site.board());
    list(board.find_machines(&filter)?, |(name, machine)| of_machine(&board, name, machine))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

async fn machine(State(site): State<Arc<Site>>, named: Given<Named>) -> Answer {
    let name = &named.map_err(Refusal::bad)?.0.name;
    let knowledge = site.knowledge(name).await;
    let board = site.board();
    let machine = board.machine(name)?;
    let mut all = of_machine(&board, name, machine);
    all["learnt"] = json!(wording::of_machine(machine, knowledge.as_ref()));
    all["sensors"] = json!(knowledge.map(|it| it.sensors.iter().map(of_sensor).collect_vec()));
    one(all)
}

fn of_machine(board: &Board, name: &str, machine: &Machine) -> Value {
    let overview = &machine.overview;
    let mutes = overview.mutes.iter().map(|mute| {
        let (from, until) = (mute.from.to_string(), time(mute.until));
        json!({ "sensor": mute.sensor, "from": from, "until": until, "active": mute.is_active })
    });
    json!({
        "machine": name,
        "status": machine.state.name(),
        "score": machine.score,
        "open_alerts": board.open_cases(machine).map(|case| case.id.to_string()).collect_vec(),
        "timestamp": time(overview.time),
        "rows": overview.rows,
        "frozen": overview.is_frozen,
        "mutes": mutes.collect_vec(),
        "muted_readings": overview.left_out,
    })
}

fn of_sensor(known: &SensorKnowledge) -> Value {
    json!({
        "sensor": known.sensor.name(),
        "value": known.value,
        "expected": known.expected,
        "rate": known.is_rate,
        "learnt": wording::of_sensor(known),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Series {
    machine: String,
    sensor: String,
    #[serde(default)]
    from: String,
    #[serde(default)]
    to: String,
}

async fn series(State(site): State<Arc<Site>>, series: Given<Series>) -> Answer {
    let (Series { machine, sensor, from, to }, board) =
        (series.map_err(Refusal::bad)?.0, site.board());
    let all = board.machine(&machine)?.history.span().unwrap_or(ALL_TIME);
    let close_up =
        board.close_up(&Sensor::new(&machine, &sensor), span(&from, &to, all, &site.local)?);
    let points = close_up.points().iter().map(|point| {
        let ([seen, expected], timestamp) = (point.means(), point.time.to_string());
        let (rows, low, high) = (point.rows, point.low, point.high);
        json!({ "timestamp": timestamp, "rows": rows, "low": low, "high": high, "seen": seen, "expected": expected })
    });
    one(points.collect())
}

async fn status(State(site): State<Arc<Site>>) -> Answer {
    let board = site.board();
    let count = |of: fn(&Progress) -> u64| board.run.progress.as_ref().map_or(0, of);
    let receivers = board.outbox.channels.iter().map(|it| {
        let waiting = board.outbox.waiting(it).len();
        json!({ "name": it.name, "failure": it.failure, "waiting": waiting, "dropped": it.dropped })
    });
    let brokers =
        board.run.links.iter().map(|(end, link)| json!({ "end": end, "up": link.is_up() }));
    one(json!({
        "input": board.input_state(),
        "readings": board.run.monitor.summary().readings(),
        "rejects": count(Progress::rejected),
        "missing_values": count(Progress::missing),
        "late_readings": board.run.late.load(Relaxed),
        "brokers": brokers.collect_vec(),
        "receivers": receivers.collect_vec(),
        "timezone": site.local.name,
    }))
}

async fn actions(State(site): State<Arc<Site>>, filter: Given<Filter>) -> Answer {
    list(site.board().find_actions(&filter.map_err(Refusal::bad)?.0, LONGEST_LIST), of_action)
}

async fn act(
    State(site): State<Arc<Site>>,
    Extension(User(user)): Extension<User>,
    request: Result<Json<Request>, JsonRejection>,
) -> Answer {
    let Json(request) = request.map_err(|error| Refusal(error.status(), error.body_text()))?;
    one(of_action(&site.act(request, user).await?))
}

fn of_action(action: &Action) -> Value {
    json!({
        "timestamp": action.time.to_string(),
        "user": action.user,
        "action": action.kind,
        "machine": action.machine,
        "sensor": action.sensor,
        "alert": action.alert.map(|id| id.to_string()),
        "from": time(action.from),
        "until": time(action.until),
        "note": action.note,
    })
}
