//! Serves routes, with limits on what clients can tie up.

use std::{io, net::TcpListener, thread, time::Duration};

use axum::{Router, extract::DefaultBodyLimit};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};

/// A new client pushes out the oldest beyond these, so that silent ones hold up nobody.
const MAX_CLIENTS: usize = 64;
/// A client has this long to ask, and the second for all of its one request.
const HEADER_TIME: Duration = Duration::from_secs(10);
const CLIENT_TIME: Duration = Duration::from_secs(60);
/// The limit on a request's head, and that on its body.
const REQUEST_BYTES: usize = 16 << 10;

/// Answers on a thread of its own, until the process ends.
pub(crate) fn start(listener: TcpListener, routes: Router) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let routes = TowerToHyperService::new(routes.layer(DefaultBodyLimit::max(REQUEST_BYTES)));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(REQUEST_BYTES);
    http.keep_alive(false).half_close(true);
    let accept = async move || {
        let mut clients = Vec::<JoinHandle<_>>::new();
        loop {
            let Ok((client, _)) = listener.accept().await else {
                // Perhaps out of file descriptors.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            clients.retain(|client| !client.is_finished());
            if clients.len() == MAX_CLIENTS {
                clients.remove(0).abort();
            }
            let exchange = http.serve_connection(TokioIo::new(client), routes.clone());
            clients.push(tokio::spawn(timeout(CLIENT_TIME, exchange)));
        }
    };
    thread::Builder::new()
        .name("http".into())
        .spawn::<_, ()>(move || runtime.block_on(accept()))
        .map(drop)
}
