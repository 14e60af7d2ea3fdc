//! HTTP: a client, the server, and the routes by which any run is monitored.

mod client;
mod metrics;
mod server;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};

pub(crate) use self::{
    client::{client, ip, is_loopback, web_url},
    metrics::{Page, label},
    server::start,
};
use crate::job::Status;

/// `/health`, and `/metrics` with the `run`'s figures and any `more`.
pub(crate) fn monitoring(
    run: Status,
    more: impl Fn(&mut Page) + Clone + Send + Sync + 'static,
) -> Router {
    let links = run.links.clone();
    let health = get(async move || match links.iter().find(|(_, link)| !link.is_up()) {
        None => (StatusCode::OK, "ok\n".into()),
        Some((end, _)) => (StatusCode::SERVICE_UNAVAILABLE, format!("no {end} broker\n")),
    });
    let metrics = get(async move || {
        let mut page = metrics::render(&run);
        more(&mut page);
        ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.0)
    });
    Router::new()
        .route("/metrics", metrics)
        .route("/health", health.clone())
        .route("/healthz", health)
}
