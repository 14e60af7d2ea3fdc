//! A broker for one test, or the cluster that `STREAMLEARNER_KAFKA` names.

use std::{
    collections::BTreeMap,
    env,
    process::Command,
    time::{Duration, SystemTime},
};

use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
};
use streamlearner::{Sink, connector::Broker};

use crate::common::{self, Run};

/// A message's key and payload.
type Record = (String, Option<Vec<u8>>);

pub(crate) struct Cluster {
    server: String,
    /// `KEY=VALUE&...` for librdkafka.
    settings: String,
    /// Keeps this test's topics apart from all others.
    prefix: String,
    /// The folder of a broker of its own.
    own: Option<tempfile::TempDir>,
}

impl Cluster {
    pub(crate) fn open() -> Option<Self> {
        let prefix =
            format!("streamlearner-test-{}-", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
        if let Ok(given) = env::var("STREAMLEARNER_KAFKA") {
            let (server, settings) = given.split_once('?').unwrap_or((&given, ""));
            return Some(Self {
                server: server.into(),
                settings: settings.into(),
                prefix,
                own: None,
            });
        }
        let Some(root) = env::var_os("STREAMLEARNER_BROKERS") else {
            common::skip("a Kafka broker (see `scripts/brokers run`)");
            return None;
        };
        let mut cluster = Self::at(String::new());
        cluster.own = Some(tempfile::tempdir_in(root).unwrap());
        cluster.server = format!("127.0.0.1:{}", cluster.script("start kafka").trim());
        Some(cluster)
    }

    pub(crate) fn at(server: String) -> Self {
        Self { server, settings: String::new(), prefix: String::new(), own: None }
    }

    fn script(&self, words: &str) -> String {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/brokers"));
        script.args(words.split(' ')).arg(self.own.as_ref().unwrap().path()).run().ok().stdout
    }

    pub(crate) fn can_restart(&self) -> bool {
        self.own.is_some() || env::var_os("STREAMLEARNER_KAFKA_RESTART").is_some()
    }

    /// Restarts the broker, once `meanwhile` has seen it gone if it is this test's own.
    pub(crate) fn restart(&self, meanwhile: impl FnOnce()) {
        if self.own.is_some() {
            self.script("stop");
            meanwhile();
            self.script("start kafka");
        } else {
            Command::new("sh")
                .arg("-c")
                .arg(env::var("STREAMLEARNER_KAFKA_RESTART").unwrap())
                .run()
                .ok();
        }
    }

    pub(crate) fn url(&self, topic: &str, options: &str) -> String {
        let Self { server, settings, prefix, .. } = self;
        format!(
            "kafka://{server}/{prefix}{topic}?{settings}&{}",
            ["group=", "state-topic="].iter().fold(options.to_owned(), |options, key| options
                .replace(key, &format!("{key}{prefix}")))
        )
    }

    /// Sends keys and payloads, to a topic of this many `partitions` if it is new.
    pub(crate) fn send(
        &self,
        topic: &str,
        partitions: u32,
        messages: impl IntoIterator<Item = (String, String)>,
    ) {
        let url = self.url(topic, &format!("partitions={partitions}"));
        let mut producer = Broker::new(&url).unwrap().produce().unwrap();
        messages.into_iter().for_each(|message| producer.write(message).unwrap());
        Sink::<(String, String)>::save(&mut producer).unwrap();
    }

    /// Every message, by partition and offset.
    pub(crate) fn read(&self, topic: &str) -> BTreeMap<(i32, i64), Record> {
        let topic = format!("{}{}", self.prefix, topic.replace("{prefix}", &self.prefix));
        let own = [
            ("bootstrap.servers", &self.server[..]),
            ("group.id", &topic),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
        ];
        let settings =
            own.into_iter().chain(self.settings.split('&').filter_map(|pair| pair.split_once('=')));
        let config: ClientConfig =
            settings.map(|(key, value)| (key.into(), value.into())).collect();
        let consumer: BaseConsumer = config.create().unwrap();
        let metadata = consumer.fetch_metadata(Some(&topic), Duration::from_secs(60)).unwrap();
        let mut unread: Vec<_> =
            metadata.topics()[0].partitions().iter().map(|it| it.id()).collect();
        let starts =
            unread.iter().map(|&partition| ((topic.clone(), partition), Offset::Beginning));
        consumer.assign(&TopicPartitionList::from_topic_map(&starts.collect()).unwrap()).unwrap();
        let mut messages = BTreeMap::new();
        while !unread.is_empty() {
            match consumer.poll(Duration::from_secs(60)).expect("the broker answers") {
                Ok(it) => {
                    let key = String::from_utf8_lossy(it.key().unwrap_or_default()).into_owned();
                    messages
                        .insert((it.partition(), it.offset()), (key, it.payload().map(Vec::from)));
                }
                Err(KafkaError::PartitionEOF(partition)) => unread.retain(|&it| it != partition),
                Err(_) => {}
            }
        }
        messages
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.own.is_some() {
            self.script("stop");
        }
    }
}
