//! K-means on a sliding window, touching only what changes.

use std::iter::successors;

use super::{
    readings::{NodeId, Readings},
    sum::Sum,
    transitions::{State, Transitions},
};
use crate::{
    event::Timestamp,
    model::{Parameters, clustering::goes_down},
};

/// A run of neighbours in the sorted window.
#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub(super) centre: f64,
    pub(super) state: State,
    size: u32,
    pub(super) sum: Sum,
    /// The lowest and highest readings; meaningless while the cluster is empty.
    ends: [End; 2],
    /// Whether its readings have changed since the centre was set.
    pub(super) changed: bool,
}

/// A cluster's lowest or highest reading. The value is copied here to save a cache miss.
#[derive(Clone, Copy, Debug, Default)]
struct End {
    id: NodeId,
    value: f64,
}

const LOW: usize = 0;
const HIGH: usize = 1;

impl Cluster {
    fn new(centre: f64, state: State) -> Self {
        Self {
            centre,
            state,
            size: 0,
            sum: Sum::default(),
            ends: Default::default(),
            changed: true,
        }
    }

    /// Takes in a reading, which becomes the end on `side`, if one is given.
    fn join(&mut self, reading: End, side: Option<usize>) {
        if self.size == 0 {
            self.ends = [reading; 2];
        } else if let Some(side) = side {
            self.ends[side] = reading;
        }
        self.sum.add(reading.value);
        self.size += 1;
        self.changed = true;
    }

    /// Gives up a reading, whose neighbours by value are given.
    fn leave(&mut self, reading: End, [below, above]: [NodeId; 2], readings: &Readings) {
        for (end, id) in self.ends.iter_mut().zip([above, below]) {
            if end.id == reading.id {
                *end = End { id, value: readings[id].value };
            }
        }
        self.sum.add(-reading.value);
        self.size -= 1;
        self.changed = true;
    }

    fn move_to_mean(&mut self, readings: &Readings) {
        if self.sum.has_drifted() {
            let members = successors(Some(self.ends[LOW].id), |&id| Some(readings[id].above));
            self.sum = members.take(self.size as usize).map(|id| readings[id].value).collect();
        }
        // Rounding must not take a centre past its readings, or centres could swap places.
        self.centre = self.sum.mean(self.size).clamp(self.ends[LOW].value, self.ends[HIGH].value);
        self.changed = false;
    }
}

/// **Invariant** between calls: centres ascend, no cluster is empty, every reading is in the
/// cluster of its nearest centre, and `transitions` counts the window's states.
#[derive(Clone, Debug, Default)]
pub(super) struct KMeans {
    pub(super) readings: Readings,
    pub(super) clusters: Vec<Cluster>,
    pub(super) transitions: Transitions,
}

impl KMeans {
    /// Sorts the `readings` of a saved window into its clusters, which are given as their centre,
    /// their sum and whether they have changed. `None` if that breaks the invariant.
    pub(super) fn rebuild(
        saved: Vec<(f64, Sum, bool)>,
        readings: &[(Timestamp, f64)],
    ) -> Option<Self> {
        let mut kmeans = Self::default();
        for &(centre, ..) in &saved {
            kmeans.clusters.push(Cluster::new(centre, kmeans.transitions.new_state()));
        }
        readings.iter().for_each(|&(time, value)| kmeans.push(value, time));
        let is_sound = kmeans.clusters.len() == saved.len()
            && kmeans.clusters.is_sorted_by(|lower, upper| lower.centre < upper.centre)
            && kmeans.clusters.iter().all(|it| it.size > 0 && it.centre.is_finite());
        for (cluster, (centre, sum, changed)) in kmeans.clusters.iter_mut().zip(saved) {
            let [low, high] = cluster.ends.map(|end| end.value);
            (cluster.sum, cluster.changed) = (sum, changed || centre < low || centre > high);
        }
        is_sound.then_some(kmeans)
    }

    /// The position of the cluster whose centre is nearest to `value`.
    pub(super) fn nearest(&self, value: f64) -> usize {
        let goes_up = |pair: &&[Cluster]| !goes_down(value, pair[0].centre, pair[1].centre);
        self.clusters.windows(2).filter(goes_up).count()
    }

    /// Adds the newest reading to its nearest cluster.
    pub(super) fn push(&mut self, value: f64, time: Timestamp) {
        // Adding 0 turns -0 into 0.
        let value = value + 0.0;
        if self.clusters.is_empty() {
            self.clusters.push(Cluster::new(value, self.transitions.new_state()));
        }
        let nearest = self.nearest(value);
        let cluster = &mut self.clusters[nearest];
        if let Some(previous) = self.readings.nodes().back() {
            self.transitions.add(previous.state, cluster.state);
        }
        let id = self.readings.push(value, time, cluster.state);
        let [low, high] = cluster.ends.map(|end| end.value);
        let side = if value < low { Some(LOW) } else { (value >= high).then_some(HIGH) };
        cluster.join(End { id, value }, side);
    }

    /// Removes the oldest reading, which must not be the only one.
    pub(super) fn pop(&mut self) {
        let (id, node) = self.readings.pop();
        self.transitions.remove(node.state, self.readings.nodes()[0].state);
        let nearest = self.nearest(node.value);
        let cluster = &mut self.clusters[nearest];
        cluster.leave(End { id, value: node.value }, [node.below, node.above], &self.readings);
        if cluster.size == 0 {
            self.drop_empty();
        }
    }

    /// Runs rounds of k-means until no reading changes cluster.
    pub(super) fn settle(&mut self, parameters: &Parameters) {
        for _ in 0..parameters.max_iterations() {
            for cluster in self.clusters.iter_mut().filter(|cluster| cluster.changed) {
                cluster.move_to_mean(&self.readings);
            }
            if self.clusters.len() < parameters.clusters() {
                self.seed();
            }
            if !self.reassign() {
                break;
            }
            self.drop_empty();
        }
    }

    /// Puts a new centre on the reading that is furthest from its own, if any is off centre.
    fn seed(&mut self) {
        let (mut furthest, mut seed) = (0.0, None);
        for (position, cluster) in self.clusters.iter().enumerate() {
            for side in [LOW, HIGH] {
                let value = cluster.ends[side].value;
                if (value - cluster.centre).abs() > furthest {
                    furthest = (value - cluster.centre).abs();
                    seed = Some((position + side, value));
                }
            }
        }
        if let Some((position, value)) = seed {
            self.clusters.insert(position, Cluster::new(value, self.transitions.new_state()));
        }
    }

    /// Hands over the readings that a boundary has passed, and says whether there were any.
    ///
    /// Each centre lies among its own readings, so none of them has further to go than next door.
    fn reassign(&mut self) -> bool {
        let mut any = false;
        for upper in 1..self.clusters.len() {
            let lower = upper - 1;
            let (a, b) = (self.clusters[lower].centre, self.clusters[upper].centre);
            for (from, side, to) in [(lower, HIGH, upper), (upper, LOW, lower)] {
                while self.clusters[from].size > 0
                    && goes_down(self.clusters[from].ends[side].value, a, b) == (side == LOW)
                {
                    self.hand_over(from, side, to);
                    any = true;
                }
            }
        }
        any
    }

    /// Moves the reading at one end of a cluster to the cluster on that side.
    fn hand_over(&mut self, from: usize, side: usize, to: usize) {
        let reading = self.clusters[from].ends[side];
        let (old, new) = (self.clusters[from].state, self.clusters[to].state);
        let node = &mut self.readings[reading.id];
        node.state = new;
        let neighbours = [node.below, node.above];
        self.clusters[from].leave(reading, neighbours, &self.readings);
        self.clusters[to].join(reading, Some(1 - side));

        let [before, after] = self.readings.before_and_after(reading.id);
        if let Some(before) = before {
            self.transitions.remove(before.state, old);
            self.transitions.add(before.state, new);
        }
        if let Some(after) = after {
            self.transitions.remove(old, after.state);
            self.transitions.add(new, after.state);
        }
    }

    fn drop_empty(&mut self) {
        for empty in self.clusters.extract_if(.., |cluster| cluster.size == 0) {
            self.transitions.retire(empty.state);
        }
    }
}
