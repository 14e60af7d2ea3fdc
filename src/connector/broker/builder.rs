//! A broker's URL and settings, from which its sources and sinks are made.

use std::{fmt, sync::Arc};

use super::{Address, Inbox, Link, Protocol, Publisher, Subscriber};
use crate::{
    connector::{
        Notice, Progress,
        reject_log::RejectLog,
        settings::{ReadSettings, read_setters},
    },
    error::{Error, ErrorKind, Result},
    format::MessageDecoder,
};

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
    /// `None` for Kafka, whose client library keeps its own connections.
    pub(super) protocol: Option<Arc<dyn Protocol>>,
    /// Whether its queue is one of the DEBS 2017 challenge.
    pub(crate) challenge: bool,
    pub(super) header: Option<String>,
    pub(super) settings: ReadSettings,
    /// The topic of the run's own results, if the subscription covers it.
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
        let settings = ReadSettings::default();
        Ok(Self { address, protocol, challenge, header, settings, skipped: None })
    }

    /// Logs in as `user`, whatever the URL says.
    pub fn credentials(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        (self.address.user, self.address.password) = (Some(user.into()), Some(password.into()));
        self
    }

    read_setters!();

    /// Leaves out what is published to `output`, should the subscription cover it.
    ///
    /// # Errors
    /// If `output` is all that the subscription covers.
    pub(crate) fn skipping(mut self, output: &Self) -> Result<Self> {
        let subscription = self.protocol().and_then(|protocol| protocol.subscription());
        let topic = output.protocol().and_then(|protocol| protocol.destination().map(String::from));
        // A broker can have many names, so skipping a topic ignores the host. Refusing does not.
        let (ours, theirs) = (&self.address, &output.address);
        let kafka = |it: &Address| {
            (it.scheme == "kafka").then(|| (it.host.clone(), it.port, it.path.clone()))
        };
        if subscription.is_ok_and(|subscription| subscription.pattern.has_wildcards())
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
        let (protocol, link) = (self.protocol()?, self.link());
        let log = self.reject_log(link.clone());
        let decoder = MessageDecoder::new(self.settings.context, self.header);
        Ok(Subscriber::new(Inbox::new(self.address, protocol, link)?, decoder, log, self.skipped))
    }

    /// The broker's messages, not decoded, with the retained one on every connection.
    pub(crate) fn inbox(mut self) -> Result<Inbox> {
        let (protocol, link) = (self.protocol()?, self.link());
        Inbox::new(self.address, protocol, link).map(Inbox::rereading_retained)
    }

    /// A sink that sends to it. It starts to connect at once.
    ///
    /// # Errors
    /// If the URL names no topic, queue or exchange that can be written.
    pub fn publish(mut self) -> Result<Publisher> {
        let (protocol, link) = (self.protocol()?, self.link());
        Publisher::new(self.address, protocol, link)
    }

    /// A link that is not connected yet. It takes over the listener.
    pub(super) fn link(&mut self) -> Link {
        Link::new(self.address.to_string(), self.settings.listener.take())
    }

    /// A log whose notices go to the listener that `link` has taken over.
    pub(super) fn reject_log(&mut self, link: Link) -> RejectLog {
        self.settings.listener = Some(Box::new(move |notice| link.pass_on(notice)));
        RejectLog::new(Progress::new(None), &mut self.settings)
    }

    fn protocol(&self) -> Result<Arc<dyn Protocol>> {
        let cause = "a Kafka topic is read with `join`, and written with `produce`";
        self.protocol
            .clone()
            .ok_or_else(|| Error::new(ErrorKind::Parameter, cause).at(&self.address))
    }
}

fn protocol(address: &mut Address) -> Result<Option<Arc<dyn Protocol>>> {
    match &*address.scheme {
        #[cfg(feature = "mqtt")]
        "mqtt" | "mqtts" => Ok(Some(Arc::new(crate::connector::mqtt::Mqtt::new(address)?))),
        #[cfg(feature = "amqp")]
        "amqp" | "amqps" => Ok(Some(Arc::new(crate::connector::amqp::Amqp::new(address)?))),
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
