//! `--metrics`: Prometheus metrics and a health check.

mod page;
mod server;

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::{Arc, atomic::AtomicU64},
};

use super::console;
use crate::{
    connector::{Link, Progress},
    error::{Error, Result},
    metrics::Monitor,
    model::Tally,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Runtime")]
pub(super) struct MetricsArgs {
    /// Serve /metrics for Prometheus and /health: PORT on 127.0.0.1, or IP:PORT
    #[arg(long, value_name = "ADDR", value_parser = address)]
    metrics: Option<SocketAddr>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    match port.parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().map_err(|_| "expected a port such as 9464, or IP:PORT"),
    }
}

/// Handles that stay current while a run goes on.
pub(super) struct Watched {
    pub(super) monitor: Monitor,
    pub(super) progress: Progress,
    pub(super) late: Arc<AtomicU64>,
    pub(super) tally: Option<Arc<Tally>>,
    pub(super) input: Option<Link>,
    pub(super) output: Option<Link>,
}

impl Watched {
    fn links(&self) -> impl Iterator<Item = (&str, &Link)> {
        let ends = [("input", &self.input), ("output", &self.output)];
        ends.into_iter().filter_map(|(end, link)| Some((end, link.as_ref()?)))
    }

    fn answer(&self, path: &str) -> server::Answer {
        match path {
            "/metrics" => ("200 OK", page::render(self)),
            "/health" | "/healthz" => match self.links().find(|(_, link)| !link.is_up()) {
                None => ("200 OK", "ok\n".into()),
                Some((end, _)) => ("503 Service Unavailable", format!("no {end} broker\n")),
            },
            _ => ("404 Not Found", "try /metrics or /health\n".into()),
        }
    }
}

impl MetricsArgs {
    /// Starts the server, if it is asked for.
    pub(super) fn serve(&self, run: Watched) -> Result<()> {
        let Some(address) = self.metrics else { return Ok(()) };
        let failed = |error| Error::from(error).at(format_args!("--metrics {address}"));
        let listener = TcpListener::bind(address).map_err(failed)?;
        console::say(format_args!("metrics at http://{}/metrics", listener.local_addr()?));
        server::serve(listener, move |path| run.answer(path)).map_err(failed)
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
