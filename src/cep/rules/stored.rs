//! The stored form of a rule's group.

use super::{group::Group, operator::GroupState};
use crate::{
    cep::Aggregator,
    codec::{Form, Mark, Tag, versioned},
    event::Timestamp,
    model::NumberingV1,
};

versioned!(GroupState {
    tag: Tag { name: "rule group", version: 2 },
    mark: Mark::Struct(NumberingV1::MARK),
    write: |state| (NumberingV1::of(&state.numbering), state.group.as_ref().map(store)),
    read: { 1 | 2 => load },
});

/// The fields of a [`Group`], in their order there.
type GroupV1<Window, Windows, Latest> =
    (u64, Window, Windows, f64, Latest, Option<Timestamp>, Option<Timestamp>, bool);
type Loaded = GroupV1<Aggregator, Vec<Aggregator>, Vec<Option<f64>>>;

fn store(group: &Group) -> GroupV1<&Aggregator, &[Aggregator], &[Option<f64>]> {
    let Group { serial, trigger, windows, value, latest, emitted_at, last_event, silent } = group;
    (*serial, trigger, windows, *value, latest, *emitted_at, *last_event, *silent)
}

fn load((numbering, group): (NumberingV1, Option<Loaded>)) -> Option<GroupState> {
    let group =
        group.map(|(serial, trigger, windows, value, latest, emitted_at, last_event, silent)| {
            Group { serial, trigger, windows, value, latest, emitted_at, last_event, silent }
        });
    Some(GroupState { numbering: numbering.load()?, group })
}
