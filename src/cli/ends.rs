//! The two ends of a run, each a file or a broker.

use super::broker::Messages;
use crate::{
    connector::{Files, Link, Progress, Subscriber, Writer},
    error::Result,
    format::Row,
    runtime::{Batch, Flow, Sink, Source},
};

pub(super) enum Input {
    Files(Box<Files>),
    Broker(Box<Subscriber>),
}

impl Input {
    pub(super) fn progress(&self) -> Progress {
        match self {
            Self::Files(files) => files.progress(),
            Self::Broker(subscriber) => subscriber.progress(),
        }
    }

    pub(super) fn link(&self) -> Option<Link> {
        match self {
            Self::Files(_) => None,
            Self::Broker(subscriber) => Some(subscriber.link()),
        }
    }

    fn source(&mut self) -> &mut dyn Source {
        match self {
            Self::Files(files) => files,
            Self::Broker(subscriber) => subscriber,
        }
    }
}

impl Source for Input {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        self.source().fill(batch)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.source().save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.source().restore(saved)
    }

    fn commit(&mut self) -> Result<()> {
        self.source().commit()
    }
}

pub(super) enum Output {
    File(Writer),
    Broker(Messages),
    #[cfg(feature = "kafka")]
    Kafka(super::kafka::KeyedMessages),
}

impl Output {
    pub(super) fn link(&self) -> Option<Link> {
        match self {
            Self::File(_) => None,
            Self::Broker(messages) => Some(messages.link()),
            #[cfg(feature = "kafka")]
            Self::Kafka(messages) => Some(messages.link()),
        }
    }

    /// Says that the run has ended well, and whether its input was a broker.
    pub(super) fn finish(&mut self, from_broker: bool) -> Result<()> {
        match self {
            Self::Broker(messages) => messages.finish(from_broker),
            _ => Ok(()),
        }
    }

    fn sink<R: Row>(&mut self) -> &mut dyn Sink<R> {
        match self {
            Self::File(writer) => writer,
            Self::Broker(messages) => messages,
            #[cfg(feature = "kafka")]
            Self::Kafka(messages) => messages,
        }
    }
}

impl<R: Row> Sink<R> for Output {
    fn write(&mut self, row: R) -> Result<()> {
        match self {
            Self::File(writer) => writer.write(row),
            _ => self.sink().write(row),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.sink::<R>().flush()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.sink::<R>().save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.sink::<R>().restore(saved)
    }
}
