//! A window in two orders at once: by age and by value.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Index, IndexMut},
};

use super::transitions::State;
use crate::event::Timestamp;

/// Names a reading for as long as it is in the window: its number in the stream, wrapping.
pub(super) type NodeId = u32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) value: f64,
    pub(super) time: Timestamp,
    pub(super) state: State,
    /// Its neighbours by value. They form a ring: above the highest comes the lowest.
    pub(super) below: NodeId,
    pub(super) above: NodeId,
}

/// A queue of readings that is also a sorted, doubly linked list. Equal values are oldest first.
///
/// Joining and leaving take logarithmic time, and a step to a neighbour takes constant time.
#[derive(Clone, Debug, Default)]
pub(super) struct Readings {
    nodes: VecDeque<Node>,
    oldest: NodeId,
    /// The newest reading of each distinct value, by [`key`].
    index: BTreeMap<i64, NodeId>,
}

impl Readings {
    /// Oldest first.
    pub(super) fn nodes(&self) -> &VecDeque<Node> {
        &self.nodes
    }

    /// The readings that came just before and just after this one.
    pub(super) fn before_and_after(&self, id: NodeId) -> [Option<&Node>; 2] {
        let position = self.position(id);
        [position.wrapping_sub(1), position + 1].map(|position| self.nodes.get(position))
    }

    /// Adds the newest reading. Its value must not be -0.
    pub(super) fn push(&mut self, value: f64, time: Timestamp, state: State) -> NodeId {
        let id = self.oldest.wrapping_add(self.nodes.len() as NodeId);
        let key = key(value);
        let below = self.index.insert(key, id).unwrap_or_else(|| {
            let lower = self.index.range(..key).next_back();
            lower.or_else(|| self.index.last_key_value()).map_or(id, |(_, &below)| below)
        });
        self.nodes.push_back(Node { value, time, state, below, above: id });
        let above = std::mem::replace(&mut self[below].above, id);
        self[id].above = above;
        self[above].below = id;
        id
    }

    /// Removes the oldest reading.
    pub(super) fn pop(&mut self) -> (NodeId, Node) {
        let id = self.oldest;
        let node = self[id];
        if node.above == id || self[node.above].value != node.value {
            self.index.remove(&key(node.value));
        }
        self[node.below].above = node.above;
        self[node.above].below = node.below;
        self.nodes.pop_front();
        self.oldest = id.wrapping_add(1);
        (id, node)
    }

    fn position(&self, id: NodeId) -> usize {
        id.wrapping_sub(self.oldest) as usize
    }

    #[cfg(test)]
    pub(super) fn starting_at(oldest: NodeId) -> Self {
        Self { oldest, ..Self::default() }
    }
}

/// An integer that sorts as the value does.
fn key(value: f64) -> i64 {
    let bits = value.to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Index<NodeId> for Readings {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[self.position(id)]
    }
}

impl IndexMut<NodeId> for Readings {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        let position = self.position(id);
        &mut self.nodes[position]
    }
}
