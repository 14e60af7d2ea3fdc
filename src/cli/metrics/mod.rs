//! `--metrics`: Prometheus metrics and a health check.

mod page;
mod server;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use super::console;
use crate::{
    error::{Error, Result},
    job::Status,
};

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    match port.parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().map_err(|_| "expected a port such as 9464, or IP:PORT"),
    }
}

/// Starts the server.
pub(super) fn serve(address: SocketAddr, run: Status) -> Result<()> {
    let failed = |error| Error::from(error).at(format_args!("--metrics {address}"));
    let listener = TcpListener::bind(address).map_err(failed)?;
    console::say(format_args!("metrics at http://{}/metrics", listener.local_addr()?));
    server::serve(listener, move |path| answer(&run, path)).map_err(failed)
}

fn answer(run: &Status, path: &str) -> server::Answer {
    match path {
        "/metrics" => ("200 OK", page::render(run)),
        "/health" | "/healthz" => match run.links.iter().find(|(_, link)| !link.is_up()) {
            None => ("200 OK", "ok\n".into()),
            Some((end, _)) => ("503 Service Unavailable", format!("no {end} broker\n")),
        },
        _ => ("404 Not Found", "try /metrics or /health\n".into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn loopback_unless_told_otherwise() {
        for text in ["9464", ":9464", "localhost:9464", "127.0.0.1:9464"] {
            assert_eq!(super::address(text).unwrap().to_string(), "127.0.0.1:9464");
        }
        assert!(super::address("0.0.0.0:9464").unwrap().ip().is_unspecified());
        assert!(super::address("99999").is_err());
    }
}
