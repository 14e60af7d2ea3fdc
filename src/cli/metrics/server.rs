//! Just enough HTTP to answer a scrape.

use std::{io, net::TcpListener, rc::Rc, thread, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::{JoinHandle, LocalSet, spawn_local},
    time::{sleep, timeout},
};

/// A new client pushes out the oldest beyond these, so that silent ones hold up nobody.
const MAX_CLIENTS: usize = 64;
const CLIENT_TIME: Duration = Duration::from_secs(10);
const REQUEST_BYTES: u64 = 16 << 10;

/// A status line's code and phrase, and a text.
pub(super) type Answer = (&'static str, String);

/// Answers for each path on a thread of its own, until the process ends.
pub(super) fn serve(
    listener: TcpListener,
    answer: impl Fn(&str) -> Answer + Send + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let accept = async move || {
        let (answer, mut clients) = (Rc::new(answer), Vec::<JoinHandle<_>>::new());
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
            clients.push(spawn_local(timeout(CLIENT_TIME, respond(client, answer.clone()))));
        }
    };
    let work = move || LocalSet::new().block_on(&runtime, accept());
    thread::Builder::new().name("metrics".into()).spawn::<_, ()>(work).map(drop)
}

async fn respond(mut client: TcpStream, answer: Rc<impl Fn(&str) -> Answer>) -> io::Result<()> {
    let mut text = Vec::new();
    let (head_only, (status, body)) = loop {
        let room = REQUEST_BYTES - text.len() as u64;
        let ended = (&mut client).take(room).read_buf(&mut text).await? == 0;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        break match (request.parse(&text), request.method, request.path) {
            (Ok(httparse::Status::Partial), ..) if !ended => continue,
            (Ok(httparse::Status::Complete(_)), Some(method @ ("GET" | "HEAD")), Some(target)) => {
                (method == "HEAD", answer(target.split('?').next().unwrap_or(target)))
            }
            _ => (false, ("400 Bad Request", "expected GET or HEAD\n".to_owned())),
        };
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if head_only { "" } else { &body },
    );
    client.write_all(response.as_bytes()).await?;
    client.shutdown().await
}
