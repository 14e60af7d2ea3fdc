//! Tells webhooks and Alertmanager of alerts.
//!
//! The run only adds to the [`outbox`]. Each [`receiver`] has a thread that sends from it, as a
//! [`webhook`] or [`alertmanager`] wants it, so a dead one slows nothing.

mod alertmanager;
mod outbox;
mod receiver;
mod sender;
mod webhook;

pub(crate) use self::receiver::Receiver;
pub(super) use self::{
    outbox::{Notice, Outbox},
    sender::start,
};
