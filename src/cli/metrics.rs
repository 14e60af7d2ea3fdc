//! `--metrics`: Prometheus metrics and a health check.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use axum::http::StatusCode;

use super::console;
use crate::{
    error::{Error, Result},
    job::Status,
    serve::{self, Page},
};

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    match port.parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().map_err(|_| "expected a port such as 9464, or IP:PORT"),
    }
}

/// Starts the server, which has the `run`'s figures and any `more`.
pub(super) fn serve(
    address: SocketAddr,
    run: Status,
    more: impl Fn(&mut Page) + Clone + Send + Sync + 'static,
) -> Result<()> {
    let failed = |error| Error::from(error).at(format_args!("--metrics {address}"));
    let listener = TcpListener::bind(address).map_err(failed)?;
    console::say(format_args!("metrics at http://{}/metrics", listener.local_addr()?));
    let hint = async || (StatusCode::NOT_FOUND, "try /metrics or /health\n");
    serve::start(listener, serve::monitoring(run, more).fallback(hint)).map_err(failed)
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
