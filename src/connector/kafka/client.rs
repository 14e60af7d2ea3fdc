//! What librdkafka tells a client by callbacks: statistics, log lines and errors.

use std::sync::Mutex;

use rdkafka::{
    ClientContext, Statistics,
    config::RDKafkaLogLevel,
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use super::{
    cluster::Cluster,
    health::{Health, Task},
};
use crate::{connector::NoticeKind, error::Error, metrics::lock};

/// The part of a [`Context`] that is particular to a consumer or a producer.
pub(super) trait Role: Send + Sync {
    /// Looks at the statistics, which come once a second, and reports on the role's own task.
    fn observe(&self, statistics: &Statistics, health: &Health);

    /// False for a client that shares its link with another, which would contradict it.
    fn speaks_for_connection(&self) -> bool {
        true
    }

    /// Looks at a line of librdkafka's log.
    fn overhear(&self, _line: &str, _health: &Health) {}
}

/// Receives a client's callbacks.
pub(super) struct Context<R> {
    pub(super) role: R,
    pub(super) health: Health,
    /// Whether the user has asked for librdkafka's debug lines.
    verbose: bool,
    /// The text of the last error, such as a refused login. An error's code says much less.
    reason: Mutex<Option<String>>,
}

impl<R> Context<R> {
    pub(super) fn new(role: R, cluster: &Cluster, health: Health) -> Self {
        Self { role, health, verbose: cluster.setting("debug").is_some(), reason: None.into() }
    }

    /// What last went wrong, or `otherwise`.
    pub(super) fn reason(&self, otherwise: impl ToString) -> String {
        lock(&self.reason).clone().unwrap_or_else(|| otherwise.to_string())
    }

    /// The error for a cluster that did not answer, with `cause` if nothing better is known.
    pub(super) fn unreachable(&self, cause: impl ToString) -> Error {
        self.health.link.error(format!("cannot reach the broker: {}", self.reason(cause)))
    }

    /// Reports whether any broker is connected. librdkafka reconnects by itself, and tells of its
    /// brokers' states only in its statistics.
    fn report_connection(&self, statistics: &Statistics) {
        let connected = statistics.brokers.values().any(|broker| broker.state == "UP");
        self.health.report(Task::Connecting, (!connected).then(|| self.reason("no connection")));
    }
}

impl<R: Role> ClientContext for Context<R> {
    fn stats(&self, statistics: Statistics) {
        if self.role.speaks_for_connection() {
            self.report_connection(&statistics);
        }
        self.role.observe(&statistics, &self.health);
    }

    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.role.overhear(line, &self.health);
        match (level, facility) {
            // Why the group has taken this member's partitions away.
            (RDKafkaLogLevel::Warning, "SESSTMOUT" | "MAXPOLL") => self.health.link.warn(line),
            (RDKafkaLogLevel::Debug, _) if self.verbose => {
                self.health.link.tell(NoticeKind::Understood, &format!("{facility} {line}"));
            }
            _ => {}
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if !matches!(error.rdkafka_error_code(), Some(Code::AllBrokersDown | Code::PartitionEOF)) {
            *lock(&self.reason) = Some(reason.to_owned());
        }
    }
}

/// Whether waiting cannot help. librdkafka recovers from every other error by itself.
pub(super) fn is_final(error: &KafkaError) -> bool {
    matches!(error, KafkaError::MessageConsumptionFatal(_))
        || matches!(
            error.rdkafka_error_code(),
            Some(
                Code::Fatal
                    | Code::TopicAuthorizationFailed
                    | Code::GroupAuthorizationFailed
                    | Code::InconsistentGroupProtocol
                    | Code::InvalidSessionTimeout
                    | Code::InvalidGroupId
                    | Code::UnknownTopicOrPartition
                    | Code::BadCompression
                    | Code::NotImplemented
            )
        )
}
