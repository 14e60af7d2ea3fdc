//! Whether a link's clients can do their work. A broker that answers is not enough for that, since
//! each partition has a leader of its own.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{connector::broker::Link, metrics::lock};

/// How long a partition may be out of reach before that is reported. A change of leader is quicker.
pub(super) const GRACE_PERIOD: Duration = Duration::from_secs(5);

/// Something that can fail while all else works.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Task {
    Connecting,
    Fetching,
    Sending,
    Restoring,
}

/// Keeps a [`Link`] down for as long as any of its clients reports trouble.
#[derive(Clone)]
pub(super) struct Health {
    pub(super) link: Link,
    troubles: Arc<Mutex<BTreeMap<Task, String>>>,
}

impl Health {
    pub(super) fn new(link: Link) -> Self {
        Self { link, troubles: Arc::default() }
    }

    /// Records what is wrong with a `task` now, if anything. Only a change is told to the user.
    pub(super) fn report(&self, task: Task, trouble: Option<String>) {
        let mut troubles = lock(&self.troubles);
        let Some(trouble) = trouble else {
            troubles.remove(&task);
            if troubles.is_empty() && !self.link.is_up() {
                self.link.up("connected");
            }
            return;
        };
        let is_new = troubles.insert(task, trouble.clone()).is_none_or(|before| before != trouble);
        if self.link.is_up() {
            self.link.lose(&trouble);
        } else if is_new && !troubles.contains_key(&Task::Connecting) {
            self.link.warn(&format!("{trouble}; waiting"));
        }
    }
}
