//! Brokers from `scripts/brokers`, or the cluster that `STREAMLEARNER_KAFKA` names.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant, SystemTime},
};

use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
    producer::{BaseProducer, BaseRecord, Producer},
};
use streamlearner::{Sink, connector::Broker};

use crate::{
    common::{Run, live},
    needs,
};

/// Far more than a broker takes; it only turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// A message's key and payload.
pub(crate) type Record = (String, Option<Vec<u8>>);

pub(crate) struct Cluster {
    server: String,
    /// `KEY=VALUE&...` for librdkafka.
    settings: String,
    /// Keeps this test's topics apart from all others.
    prefix: String,
    /// The folder of brokers that this test may stop, and the lock that keeps other tests away.
    own: Option<(PathBuf, File)>,
}

impl Cluster {
    /// The broker that tests share, since one is slow to start.
    pub(crate) fn open() -> Self {
        if let Ok(given) = env::var("STREAMLEARNER_KAFKA") {
            let (server, settings) = given.split_once('?').unwrap_or((&given, ""));
            return Self::at(server.into()).with(settings);
        }
        Self { own: None, ..Self::start("kafka", "kafka", "") }
    }

    /// A broker 1, which this test may stop.
    pub(crate) fn alone() -> Self {
        Self::start("kafka", "kafka-alone", "1")
    }

    /// Three brokers, which this test may stop. Only broker 1 is a controller.
    pub(crate) fn of_three() -> Self {
        let cluster = Self::start("kafka-cluster", "kafka-cluster", "");
        let client: BaseConsumer = cluster.config().create().unwrap();
        let metadata = || client.fetch_metadata(Some("absent"), PATIENCE).unwrap();
        until("three brokers", || metadata().brokers().len() == 3);
        cluster
    }

    fn start(kind: &str, name: &str, within: &str) -> Self {
        let folder = needs::brokers().join(name);
        let turn = File::create(folder.with_extension("lock")).unwrap();
        turn.lock().unwrap();
        let port = script(&format!("start {kind}")).arg(folder.join(within)).run().ok().stdout;
        Self { own: Some((folder, turn)), ..Self::at(format!("127.0.0.1:{}", port.trim())) }
    }

    pub(crate) fn at(server: String) -> Self {
        let prefix =
            format!("streamlearner-test-{}-", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
        Self { server, settings: String::new(), prefix, own: None }
    }

    fn with(self, settings: &str) -> Self {
        Self { settings: settings.into(), ..self }
    }

    /// The same topics of the three brokers, as the user `plant` reaches them: with TLS and SCRAM.
    pub(crate) fn as_user(&self, password: &str) -> Self {
        let port = fs::read_to_string(self.folder().join("tls-port")).unwrap();
        let cluster = Self::at(format!("127.0.0.1:{}", port.trim())).with(&format!(
            "security.protocol=sasl_ssl&ssl.ca.location={}/ca.pem&sasl.mechanism=SCRAM-SHA-256\
             &sasl.username=plant&sasl.password={password}",
            self.folder().display()
        ));
        Self { prefix: self.prefix.clone(), ..cluster }
    }

    fn folder(&self) -> &Path {
        &self.own.as_ref().expect("brokers of its own").0
    }

    /// Has a broker hand over its partitions and end.
    pub(crate) fn stop(&self, broker: u32) {
        script("stop").arg(self.folder().join(broker.to_string())).run().ok();
    }

    pub(crate) fn signal(&self, broker: u32, name: &str) {
        let file = self.folder().join(format!("{broker}/kafka.process"));
        let process = fs::read_to_string(file).unwrap();
        live::signal(process.split(' ').next().unwrap().parse().unwrap(), name);
    }

    pub(crate) fn restart(&self, broker: u32) {
        script("start kafka").arg(self.folder().join(broker.to_string())).run().ok();
    }

    /// One of Kafka's own tools, aimed at this cluster.
    pub(crate) fn tool(&self, class: &str) -> Command {
        script(&format!("kafka-tool {class} --bootstrap-server {}", self.server))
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
        producer.flush(PATIENCE).unwrap();
    }

    pub(crate) fn name(&self, topic: &str) -> String {
        format!("{}{}", self.prefix, topic.replace("{prefix}", &self.prefix))
    }

    pub(crate) fn config(&self) -> ClientConfig {
        let given = self.settings.split('&').filter_map(|pair| pair.split_once('='));
        let settings = given.chain([("bootstrap.servers", &self.server[..])]);
        settings.map(|(key, value)| (key.into(), value.into())).collect()
    }

    /// Every message, by partition and offset.
    pub(crate) fn read(&self, topic: &str) -> BTreeMap<(i32, i64), Record> {
        let (topic, mut config) = (self.name(topic), self.config());
        config.set("group.id", &topic).set("enable.auto.commit", "false");
        let consumer: BaseConsumer = config.set("enable.partition.eof", "true").create().unwrap();
        let metadata = consumer.fetch_metadata(Some(&topic), PATIENCE).unwrap();
        let mut unread: Vec<_> =
            metadata.topics()[0].partitions().iter().map(|it| it.id()).collect();
        let starts =
            unread.iter().map(|&partition| ((topic.clone(), partition), Offset::Beginning));
        consumer.assign(&TopicPartitionList::from_topic_map(&starts.collect()).unwrap()).unwrap();
        let mut messages = BTreeMap::new();
        while !unread.is_empty() {
            match consumer.poll(PATIENCE).expect("the broker answers") {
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

/// Waits for something that no instance shows.
#[track_caller]
pub(crate) fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited for {what}");
        thread::sleep(Duration::from_millis(200));
    }
}

fn script(words: &str) -> Command {
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/brokers"));
    script.args(words.split(' '));
    script
}
