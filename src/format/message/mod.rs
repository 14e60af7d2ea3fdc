//! A broker's messages to readings.
//!
//! Each message is read by itself, so a bad one cannot spoil the next, and a restart changes
//! nothing. All that is carried from one to the next is a header.

mod decoder;
mod envelope;
mod fast;
mod headers;
mod layout;
mod plan;
mod scan;

pub(crate) use decoder::MessageDecoder;
pub(crate) use envelope::{Envelope, TopicNames};
