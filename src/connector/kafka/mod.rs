//! Kafka: a consumer group whose members pass models on with their partitions.
//!
//! A [`group`] is a source and a checkpoint store for the one driver. The source is the
//! [`consumer`]: as a [`member`] of the group it is assigned partitions, whose messages a
//! [`fetcher`] thread copies in [`chunk`]s to its [`inbox`]. Each [`partition`] is a stream of its
//! own, with a [`cursor`] in its log. The [`store`] keeps their [`snapshots`] in a compacted topic,
//! as often as their [`schedule`] says. The [`producer`] sends results. All of them reach the
//! [`cluster`] as a [`client`], and report on its [`health`].

mod affinity;
mod chunk;
mod client;
mod cluster;
mod consumer;
mod cursor;
mod decoding;
mod delivered;
mod deliveries;
mod fetcher;
mod gaps;
mod group;
mod health;
mod inbox;
mod member;
mod membership;
mod partition;
mod producer;
mod reader;
mod rows;
mod schedule;
mod snapshots;
mod store;
mod topics;

pub(crate) use self::consumer::Consumer;
pub(super) use self::{cluster::Cluster, rows::KeyedRows};
pub use self::{group::KafkaGroup, producer::KafkaProducer};
