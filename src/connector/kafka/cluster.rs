//! A cluster's address, and the settings that all of its clients share.

use std::{fs, time::Duration};

use rdkafka::{ClientConfig, config::RDKafkaLogLevel, error::KafkaError};

use crate::{
    connector::broker::Address,
    error::{Error, ErrorKind, Result},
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

    /// A setting that is a number of milliseconds.
    pub(super) fn duration(&self, key: &str) -> Option<Duration> {
        self.setting(key)?.parse().ok().map(Duration::from_millis)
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
