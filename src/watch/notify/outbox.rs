//! The notices that some receiver has yet to take.

use std::collections::{VecDeque, vec_deque::Iter};

use super::Receiver;
use crate::{
    codec::forms,
    event::Timestamp,
    model::{AlertStatus, Id, Reason},
    watch::case::Case,
};

/// Beyond this many, the oldest are dropped.
const NOTICES: usize = 10_000;

/// An alert as it stood when it opened, was updated or closed.
#[derive(Clone, Debug)]
pub(in crate::watch) struct Notice {
    pub(super) number: u64,
    pub(super) alert: Id,
    pub(super) machine: String,
    pub(super) is_first: bool,
    /// Why the alert closed, if it did.
    pub(super) reason: Option<Reason>,
    pub(super) time: Timestamp,
    pub(super) score: f64,
    pub(super) sensors: Vec<String>,
    pub(super) explanation: String,
}

// The store, which holds these, has the version.
forms! {
    struct Notice {
        number: u64,
        alert: Id,
        machine: String,
        is_first: bool,
        reason: Option<Reason>,
        time: Timestamp,
        score: f64,
        sensors: Vec<String>,
        explanation: String,
    }
}

impl Notice {
    /// Of an alert as it now stands.
    pub(super) fn of(case: &Case) -> Self {
        Self {
            number: 0,
            alert: case.id,
            machine: case.machine.clone(),
            is_first: false,
            reason: case.reason,
            time: case.time,
            score: case.score,
            sensors: case.sensors.iter().map(|sensor| sensor.name().to_owned()).collect(),
            explanation: case.explanation(),
        }
    }

    pub(super) fn status(&self) -> AlertStatus {
        let open = if self.is_first { AlertStatus::Opened } else { AlertStatus::Updated };
        self.reason.map_or(open, AlertStatus::Closed)
    }
}

/// How one receiver is doing.
#[derive(Debug)]
pub(in crate::watch) struct Channel {
    pub(in crate::watch) name: String,
    /// That of its URL, by which it is known after a restart.
    pub(in crate::watch) hash: u64,
    /// The number of the first notice that it lacks.
    pub(in crate::watch) next: u64,
    pub(in crate::watch) dropped: u64,
    /// Why the last attempt failed, if it did.
    pub(in crate::watch) failure: Option<String>,
}

#[derive(Debug, Default)]
pub(in crate::watch) struct Outbox {
    pub(in crate::watch) notices: VecDeque<Notice>,
    pub(in crate::watch) channels: Vec<Channel>,
    /// The number of the next notice.
    next: u64,
    /// While it is restored, how far each of the earlier run's receivers had come.
    earlier: Vec<(u64, u64)>,
}

impl Outbox {
    pub(in crate::watch) fn new(receivers: &[Receiver]) -> Self {
        let channel = |it: &Receiver| Channel {
            name: it.name(),
            hash: it.hash(),
            next: 0,
            dropped: 0,
            failure: None,
        };
        Self { channels: receivers.iter().map(channel).collect(), ..Self::default() }
    }

    /// Adds the news of a `case`, unless there is nobody to tell.
    pub(in crate::watch) fn add(&mut self, case: &Case, status: AlertStatus) -> Option<Notice> {
        self.channels.first()?;
        let notice = Notice {
            number: self.next,
            is_first: status == AlertStatus::Opened,
            ..Notice::of(case)
        };
        self.restore(notice.clone());
        self.trim();
        Some(notice)
    }

    pub(in crate::watch) fn restore(&mut self, notice: Notice) {
        self.next = notice.number + 1;
        self.notices.push_back(notice);
    }

    /// A receiver that is new, as when a URL has been corrected, gets what any earlier one lacked.
    pub(in crate::watch) fn restore_sent(&mut self, receiver: u64, next: u64) {
        self.earlier.retain(|&(other, _)| other != receiver);
        self.earlier.push((receiver, next));
        self.next = self.next.max(next);
        let least = self.earlier.iter().map(|it| it.1).min().unwrap_or(next);
        for channel in &mut self.channels {
            let own = self.earlier.iter().find(|it| it.0 == channel.hash);
            channel.next = own.map_or(least, |it| it.1);
        }
    }

    /// Says whether that is news.
    pub(in crate::watch) fn mark_sent(&mut self, receiver: u64, next: u64) -> bool {
        let behind = self.channels.iter_mut().filter(|it| it.hash == receiver && it.next < next);
        let is_news = behind.map(|channel| channel.next = next).count() > 0;
        self.trim();
        is_news
    }

    /// Drops the notices that all have had, and those for which there is no room.
    pub(in crate::watch) fn trim(&mut self) {
        let first = self.next.saturating_sub(NOTICES as u64);
        for channel in self.channels.iter_mut().filter(|channel| channel.next < first) {
            (channel.dropped, channel.next) = (channel.dropped + first - channel.next, first);
        }
        let needed = self.channels.iter().map(|channel| channel.next).min().unwrap_or(first);
        while self.notices.pop_front_if(|notice| notice.number < needed).is_some() {}
    }

    pub(in crate::watch) fn waiting(&self, channel: &Channel) -> Iter<'_, Notice> {
        self.notices.range(self.notices.partition_point(|notice| notice.number < channel.next)..)
    }
}
