//! Kafka: a consumer group whose members pass models on with their partitions.
//!
//! A [`group`] is a source and a checkpoint store for the one driver. The source is the
//! [`consumer`]: as a [`member`] of the group it is assigned partitions, and each [`partition`] is
//! a stream of its own. The [`store`] keeps their [`snapshots`] in a compacted topic. The
//! [`producer`] sends results. All of them reach the cluster as a [`client`].

mod affinity;
mod client;
mod consumer;
mod group;
mod member;
mod partition;
mod producer;
mod rows;
mod snapshots;
mod store;

pub(crate) use self::consumer::Consumer;
pub(super) use self::{client::Cluster, rows::KeyedRows};
pub use self::{group::KafkaGroup, producer::KafkaProducer};
