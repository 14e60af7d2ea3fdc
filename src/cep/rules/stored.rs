//! The stored form of a rule's group.

use serde::Deserialize;

use super::{group::Group, operator::GroupState};
use crate::{
    cep::Aggregator,
    codec::{Mark, Tag, forms, versioned},
    event::Timestamp,
    model::Numbering,
};

versioned!(GroupState {
    tag: Tag { name: "rule group", version: 3 },
    mark: Mark::Struct(Numbering::MARK),
    write: |state, to| {
        let backfilled = state.group.as_ref().map_or(0, |group| group.backfilled);
        (&state.numbering, &state.group, backfilled).serialize(to)
    },
    read: |from| {
        1 | 2 => {
            let (numbering, group) = Deserialize::deserialize(from)?;
            Some(GroupState { numbering, group })
        },
        3 => {
            let (numbering, group, backfilled): (_, Option<Group>, _) = Deserialize::deserialize(from)?;
            Some(GroupState { numbering, group: group.map(|group| Group { backfilled, ..group }) })
        }
    },
});

forms! {
    struct Group {
        serial: u64,
        trigger: Aggregator,
        windows: Vec<Aggregator>,
        value: f64,
        latest: Vec<Option<f64>>,
        emitted_at: Option<Timestamp>,
        last_event: Option<Timestamp>,
        silent: bool,
        #[serde(skip)] backfilled: u64,
    }
}
