//! The settings that every client shares, and the watch on their connection to the cluster.

use std::{
    fs,
    pin::pin,
    sync::Mutex,
    task::{Context, Poll, Waker},
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    ClientConfig, ClientContext, Statistics,
    admin::{AdminClient, AdminOptions, NewTopic},
    client::{Client, DefaultClientContext},
    config::RDKafkaLogLevel,
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use crate::{
    connector::{
        NoticeKind,
        broker::{Address, Link, TIMEOUT},
    },
    error::{Error, ErrorKind, Result},
    metrics::lock,
};

/// Settings on which exact results depend, and so cannot be passed through.
const RESERVED: [&str; 4] =
    ["group.id", "enable.auto.commit", "enable.partition.eof", "transactional.id"];

/// A topic, and how to reach its cluster.
#[derive(Clone)]
pub(in crate::connector) struct Cluster {
    pub(super) topic: String,
    /// The user's settings for librdkafka. They may hold secrets.
    settings: Vec<(String, String)>,
}

impl Cluster {
    /// Takes every option that is left in `address` as a setting for librdkafka.
    pub(in crate::connector) fn new(address: &mut Address) -> Result<Self> {
        let legal = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        if address.path.is_empty() || !address.path.chars().all(legal) {
            let found = format!("{:?}", address.path);
            return Err(Error::parameter("the topic", "letters, digits, . _ or -", found));
        }
        let host = if address.host.contains(':') {
            format!("[{}]", address.host)
        } else {
            address.host.clone()
        };
        let mut settings =
            vec![("bootstrap.servers".into(), format!("{host}:{}", address.port.unwrap_or(9092)))];
        if let Some(path) = address.text("config")? {
            settings.extend(properties(&path).map_err(|error| error.at(path))?);
        }
        settings.extend(address.user.clone().map(|user| ("sasl.username".into(), user)));
        settings.extend(address.password.clone().map(|word| ("sasl.password".into(), word)));
        settings.append(&mut address.options);
        if let Some((key, _)) = settings.iter().find(|(key, _)| RESERVED.contains(&&key[..])) {
            return Err(Error::new(ErrorKind::Parameter, format!("{key} cannot be changed")));
        }
        let cluster = Self { topic: address.path.clone(), settings };
        cluster.config(&[]).create_native_config().map_err(failure)?;
        Ok(cluster)
    }

    pub(super) fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|setting| setting.0 == key).map(|setting| &setting.1[..])
    }

    /// The user's settings, over these `defaults`.
    pub(super) fn config(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let common = [
            ("client.id", "streamlearner"),
            ("allow.auto.create.topics", "false"),
            ("reconnect.backoff.max.ms", "2000"),
            ("statistics.interval.ms", "1000"),
        ];
        let own = self.settings.iter().map(|(key, value)| (&key[..], &value[..]));
        let all = common.into_iter().chain(defaults.iter().copied()).chain(own);
        let mut config: ClientConfig =
            all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        config.set_log_level(RDKafkaLogLevel::Debug);
        config
    }

    /// Makes `topic` unless it is there, and says how many partitions it has.
    pub(super) fn ensure(
        &self,
        client: &Client<impl Watching>,
        topic: &NewTopic<'_>,
    ) -> Result<i32> {
        if let Some(count) = partitions(client, topic.name)? {
            return Ok(count);
        }
        let refused =
            |cause| Error::other(format!("cannot create the topic {}: {cause}", topic.name));
        let admin: AdminClient<DefaultClientContext> =
            self.config(&[]).create().map_err(failure)?;
        let options = AdminOptions::new().request_timeout(Some(TIMEOUT));
        for outcome in wait_for(admin.create_topics([topic], &options))
            .map_err(|it| refused(it.to_string()))?
        {
            match outcome {
                // Another instance may have created the topic meanwhile.
                Ok(_) | Err((_, Code::TopicAlreadyExists)) => {}
                Err((_, code)) => return Err(refused(code.to_string())),
            }
        }
        // It takes a moment for every broker to learn of a new topic.
        let deadline = Instant::now() + TIMEOUT;
        while Instant::now() < deadline {
            if let Some(count) = partitions(client, topic.name)? {
                return Ok(count);
            }
            thread::sleep(Duration::from_millis(100));
        }
        Err(refused("it does not appear".into()))
    }
}

/// How many partitions `topic` has, if it exists.
pub(super) fn partitions(client: &Client<impl Watching>, topic: &str) -> Result<Option<i32>> {
    let metadata = client
        .fetch_metadata(Some(topic), TIMEOUT)
        .map_err(|error| client.context().watcher().unreachable(&error.to_string()))?;
    let Some(found) = metadata.topics().first() else { return Ok(None) };
    match found.error().map(Code::from) {
        None => Ok(Some(found.partitions().len() as i32).filter(|&count| count > 0)),
        Some(Code::UnknownTopicOrPartition | Code::UnknownTopic | Code::LeaderNotAvailable) => {
            Ok(None)
        }
        Some(code) => Err(Error::other(format!("cannot use the topic {topic}: {code}"))),
    }
}

/// `KEY=VALUE` lines, as Kafka's own tools read them.
fn properties(path: &str) -> Result<Vec<(String, String)>> {
    let text = fs::read_to_string(path)?;
    let lines = (1..).zip(text.lines().map(str::trim));
    (lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')))
        .map(|(number, line)| {
            let malformed =
                || Error::new(ErrorKind::Parameter, "expected KEY=VALUE").on_line(number);
            let (key, value) = line.split_once('=').ok_or_else(malformed)?;
            Ok((key.trim().to_owned(), value.trim().to_owned()))
        })
        .collect()
}

/// The admin client answers on a thread of its own, so this needs no executor.
fn wait_for<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return outcome;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// librdkafka's error, with the value of any secret setting left out.
pub(super) fn failure(error: KafkaError) -> Error {
    match error {
        KafkaError::ClientConfig(_, cause, key, value) => {
            let secret =
                ["password", "secret", "key", "jaas"].iter().any(|word| key.contains(word));
            let cause =
                if secret && !value.is_empty() { cause.replace(&value, "…") } else { cause };
            Error::new(ErrorKind::Parameter, format!("{key}: {cause}"))
        }
        KafkaError::ClientCreation(cause) => Error::new(ErrorKind::Parameter, cause),
        error => Error::other(error.to_string()),
    }
}

/// Keeps a [`Link`] true to what a client reports.
pub(super) struct Watcher {
    pub(super) link: Link,
    reason: Mutex<Option<String>>,
}

/// A client's context that has a [`Watcher`].
pub(super) trait Watching: ClientContext {
    fn watcher(&self) -> &Watcher;
}

impl Watcher {
    pub(super) fn new(link: Link) -> Self {
        Self { link, reason: Mutex::default() }
    }

    /// The error for a cluster that did not answer, with `cause` if nothing better is known.
    pub(super) fn unreachable(&self, cause: &str) -> Error {
        self.link.error(format!(
            "cannot reach the broker: {}",
            self.reason().as_deref().unwrap_or(cause)
        ))
    }

    /// What last went wrong with a connection, such as a refused login.
    fn reason(&self) -> Option<String> {
        lock(&self.reason).clone()
    }
}

impl ClientContext for Watcher {
    // librdkafka reconnects by itself, and tells of its brokers' states nowhere else.
    fn stats(&self, statistics: Statistics) {
        let up = statistics.brokers.values().any(|broker| broker.state == "UP");
        if up && !self.link.is_up() {
            self.link.up("connected");
        } else if !up && self.link.is_up() {
            self.link.lose(&self.reason().unwrap_or("no connection".into()));
        }
    }

    // Lines at this level come only if the setting `debug` asks for them.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        if matches!(level, RDKafkaLogLevel::Debug) {
            self.link.tell(NoticeKind::Understood, &format!("{facility} {line}"));
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if !matches!(error.rdkafka_error_code(), Some(Code::AllBrokersDown | Code::PartitionEOF)) {
            *lock(&self.reason) = Some(reason.to_owned());
        }
    }
}

/// Implements [`ClientContext`] and [`Watching`] for a context with a field `watcher`.
macro_rules! watching {
    ($context:ty) => {
        impl rdkafka::ClientContext for $context {
            fn stats(&self, statistics: rdkafka::Statistics) {
                self.watcher.stats(statistics);
            }

            fn log(&self, level: rdkafka::config::RDKafkaLogLevel, facility: &str, line: &str) {
                self.watcher.log(level, facility, line);
            }

            fn error(&self, error: rdkafka::error::KafkaError, reason: &str) {
                self.watcher.error(error, reason);
            }
        }

        impl super::client::Watching for $context {
            fn watcher(&self) -> &super::client::Watcher {
                &self.watcher
            }
        }
    };
}
pub(super) use watching;
