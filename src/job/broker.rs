//! A job's brokers, as its input and its outputs.

use std::{env, fs::File};

use super::{
    Messages,
    feed::{Feed, Needs},
    paths::url,
    session::Session,
};
use crate::{
    connector::Broker,
    error::{Error, Result},
    report::text::counted,
};

/// The broker at `url`. Credentials that it lacks come from the environment.
pub(super) fn locate(url: &str, messages: &Messages) -> Result<Broker> {
    let mut broker = Broker::new(url)?;
    let address = &mut broker.address;
    let protocol = address.scheme.trim_end_matches('s').to_uppercase();
    let variable = |name| env::var(format!("STREAMLEARNER_{protocol}_{name}")).ok();
    address.user = address.user.take().or_else(|| variable("USER"));
    address.password = address.password.take().or_else(|| variable("PASSWORD"));
    let messages = messages.clone();
    Ok(broker.on_notice(move |notice| messages.pass_on(notice)))
}

impl<'a> Session<'a> {
    pub(super) fn open_broker(&mut self, input: &str, needs: Needs<'_>) -> Result<Feed<'a>> {
        let (job, messages) = (self.job, &self.messages);
        let mut broker = locate(input, messages)?
            .table(job.input_table())
            .strict(job.strict)
            .on_notice(job.listener(messages));
        if let Some(metadata) = needs.metadata {
            broker = broker.metadata(metadata.clone());
        }
        for output in job.outputs.iter().filter_map(|output| url(output)) {
            broker = broker.skipping(&locate(output, messages)?)?;
        }
        if let Some(path) = &job.rejects {
            // What an earlier run rejected does not come again, so the file is added to.
            let file = File::options().create(true).append(true).open(path);
            broker = broker.rejects(file.map_err(|error| Error::from(error).at(path.display()))?);
        }
        #[cfg(feature = "kafka")]
        if broker.is_kafka() {
            return self.join(broker, needs);
        }
        let subscriber = broker.subscribe()?;
        self.status.progress = Some(subscriber.progress());
        self.status.add_link("input", subscriber.link());
        self.feed_of(subscriber, needs.signature, true)
    }

    #[cfg(feature = "kafka")]
    fn join(&mut self, broker: Broker, needs: Needs<'_>) -> Result<Feed<'a>> {
        let job = self.job;
        if job.state.is_some() {
            return Err(Error::usage(
                "a Kafka group keeps its state in a topic; leave out --state",
            ));
        }
        let crate::connector::Lateness::Within(lateness) = job.max_lateness else {
            return Err(Error::parameter("max-lateness", "a length of time for Kafka", "all"));
        };
        let mut group = (broker.join_as(needs.signature)?.stop_on(self.stop.clone()))
            .max_lateness(lateness)
            .max_held(job.max_held)
            .by_machine(job.rules.is_some() || job.judges_machines());
        group.tuning = needs.tuning;
        self.status.late = group.late.clone();
        self.status.progress = Some(group.progress());
        self.status.add_link("input", group.link());
        let (consumer, checkpoints, partitions) = group.open()?;
        let checkpoints = Some(self.configure(checkpoints));
        Ok(Feed {
            source: Box::new(consumer),
            checkpoints,
            live: true,
            partitions: Some(partitions),
        })
    }

    /// Says what has come from the input's broker but was not read, if anything.
    pub(super) fn report_connection(&self) {
        let Some(link) = self.status.input() else { return };
        if link.waiting() > 0 {
            let count = counted(link.waiting(), "message");
            self.messages.say(format_args!("left {count} unread and unacknowledged"));
        }
        if link.dropped() > 0 {
            let count = counted(link.dropped(), "message");
            self.messages.warn(format_args!(
                "dropped {count} at QoS 0, which came faster than they were read"
            ));
        }
    }
}

#[cfg(feature = "kafka")]
impl super::feed::Ordered for crate::connector::Consumer {
    fn report(&self, messages: &Messages) {
        if self.late() > 0 {
            let late = counted(self.late(), "reading");
            messages.warn(format_args!("{late} came late; --max-lateness puts them in order"));
        }
    }
}
