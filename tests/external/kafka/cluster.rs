//! A broker from `scripts/brokers`, or the cluster that `STREAMLEARNER_KAFKA` names.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    path::Path,
    process::Command,
    time::{Duration, SystemTime},
};

use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
    producer::{BaseProducer, BaseRecord, Producer},
};
use streamlearner::{Sink, connector::Broker};

use crate::{common::Run, needs};

/// A message's key and payload.
pub(crate) type Record = (String, Option<Vec<u8>>);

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
    /// The broker that tests share, since one is slow to start.
    pub(crate) fn open() -> Self {
        Self::given().unwrap_or_else(|| {
            let root = needs::brokers();
            let turn = File::create(root.join("kafka.lock")).unwrap();
            turn.lock().unwrap();
            Self::start(&root.join("kafka"))
        })
    }

    /// A broker that this test may [`restart`](Self::restart).
    pub(crate) fn restartable() -> Self {
        if let Some(given) = Self::given() {
            if env::var_os("STREAMLEARNER_KAFKA_RESTART").is_none() {
                needs::missing("STREAMLEARNER_KAFKA_RESTART");
            }
            return given;
        }
        let folder = tempfile::tempdir_in(needs::brokers()).unwrap();
        let mut cluster = Self::start(folder.path());
        cluster.own = Some(folder);
        cluster
    }

    fn given() -> Option<Self> {
        let given = env::var("STREAMLEARNER_KAFKA").ok()?;
        let (server, settings) = given.split_once('?').unwrap_or((&given, ""));
        Some(Self { server: server.into(), settings: settings.into(), prefix: prefix(), own: None })
    }

    fn start(folder: &Path) -> Self {
        let server = format!("127.0.0.1:{}", script("start kafka", folder).trim());
        Self { server, settings: String::new(), prefix: prefix(), own: None }
    }

    pub(crate) fn at(server: String) -> Self {
        Self { server, settings: String::new(), prefix: String::new(), own: None }
    }

    /// Restarts the broker, once `meanwhile` has seen it gone if it is this test's own.
    pub(crate) fn restart(&self, meanwhile: impl FnOnce()) {
        if let Some(folder) = &self.own {
            script("stop", folder.path());
            meanwhile();
            script("start kafka", folder.path());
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

    /// Makes an empty topic with the given `cleanup.policy`.
    pub(crate) fn create(&self, topic: &str, partitions: i32, policy: &str) {
        let (admin, name): (AdminClient<_>, _) =
            (self.config().create().unwrap(), self.name(topic));
        let topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(-1))
            .set("cleanup.policy", policy);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let created = runtime.block_on(admin.create_topics([&topic], &AdminOptions::new()));
        created.unwrap().remove(0).unwrap();
    }

    /// Sends each record to the very partition that comes with it.
    pub(crate) fn put(&self, topic: &str, records: impl IntoIterator<Item = (i32, Record)>) {
        let producer: BaseProducer =
            self.config().set("enable.idempotence", "true").create().unwrap();
        let topic = self.name(topic);
        for (partition, (key, payload)) in records {
            let mut record = BaseRecord::to(&topic).partition(partition).key(&key);
            record.payload = payload.as_ref();
            producer.send(record).unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
    }

    fn name(&self, topic: &str) -> String {
        format!("{}{}", self.prefix, topic.replace("{prefix}", &self.prefix))
    }

    fn config(&self) -> ClientConfig {
        let given = self.settings.split('&').filter_map(|pair| pair.split_once('='));
        let settings = given.chain([("bootstrap.servers", &self.server[..])]);
        settings.map(|(key, value)| (key.into(), value.into())).collect()
    }

    /// Every message, by partition and offset.
    pub(crate) fn read(&self, topic: &str) -> BTreeMap<(i32, i64), Record> {
        let (topic, mut config) = (self.name(topic), self.config());
        config.set("group.id", &topic).set("enable.auto.commit", "false");
        let consumer: BaseConsumer = config.set("enable.partition.eof", "true").create().unwrap();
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
        if let Some(folder) = &self.own {
            script("stop", folder.path());
        }
    }
}

fn prefix() -> String {
    format!("streamlearner-test-{}-", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

fn script(words: &str, folder: &Path) -> String {
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/brokers"));
    script.args(words.split(' ')).arg(folder).run().ok().stdout
}
