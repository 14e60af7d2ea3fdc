//! The stored forms of [`Incremental`].
//!
//! Version 2 keeps the readings and the clusters' running means, and the rest is rebuilt from
//! them. Version 1 also had the links between readings and the counts of transitions.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Incremental, kmeans::KMeans, sum::Sum};
use crate::{
    codec::{Mark, Tag, forms, retired_forms, versioned},
    event::Timestamp,
    model::{
        Parameters,
        stored::{PARAMETERS_MARK, agrees},
        timeline::Timeline,
    },
};

versioned!(Incremental {
    tag: Tag { name: "incremental", version: 2 },
    mark: Mark::Struct(PARAMETERS_MARK),
    write: |model, to| store(model).serialize(to),
    read: |from| {
        1 => load(migrate(IncrementalV1::deserialize(from)?)),
        2 => load(IncrementalV2::deserialize(from)?),
    },
});

/// The settings, whether it scans, the window's extent and readings, and the clusters.
type IncrementalV2 = (Parameters, bool, Timeline, Vec<(Timestamp, f64)>, Vec<ClusterV2>);

/// The centre, the sum, and whether the readings have changed since the centre was set.
type ClusterV2 = (f64, Sum, bool);

forms! {
    struct Sum { high: f64, low: f64, lost: f64 }
}

fn store(Incremental { parameters, scan, timeline, kmeans }: &Incremental) -> IncrementalV2 {
    let readings = kmeans.readings.nodes().iter().map(|node| (node.time, node.value));
    let clusters = kmeans.clusters.iter().map(|it| (it.centre, it.sum, it.changed));
    (*parameters, *scan, timeline.clone(), readings.collect(), clusters.collect())
}

fn load((parameters, scan, timeline, readings, clusters): IncrementalV2) -> Option<Incremental> {
    let is_sound = agrees(&timeline, parameters.window(), &readings)
        && clusters.len() <= parameters.clusters()
        && clusters.iter().all(|(_, sum, _)| (sum.high + sum.low + sum.lost).is_finite());
    if !is_sound {
        return None;
    }
    Some(Incremental { parameters, scan, timeline, kmeans: KMeans::rebuild(clusters, &readings)? })
}

fn migrate(IncrementalV1 { parameters, scan, timeline, kmeans }: IncrementalV1) -> IncrementalV2 {
    let readings = kmeans.readings.nodes.into_iter().map(|node| (node.time, node.value));
    let clusters = kmeans.clusters.into_iter().map(|it| (it.centre, it.sum, it.changed));
    (parameters, scan, timeline, readings.collect(), clusters.collect())
}

retired_forms! {
    struct IncrementalV1 {
        parameters: Parameters,
        scan: bool,
        timeline: Timeline,
        kmeans: KMeansV1,
    }
    struct KMeansV1 { readings: ReadingsV1, clusters: Vec<ClusterV1>, transitions: TransitionsV1 }
    struct ReadingsV1 { nodes: Vec<NodeV1>, oldest: u32, index: BTreeMap<i64, u32> }
    struct NodeV1 { value: f64, time: Timestamp, state: u16, below: u32, above: u32 }
    struct ClusterV1 {
        centre: f64,
        state: u16,
        size: u32,
        sum: Sum,
        ends: [EndV1; 2],
        changed: bool,
    }
    struct EndV1 { id: u32, value: f64 }
    struct TransitionsV1 { counts: Vec<u32>, leaving: Vec<u32>, spare: Vec<u16> }
}
