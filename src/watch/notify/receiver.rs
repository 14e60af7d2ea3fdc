//! A URL to tell, and one attempt to do so. The URL may hold a secret, so nothing here shows it.

use std::time::Duration;

use serde_json::Value;
use ureq::{
    Agent,
    http::{Uri, header::RETRY_AFTER},
};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    error::{Error, Result},
    serve::{client, web_url},
};

const ATTEMPT_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Receiver {
    /// Its place among all, from 1.
    pub(super) number: usize,
    url: Uri,
}

/// Why a message was not taken, and how long the receiver asks to be left alone.
pub(super) struct Failure {
    pub(super) cause: String,
    pub(super) retry_after: Duration,
}

impl Receiver {
    pub(crate) fn new(number: usize, url: &str) -> Result<Self> {
        let cause = format!(
            "URL {number} of --notify is not of the form http://HOST/PATH or https://HOST/PATH"
        );
        Ok(Self { number, url: web_url(url).ok_or_else(|| Error::usage(cause))? })
    }

    pub(super) fn is_alertmanager(&self) -> bool {
        self.url.path().trim_end_matches('/').ends_with("/api/v2/alerts")
    }

    pub(super) fn name(&self) -> String {
        let kind = if self.is_alertmanager() { "Alertmanager" } else { "a webhook" };
        format!("receiver {} ({kind})", self.number)
    }

    pub(super) fn hash(&self) -> u64 {
        xxh3_64(self.url.to_string().as_bytes())
    }

    /// A client that follows no redirection.
    pub(super) fn client(&self) -> Agent {
        client(&self.url)
            .timeout_global(Some(ATTEMPT_TIME))
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .build()
            .new_agent()
    }

    pub(super) fn post(&self, client: &Agent, message: &Value) -> Result<(), Failure> {
        let request = client.post(&self.url).content_type("application/json");
        let answer = request
            .send(message.to_string())
            .map_err(|error| Failure { cause: cause_of(&error), retry_after: Duration::ZERO })?;
        if answer.status().is_success() {
            return Ok(());
        }
        let asked = answer.headers().get(RETRY_AFTER).and_then(|it| retry_after(it.to_str().ok()?));
        let cause = format!("it answers {}", answer.status());
        Err(Failure { cause, retry_after: asked.unwrap_or_default() })
    }
}

/// The client's own words can quote the URL.
fn cause_of(error: &ureq::Error) -> String {
    let is_tls = |error: &std::io::Error| {
        error.get_ref().is_some_and(|it| it.is::<tokio_rustls::rustls::Error>())
    };
    match error {
        ureq::Error::Timeout(_) => "it does not answer in time".into(),
        ureq::Error::HostNotFound => "its host is not found".into(),
        ureq::Error::Io(error) if is_tls(error) => {
            "TLS fails; its certificate may not be trusted".into()
        }
        ureq::Error::Io(error) => format!("it cannot be reached: {}", error.kind()),
        _ => "it does not speak HTTP as expected".into(),
    }
}

/// The header's value is a number of seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let until = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after("120"), Some(Duration::from_secs(120)));
        assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").unwrap().as_secs() > 1_000_000);
        assert_eq!([retry_after("Wed, 21 Oct 2015 07:28:00 GMT"), retry_after("soon")], [None; 2]);
    }
}
