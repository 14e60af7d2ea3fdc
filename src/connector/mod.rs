//! Files and brokers, as sources and sinks.

#[cfg(feature = "amqp")]
mod amqp;
#[cfg(feature = "_broker")]
mod broker;
mod files;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "mqtt")]
mod mqtt;
mod notice;
mod order;
mod position;
mod progress;
mod recorder;
mod reject_log;
mod settings;
mod subscription;
mod writer;

#[cfg(feature = "_broker")]
pub(crate) use broker::Address;
#[cfg(feature = "mqtt")]
pub(crate) use broker::Inbox;
#[cfg(feature = "_broker")]
pub use broker::{Broker, Link, Publisher, Subscriber};
pub use files::{Files, FilesBuilder};
#[cfg(feature = "kafka")]
pub(crate) use kafka::Consumer;
#[cfg(feature = "kafka")]
pub use kafka::{KafkaGroup, KafkaProducer};
pub use notice::{Notice, NoticeKind};
pub(crate) use order::MAX_HELD;
pub use order::{InOrder, Lateness, OrderReport};
pub use progress::Progress;
#[cfg(test)]
pub(crate) use recorder::Recorder;
pub(crate) use recorder::replaying;
pub(crate) use reject_log::NoValues;
pub(crate) use writer::Opening;
pub use writer::Writer;
