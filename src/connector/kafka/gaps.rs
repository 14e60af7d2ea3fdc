//! What happens when a partition's log does not go on from what was read of it.

use super::{member::Member, partition::Partition};
use crate::{
    connector::broker::Link,
    error::{Error, ErrorKind, Result},
};

/// Refuses every gap, unless the user accepts them. One that is accepted is warned of.
pub(super) struct Gaps {
    pub(super) accepted: bool,
    pub(super) link: Link,
}

impl Gaps {
    /// Compares a partition with the offsets of its log's `first` message and of its `end`.
    pub(super) fn check(
        &self,
        partition: &mut Partition,
        (first, end): (i64, i64),
        member: &Member,
    ) -> Result<()> {
        match partition.cursor.next {
            Some(next) if next > end => self.restart(partition, (first, end), member),
            Some(next) if next < first => self.skip_expired(partition, next, first),
            _ => Ok(()),
        }
    }

    fn skip_expired(&self, partition: &mut Partition, next: i64, first: i64) -> Result<()> {
        let (number, last) = (partition.number, first - 1);
        let gap = format!("offsets {next} to {last} of partition {number} have expired unread");
        if !self.accepted {
            let advice = "to go on from the oldest that are left";
            return Err(Error::input(format!("{gap}; {ACCEPT} {advice}")).at(&self.link));
        }
        self.link.warn(&gap);
        partition.cursor.skip_to(first);
        partition.unsaved.urgent = true;
        Ok(())
    }

    /// Goes on in a log that has been replaced, in whole or from some offset on. Only timestamps
    /// can tell the new messages from those that have survived, which must not be learnt twice.
    pub(super) fn restart(
        &self,
        partition: &mut Partition,
        (first, end): (i64, i64),
        member: &Member,
    ) -> Result<()> {
        let (number, next) = (partition.number, partition.cursor.next.unwrap_or(0));
        let gap = format!(
            "partition {number} was read up to offset {next}, but no longer holds those messages: \
             the topic was made anew, or its log was truncated"
        );
        if !self.accepted {
            let advice = "to go on with the messages that are newer, or name a new group";
            return Err(
                Error::new(ErrorKind::State, format!("{gap}; {ACCEPT} {advice}")).at(&self.link)
            );
        }
        let offset = match partition.cursor.last {
            Some(last) => member.first_after(number, last.millis)?.unwrap_or(end),
            None => first,
        };
        let skipped = match offset > first {
            true => ", since those before it are no newer than the last that was read",
            false => "",
        };
        self.link.warn(&format!("{gap}; going on from offset {offset}{skipped}"));
        partition.restart_at(offset);
        Ok(())
    }
}

const ACCEPT: &str = "add auto.offset.reset=earliest to the URL";
