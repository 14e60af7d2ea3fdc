//! What MQTT and AMQP share.
//!
//! An [`address`] chooses a [`protocol`], whose connections a [`link`] keeps up on its own
//! thread. On the run's side, an [`inbox`] takes messages and decides when to acknowledge them,
//! a [`subscriber`] makes them readings, and a [`publisher`] sends results.

// With the command alone, there is no protocol to use most of this.
#![cfg_attr(not(all(feature = "mqtt", feature = "amqp", feature = "cli")), allow(unused))]

mod address;
mod inbox;
#[cfg(feature = "kafka")]
mod kafka;
mod link;
mod protocol;
mod publisher;
mod repeats;
mod subscriber;
#[cfg(feature = "_tls")]
pub(super) mod tls;
mod topic;

use std::{fmt, io::Write, sync::Arc};

pub(crate) use self::{address::Address, inbox::Inbox};
pub(super) use self::{
    inbox::unique,
    link::{Fault, TIMEOUT},
    protocol::{Ask, Asks, Connection, Post, Protocol, Queue, Terms},
    topic::Pattern,
};
pub use self::{link::Link, publisher::Publisher, subscriber::Subscriber};
use super::{
    Notice, Progress,
    ledger::{Ledger, Listener},
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{Context, MessageDecoder, Table, debs::Metadata},
};

/// Ends a queue in the DEBS 2017 challenge.
pub(crate) const TERMINATION: &[u8] = b"~~Termination Message~~";

/// Where a broker is, and how to read from it or write to it.
///
/// | URL | feature |
/// |---|---|
/// | `mqtt://HOST:PORT/TOPIC`, or `mqtts://` for TLS | `mqtt` |
/// | `amqp://HOST:PORT/VHOST?queue=NAME`, or `amqps://` | `amqp` |
/// | `kafka://HOST:PORT/TOPIC?group=NAME`, with `join` and `produce` | `kafka` |
///
/// A payload is JSON, delimited text, a bare number or DEBS data. What it does not name comes from
/// the topic, and its time from its arrival. `docs/brokers.md` lists the URLs' options.
/// Credentials never appear in an error, a notice or a checkpoint.
///
/// ```no_run
/// use streamlearner::{Order, Pipeline, connector::Broker};
///
/// let source = Broker::new("mqtt://127.0.0.1/plant/{machine}/{sensor}")?.subscribe()?;
/// let sink = Broker::new("amqp://127.0.0.1/?queue=records")?
///     .publish()?
///     .encoding(|(sensor, value)| format!("{sensor} has reached {value}"));
///
/// Pipeline::builder()
///     .model(|_sensor| f64::MIN)
///     .train(|most, reading| *most = reading.value().max(*most))
///     .predict(|most, it| (it.value() > *most).then(|| (it.sensor().clone(), it.value())))
///     .order(Order::PredictThenTrain)
///     .run(source, sink)?;
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[must_use]
pub struct Broker {
    pub(crate) address: Address,
    /// `None` for Kafka, whose client has its own ways.
    protocol: Option<Arc<dyn Protocol>>,
    /// Whether its queue is one of the DEBS 2017 challenge.
    pub(crate) challenge: bool,
    header: Option<String>,
    context: Context,
    strict: bool,
    listener: Option<Listener>,
    rejects: Option<Box<dyn Write + Send>>,
    skipped: Option<String>,
}

impl Broker {
    /// Checks `url`, and reads the files that it names. Nothing is connected yet.
    ///
    /// # Errors
    /// If the URL is malformed, has an unknown option, or needs a feature that is off.
    pub fn new(url: &str) -> Result<Self> {
        let mut address = Address::parse(url)?;
        let name = address.to_string();
        let named = |error: Error| error.at(&name);
        address.read_credentials().map_err(named)?;
        let header = address.text("header").map_err(named)?;
        let challenge = address.is_challenge();
        let protocol = protocol(&mut address).map_err(named)?;
        if protocol.is_some() {
            address.refuse_others().map_err(named)?;
        }
        let (context, strict, listener, rejects, skipped) = Default::default();
        Ok(Self {
            address,
            protocol,
            challenge,
            header,
            context,
            strict,
            listener,
            rejects,
            skipped,
        })
    }

    /// Logs in as `user`, whatever the URL says.
    pub fn credentials(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        (self.address.user, self.address.password) = (Some(user.into()), Some(password.into()));
        self
    }

    /// Overrules guesses about the fields of messages.
    pub fn table(mut self, table: Table) -> Self {
        self.context.table = table;
        self
    }

    /// Reads only these sensors.
    pub fn metadata(mut self, metadata: Metadata) -> Self {
        self.context.metadata = Some(metadata);
        self
    }

    /// Makes the first bad message an error. It is not acknowledged, so it comes again.
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Writes each bad row to `writer`, as [`FilesBuilder::rejects`](super::FilesBuilder::rejects).
    pub fn rejects(mut self, writer: impl Write + Send + 'static) -> Self {
        self.rejects = Some(Box::new(writer));
        self
    }

    /// Calls `listener` when the connection comes or goes, with how messages are read, and with
    /// each bad one. It may be called on another thread.
    pub fn on_notice(mut self, listener: impl FnMut(&Notice<'_>) + Send + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Leaves out what is published to `output`, should the subscription cover it.
    ///
    /// # Errors
    /// If `output` is all that the subscription covers.
    pub(crate) fn skipping(mut self, output: &Self) -> Result<Self> {
        let terms = self.protocol().and_then(|protocol| protocol.subscription());
        let topic = output.protocol().and_then(|protocol| protocol.destination().map(String::from));
        // A broker can have many names, so only what would be lost entirely is told apart by host.
        let (ours, theirs) = (&self.address, &output.address);
        let kafka = |it: &Address| {
            (it.scheme == "kafka").then(|| (it.host.clone(), it.port, it.path.clone()))
        };
        if terms.is_ok_and(|terms| terms.pattern.has_wildcards())
            && ours.scheme[..4] == theirs.scheme[..4]
        {
            self.skipped = topic.ok();
        } else if ours.to_string() == theirs.to_string()
            || kafka(ours).is_some_and(|it| Some(it) == kafka(theirs))
        {
            let cause = "the results would be read as input; send them somewhere else";
            return Err(Error::new(ErrorKind::Parameter, cause).at(ours));
        }
        Ok(self)
    }

    /// The source of its readings.
    ///
    /// # Errors
    /// If the URL names no topic or queue that can be read.
    pub fn subscribe(mut self) -> Result<Subscriber> {
        let decoder = MessageDecoder::new(self.context.clone(), self.header.take());
        let (strict, rejects, skipped) = (self.strict, self.rejects.take(), self.skipped.take());
        let inbox = self.inbox()?;
        let ledger = ledger(inbox.link.clone(), strict, rejects);
        let mut subscriber = Subscriber::new(inbox, decoder, ledger);
        subscriber.skipped = skipped;
        Ok(subscriber)
    }

    /// Its messages as they are.
    pub(crate) fn inbox(self) -> Result<Inbox> {
        let (protocol, link) =
            (self.protocol()?, Link::new(self.address.to_string(), self.listener));
        Inbox::new(self.address, protocol, link)
    }

    /// A sink that sends to it. It starts to connect at once.
    ///
    /// # Errors
    /// If the URL names no topic, queue or exchange that can be written.
    pub fn publish(self) -> Result<Publisher> {
        let (protocol, link) =
            (self.protocol()?, Link::new(self.address.to_string(), self.listener));
        Publisher::new(self.address, protocol, link)
    }

    fn protocol(&self) -> Result<Arc<dyn Protocol>> {
        let cause = "only `detect` reads from Kafka; in the library, use `join` and `produce`";
        self.protocol
            .clone()
            .ok_or_else(|| Error::new(ErrorKind::Parameter, cause).at(&self.address))
    }
}

fn ledger(link: Link, strict: bool, rejects: Option<Box<dyn Write + Send>>) -> Ledger {
    let listener: Listener = Box::new(move |notice| link.pass_on(notice));
    Ledger::new(Progress::new(None), strict, Some(listener), rejects)
}

fn protocol(address: &mut Address) -> Result<Option<Arc<dyn Protocol>>> {
    match &*address.scheme {
        #[cfg(feature = "mqtt")]
        "mqtt" | "mqtts" => Ok(Some(Arc::new(super::mqtt::Mqtt::new(address)?))),
        #[cfg(feature = "amqp")]
        "amqp" | "amqps" => Ok(Some(Arc::new(super::amqp::Amqp::new(address)?))),
        #[cfg(feature = "kafka")]
        "kafka" => Ok(None),
        scheme => Err(match scheme.trim_end_matches('s') {
            feature @ ("mqtt" | "amqp" | "kafka") => {
                let cause = format!("this build lacks the Cargo feature {feature}");
                Error::new(ErrorKind::Parameter, cause)
            }
            _ => Error::parameter("the scheme", "mqtt, mqtts, amqp, amqps or kafka", scheme),
        }),
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker").field("address", &self.address).finish_non_exhaustive()
    }
}
