//! What MQTT and AMQP share.
//!
//! An [`address`] chooses a [`protocol`], whose connections a [`link`] keeps up on its own
//! thread. On the run's side, an [`inbox`] takes messages and decides when to acknowledge them,
//! a [`subscriber`] makes them readings, and a [`publisher`] sends results.

// Each protocol uses only a part of this module.
#![cfg_attr(not(all(feature = "mqtt", feature = "amqp")), allow(unused))]

mod address;
mod builder;
mod delivery;
mod inbox;
#[cfg(feature = "kafka")]
mod kafka;
mod link;
mod liveness;
mod pacing;
mod protocol;
mod publisher;
mod repeats;
mod rows;
mod subscriber;
#[cfg(feature = "_tls")]
pub(super) mod tls;
mod topic;

pub(crate) use self::{address::Address, inbox::Inbox, protocol::TERMINATION};
pub use self::{builder::Broker, link::Link, publisher::Publisher, subscriber::Subscriber};
pub(super) use self::{
    delivery::{Command, Delivery, Incoming, Probe},
    link::{Disconnect, TIMEOUT},
    protocol::{Connection, Protocol, SendQueue, Subscription, random_client_id},
    topic::TopicPattern,
};
