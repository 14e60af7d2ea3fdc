//! Brokers' URLs, as input and as output.

use std::{env, ffi::OsStr};

use super::{console, signals};
use crate::{
    codec,
    connector::{Address, Broker, Link, NoticeKind, Publisher, TERMINATION},
    error::Result,
    format::{Encoder, Row},
    runtime::Sink,
};

/// `argument`, if it is a URL rather than a file's name.
///
/// An unknown scheme counts too: an error about a file would show the password.
pub(super) fn url(argument: &(impl AsRef<OsStr> + ?Sized)) -> Option<&str> {
    let text = argument.as_ref().to_str()?;
    let (scheme, _) = text.split_once(":/")?;
    (scheme.len() > 1 && !scheme.contains('/')).then_some(text)
}

/// Whether `url` names a queue of the DEBS 2017 challenge.
pub(super) fn is_challenge(url: &str) -> bool {
    Address::parse(url).is_ok_and(|address| address.is_challenge())
}

/// The broker at `url`. Credentials that it lacks come from the environment.
pub(super) fn locate(url: &str) -> Result<Broker> {
    let mut broker = Broker::new(url)?;
    let address = &mut broker.address;
    let protocol = address.scheme.trim_end_matches('s').to_uppercase();
    let variable = |name| env::var(format!("STREAMLEARNER_{protocol}_{name}")).ok();
    address.user = address.user.take().or_else(|| variable("USER"));
    address.password = address.password.take().or_else(|| variable("PASSWORD"));
    Ok(broker.on_notice(|notice| match notice.kind() {
        NoticeKind::Understood => console::say(notice),
        _ => console::warn(notice),
    }))
}

/// Says what has come but was not read, if anything.
pub(super) fn report(link: &Link) {
    if link.waiting() > 0 {
        let count = console::counted(link.waiting(), "message");
        console::say(format_args!("left {count} unread and unacknowledged"));
    }
    if link.dropped() > 0 {
        let count = console::counted(link.dropped(), "message");
        console::warn(format_args!(
            "dropped {count} at QoS 0, which came faster than they were read"
        ));
    }
}

/// Sends each row as a message, with no header.
pub(super) struct Messages {
    publisher: Publisher,
    encoder: Encoder,
    /// Whether it is a queue, and whether that is the challenge's.
    queue: bool,
    challenge: bool,
}

impl Messages {
    pub(super) fn open(broker: Broker, encoder: Encoder) -> Result<Self> {
        let (queue, challenge) = (broker.address.scheme.starts_with("amqp"), broker.challenge);
        Ok(Self {
            publisher: broker.publish()?.give_up_on(signals::stop()),
            encoder,
            queue,
            challenge,
        })
    }

    pub(super) fn link(&self) -> Link {
        self.publisher.link()
    }

    /// Sends the termination message, if the queue expects one or the input ended with one. Short
    /// of a signal, nothing else ends input `from_broker`.
    pub(super) fn finish(&mut self, from_broker: bool) -> Result<()> {
        if (self.challenge || (self.queue && from_broker)) && !signals::stopped() {
            self.publisher.send(TERMINATION.into())?;
        }
        self.publisher.settle(0)
    }
}

impl<R: Row> Sink<R> for Messages {
    fn write(&mut self, row: R) -> Result<()> {
        let mut payload = Vec::new();
        self.encoder.encode(&row, &mut payload);
        // The final newline goes. A format may have nothing to say of a row.
        payload.pop().map_or(Ok(()), |_| self.publisher.send(payload))
    }

    fn flush(&mut self) -> Result<()> {
        self.publisher.settle(usize::MAX)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.publisher.settle(0)?;
        codec::encode(&self.encoder.anomalies)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        // Another kind of sink saved something else.
        let Ok(anomalies) = codec::decode(saved) else { return Ok(()) };
        self.encoder.anomalies = anomalies;
        Sink::<String>::restore(&mut self.publisher, saved)
    }
}
