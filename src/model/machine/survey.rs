//! Finds out from a large machine's first rows which of its sensors belong together.

use itertools::Itertools;

use super::relations::dot;
use crate::event::Timestamp;

/// Each sensor is linked to at most this many others, whose correlation with it is at least so high.
const PARTNERS: usize = 8;
const RELATED: f32 = 0.5;
/// Sensors are compared within blocks of this many, so that the cost stays linear in their number.
const BLOCK: usize = 2_048;
/// Groups are kept if their sensors' best partners explain this share of what others would.
const GOOD_ENOUGH: f32 = 0.9;

#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    pub(super) times: Vec<Timestamp>,
    /// For each of the machine's members, its values in the latest rows.
    pub(super) series: Vec<Vec<f64>>,
}

impl Survey {
    /// Takes a row, which has a value for each member.
    pub(super) fn add(&mut self, time: Timestamp, values: impl ExactSizeIterator<Item = f64>) {
        self.times.push(time);
        self.series.resize(values.len(), Vec::new());
        self.series.iter_mut().zip(values).for_each(|(series, value)| series.push(value));
    }

    /// Forgets the past of a `member`, whose values have changed their meaning.
    pub(super) fn restart(&mut self, member: usize) {
        if let Some(series) = self.series.get_mut(member) {
            series.clear();
        }
    }

    /// The value of a `member` in a `row`. Before its first one, it has that.
    pub(super) fn value(&self, member: usize, row: usize) -> f64 {
        let series = self.series.get(member).map_or(&[][..], Vec::as_slice);
        series.get((row + series.len()).saturating_sub(self.times.len())).map_or(0.0, |&it| it)
    }

    /// Deals the members of the `present` groups anew, at most `room` to a group, if that brings
    /// clearly more related sensors together.
    pub(super) fn better_groups(
        &self,
        present: &[&[usize]],
        room: usize,
    ) -> Option<Vec<Vec<usize>>> {
        let units: Vec<_> = (0..self.series.len()).map(|member| self.unit_vector(member)).collect();
        let correlation = |a: usize, b: usize| dot(&units[a], &units[b]).abs();
        let explained = |group: &[usize]| -> f32 {
            let best = |&a: &usize| {
                let others = group.iter().filter(|&&b| b != a);
                others.map(|&b| correlation(a, b)).fold(0.0, f32::max).powi(2)
            };
            group.iter().map(best).sum()
        };
        let members = present.concat();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for cluster in members.chunks(BLOCK).flat_map(|it| clusters(it, room, correlation)) {
            match groups.last_mut().filter(|group| group.len() + cluster.len() <= room) {
                Some(group) => group.extend(cluster),
                None => groups.push(cluster),
            }
        }
        let before: f32 = present.iter().map(|group| explained(group)).sum();
        let after: f32 = groups.iter().map(|group| explained(group)).sum();
        // What chance alone gives unrelated sensors is no reason to start afresh.
        (before + 0.02 * members.len() as f32 <= GOOD_ENOUGH * after).then_some(groups)
    }

    /// A member's values less their mean, scaled so that products are correlations.
    fn unit_vector(&self, member: usize) -> Vec<f32> {
        let first = self.value(member, 0);
        let values = (0..self.times.len()).map(|row| self.value(member, row) - first);
        let mean = values.clone().sum::<f64>() / self.times.len() as f64;
        let length = values.clone().map(|it| (it - mean).powi(2)).sum::<f64>().sqrt();
        values.map(|it| if length > 0.0 { ((it - mean) / length) as f32 } else { 0.0 }).collect()
    }
}

/// Single-linkage clusters of the `members`, none larger than `room`.
fn clusters(
    members: &[usize],
    room: usize,
    correlation: impl Fn(usize, usize) -> f32,
) -> Vec<Vec<usize>> {
    let closest_first = |a: &(f32, usize, usize), b: &(f32, usize, usize)| {
        b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2)))
    };
    let mut links = Vec::new();
    for a in 0..members.len() {
        let earlier = (0..a).map(|b| (correlation(members[a], members[b]), a, b));
        links.extend(earlier.filter(|it| it.0 >= RELATED).k_smallest_by(PARTNERS, closest_first));
    }
    links.sort_by(closest_first);

    // Each member starts as a cluster of its own, and `homes` says in which one it is.
    let mut clusters: Vec<_> = (0..members.len()).map(|at| vec![at]).collect();
    let mut homes: Vec<_> = (0..members.len()).collect();
    for (_, a, b) in links {
        let (kept, merged) = (homes[a].min(homes[b]), homes[a].max(homes[b]));
        if kept != merged && clusters[kept].len() + clusters[merged].len() <= room {
            let moved = std::mem::take(&mut clusters[merged]);
            moved.iter().for_each(|&at| homes[at] = kept);
            clusters[kept].extend(moved);
        }
    }
    let clusters = clusters.into_iter().filter(|cluster| !cluster.is_empty());
    clusters.map(|cluster| cluster.iter().map(|&at| members[at]).sorted().collect()).collect()
}
