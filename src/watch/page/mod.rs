//! The page. Each view is plain HTML at an address of its own, and each action a plain form. A
//! small script keeps a view up to date by fetching it again.

mod alert;
mod alerts;
mod charts;
mod forms;
mod frame;
mod log;
mod machine;
mod parts;
mod plant;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::{Path, Query, RawQuery, State, rejection::QueryRejection},
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use self::{
    charts::Zoom,
    frame::{View, respond},
    machine::Focus,
    parts::{alert_url, machine_url},
};
use super::{access::User, action::Refusal, board::Board, query::Filter, site::Site};
use crate::report::{LocalTime, STYLE};

type Given<T> = Result<Query<T>, QueryRejection>;

pub(super) fn routes() -> Router<Arc<Site>> {
    let list = |view: fn(&Board, &LocalTime, &Filter) -> Result<View, Refusal>| {
        get(async move |State(site): State<Arc<Site>>, filter: Given<Filter>| {
            respond(&site, |board| view(board, &site.local, &filter.map_err(Refusal::bad)?.0))
        })
    };
    let style =
        async || ([(CONTENT_TYPE, "text/css")], [STYLE, include_str!("watch.css")].concat());
    let script = async || ([(CONTENT_TYPE, "text/javascript")], include_str!("watch.js"));
    Router::new()
        .route("/", list(plant::view))
        .route("/alerts", list(alerts::view))
        .route("/alerts/{id}", get(one_alert))
        .route("/machine", get(one_machine))
        .route("/log", list(log::view))
        .route("/act", post(act))
        .route("/watch.css", get(style))
        .route("/watch.js", get(script))
        .fallback(async |State(site): State<Arc<Site>>| {
            respond(&site, |_| Err(Refusal::no_such("page")))
        })
}

async fn one_alert(
    State(site): State<Arc<Site>>,
    Path(id): Path<String>,
    zoom: Given<Zoom>,
) -> Response {
    respond(&site, |board| {
        alert::view(board, &site.local, board.case(&id)?, &zoom.map_err(Refusal::bad)?.0)
    })
}

async fn one_machine(State(site): State<Arc<Site>>, focus: Given<Focus>) -> Response {
    let knowledge = match &focus {
        Ok(focus) => site.knowledge(&focus.name).await,
        Err(_) => None,
    };
    respond(&site, |board| {
        machine::view(board, &site.local, &focus.map_err(Refusal::bad)?.0, knowledge.as_ref())
    })
}

/// A form's address says what is to be done, and its `fields` what the user has typed.
async fn act(
    State(site): State<Arc<Site>>,
    Extension(User(user)): Extension<User>,
    RawQuery(query): RawQuery,
    fields: String,
) -> Response {
    let outcome =
        match serde_urlencoded::from_str(&format!("{}&{fields}", query.unwrap_or_default())) {
            Ok(request) => site.act(request, user).await,
            Err(error) => Err(Refusal::bad(error)),
        };
    match outcome {
        Ok(action) => {
            let machine = || machine_url(&action.machine, action.sensor.as_deref());
            Redirect::to(&action.alert.map_or_else(machine, alert_url)).into_response()
        }
        Err(refusal) => respond(&site, |_| Err(refusal)),
    }
}
