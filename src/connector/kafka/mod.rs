//! Kafka: a consumer group whose members pass models on with their partitions.
//!
//! The [`member`] hears of assignments from the group. Each [`partition`] that it owns is a stream
//! of its own, with its own clocks. The [`run`] feeds them all to one pipeline, and puts each
//! one's models and next offset on the [`shelf`], a compacted topic that the [`store`] reads and
//! writes. The [`producer`] sends results. All of them reach the cluster as a [`client`].

mod client;
mod group;
mod homes;
mod member;
mod partition;
mod producer;
mod run;
mod shelf;
mod store;

pub(super) use self::client::Cluster;
pub use self::{group::KafkaGroup, producer::KafkaProducer};
