//! The stored forms of a subscription: whole in a checkpoint, and what has changed in the journal.

// Without a broker, a subscription is only ever named as left behind.
#![cfg_attr(not(feature = "_broker"), allow(dead_code))]

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    codec::{self, Found, Tag},
    error::Result,
};

/// What lets a broker recognise a subscriber that comes back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Session {
    pub(super) client: String,
    /// The topic filter that the broker holds, which may be an earlier run's.
    pub(super) filter: String,
    pub(super) has_connected: bool,
    pub(super) stream: StreamPosition,
}

/// Where to go on in a stream queue, which keeps its messages and no reader's place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum StreamPosition {
    Start,
    End,
    After { queue: String, offset: u64 },
}

/// Version 3 of a subscription.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSubscription {
    pub(super) session: Session,
    /// The fingerprints of the used messages that may be delivered again, oldest first.
    pub(super) used: Vec<u64>,
    /// Each topic's header row.
    pub(super) headers: BTreeMap<String, Vec<u8>>,
}

/// Versions 1 and 2.
#[derive(Deserialize)]
pub(super) struct SubscriptionV2 {
    client: String,
    filter: String,
    _persistent: bool,
    has_connected: bool,
    /// Fingerprints of messages: not acknowledged, acknowledged last, and of earlier connections.
    repeats: (Vec<u64>, Vec<u64>, HashMap<u64, u32>),
    headers: BTreeMap<String, Vec<u8>>,
}

impl From<SubscriptionV2> for StoredSubscription {
    fn from(old: SubscriptionV2) -> Self {
        let SubscriptionV2 { client, filter, has_connected, repeats, headers, .. } = old;
        let (unacked, last_acked, earlier) = repeats;
        let earlier = earlier.into_iter().flat_map(|(it, uses)| (0..uses).map(move |_| it));
        // These versions read a stream from its end, so its start may have been learnt already.
        let stream = if has_connected { StreamPosition::End } else { StreamPosition::Start };
        Self {
            session: Session { client, filter, has_connected, stream },
            used: earlier.chain(last_acked).chain(unacked).collect(),
            headers,
        }
    }
}

/// What an entry of the journal says of a subscription.
#[derive(Serialize, Deserialize)]
pub(super) struct SubscriptionChange {
    /// How many of the latest fingerprints stay.
    pub(super) kept: usize,
    /// The session, and the fingerprints and headers that are new.
    pub(super) new: StoredSubscription,
}

impl SubscriptionChange {
    const TAG: Tag = Tag { name: "subscriber's change", version: 2 };

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        Self::TAG.encode(self)
    }

    pub(super) fn decode(saved: &[u8]) -> Result<Option<Self>> {
        match Self::TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode(form).map(Some),
            _ => Ok(None),
        }
    }
}
