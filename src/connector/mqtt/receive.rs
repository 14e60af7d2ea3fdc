//! One connection of a subscription.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use jiff::SignedDuration;

use super::{
    client::{Client, Events, connect},
    options::{Mqtt, Version},
    packet::{Event, Granted, Login, Request, Retained, no_answer},
};
use crate::connector::broker::{Address, Command, Delivery, Disconnect, Incoming, Probe, TIMEOUT};

/// For how many seconds the broker keeps messages for a later run.
const PERSISTENT_EXPIRY: u32 = 14 * 24 * 3600;
/// With no later run to come, a session need only outlast a lost connection.
const TRANSIENT_EXPIRY: u32 = 300;
/// Unsubscribing from this filter changes nothing but gets an answer. rumqttc has no call to ping.
const PROBE: &str = "streamlearner/probe/+";

pub(super) async fn run(
    mqtt: &Mqtt,
    address: &Address,
    delivery: &Delivery,
) -> Result<(), Disconnect> {
    let session = delivery.session.borrow().clone();
    let id = mqtt.client.as_ref().unwrap_or(&session.client);
    let persistent = mqtt.client.is_some() || delivery.persistent;
    let expiry = if persistent { PERSISTENT_EXPIRY } else { TRANSIENT_EXPIRY };
    let (client, mut events, granted) =
        connect(mqtt, address, Login { client: id, expiry: Some(expiry) }).await?;
    if let Some(seconds) = granted.expiry.filter(|&granted| granted < expiry) {
        let span = SignedDuration::from_secs(seconds.into());
        delivery.link.warn_once(&format!(
            "the broker keeps the session for only {span:#}, so a longer absence loses messages"
        ));
    }
    if session.has_connected && !granted.resumed {
        delivery.link.warn("the broker has forgotten the session and its messages");
    }

    let subscriber = Subscriber {
        client: &client,
        delivery,
        filter: mqtt.filter(),
        unanswered: RefCell::default(),
        was_heard: Cell::new(true),
    };
    let takes_retained = subscriber.subscribe(mqtt, &granted).await?;
    tokio::select! {
        outcome = subscriber.listen(&mut events, mqtt.retain, takes_retained) => outcome?,
        outcome = subscriber.answer() => outcome?,
    }
    client.close(&mut events).await;
    if !persistent
        && let Ok((cleaner, mut events, _)) =
            connect(mqtt, address, Login { client: id, expiry: None }).await
    {
        cleaner.close(&mut events).await;
    }
    Ok(())
}

struct Subscriber<'a> {
    client: &'a Client,
    delivery: &'a Delivery,
    filter: String,
    /// One for each request to unsubscribe that awaits its answer, oldest first.
    unanswered: RefCell<VecDeque<Probe>>,
    /// Whether anything has come since the last probe.
    was_heard: Cell<bool>,
}

impl Subscriber<'_> {
    /// Replaces the session's subscription, and says whether to read the retained messages.
    async fn subscribe(&self, mqtt: &Mqtt, granted: &Granted) -> Result<bool, Disconnect> {
        let held = self.delivery.session.borrow().clone();
        // State from before version 3 of its form does not say whether the filter was shared.
        let shared = format!("{}{}", mqtt.share, held.filter);
        for old in [&held.filter, &shared] {
            if *old != self.filter && held.filter != self.filter {
                self.unsubscribe(old, Probe::default()).await?;
            }
        }
        // A retained message is an old reading, unless it is asked for and was not read before.
        let is_v5 = self.client.version() == Version::V5;
        // Version 3.1.1 cannot ask whether a subscription is new, so a resumed one counts as old.
        let was_read =
            held.filter == self.filter && (held.has_connected || (granted.resumed && !is_v5));
        let has_no_models = !(self.delivery.persistent || held.has_connected);
        let retained = match mqtt.retain {
            true if self.delivery.rereads_retained || has_no_models => Retained::Always,
            true if !was_read => Retained::IfNew,
            _ => Retained::Never,
        };
        self.client.send(Request::Subscribe { filter: &self.filter, retained }).await?;
        // In version 5 the broker chooses, so any that comes was asked for on some connection.
        Ok(retained != Retained::Never || (mqtt.retain && is_v5))
    }

    async fn unsubscribe(&self, filter: &str, probe: Probe) -> Result<(), Disconnect> {
        self.unanswered.borrow_mut().push_back(probe);
        self.client.send(Request::Unsubscribe(filter)).await
    }

    async fn listen(
        &self,
        events: &mut Events,
        wants_retained: bool,
        takes_retained: bool,
    ) -> Result<(), Disconnect> {
        let Delivery { link, session, .. } = self.delivery;
        loop {
            match events.next().await? {
                Event::Sent(_) | Event::Said => continue,
                Event::Message { content, retained } => {
                    let is_wanted = takes_retained || (wants_retained && content.redelivered);
                    self.delivery.deliver(Incoming { stale: retained && !is_wanted, ..content });
                }
                Event::Subscribed { only_qos_0 } => {
                    if only_qos_0 {
                        link.warn_once("the broker grants only QoS 0, so messages can be lost");
                    }
                    session.borrow_mut().filter.clone_from(&self.filter);
                    session.borrow_mut().has_connected = true;
                    link.up(&self.client.announce("subscribed"));
                }
                Event::Unsubscribed => {
                    let probe = self.unanswered.borrow_mut().pop_front();
                    self.delivery.answered(probe.unwrap_or_default());
                }
                Event::Confirmed(_) | Event::Heard => link.hear(),
            }
            self.was_heard.set(true);
        }
    }

    async fn answer(&self) -> Result<(), Disconnect> {
        let mut in_vain = 0;
        loop {
            match self.delivery.next_command().await {
                Command::Acknowledge(tags) => {
                    for tag in tags {
                        self.client.send(Request::Acknowledge(tag as u16)).await?;
                    }
                }
                Command::Probe(probe) => {
                    // Probes are counted, not seconds: it may be this process that was held up.
                    in_vain = if self.was_heard.take() { 0 } else { in_vain + 1 };
                    if in_vain > TIMEOUT.as_secs() {
                        return Err(no_answer());
                    }
                    self.unsubscribe(PROBE, probe).await?;
                }
                Command::Close => return Ok(()),
            }
        }
    }
}
