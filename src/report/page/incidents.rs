//! The most severe incidents, and when each machine had any.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    event::{Sensor, Timestamp},
    model::{Finding, Id, Incident},
};

/// The most incidents that the page lists.
pub(super) const LISTED: usize = 500;
/// The most bins in one machine's histogram. Beyond that, neighbours are merged.
const MOST_BINS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Incidents {
    pub(super) count: u64,
    open: BTreeMap<Id, (Sensor, Incident)>,
    closed: Vec<(Sensor, Incident)>,
    machines: BTreeMap<String, Histogram>,
}

/// How many incidents opened in each bin of `1 << shift` nanoseconds.
#[derive(Debug, Default)]
struct Histogram {
    shift: u32,
    bins: BTreeMap<i64, u64>,
}

impl Incidents {
    pub(super) fn add(&mut self, finding: &Finding) {
        let (Some(incident), Some(id)) = (finding.incident(), finding.incident_id()) else {
            return;
        };
        if self.open.remove(&id).is_none() {
            self.count += 1;
            let machine = finding.sensor().machine().to_owned();
            self.machines.entry(machine).or_default().add(incident.start_time());
        }
        let entry = (finding.sensor().clone(), incident.clone());
        if incident.is_open() {
            self.open.insert(id, entry);
            return;
        }
        self.closed.push(entry);
        if self.closed.len() >= 2 * LISTED {
            keep_worst(&mut self.closed);
        }
    }

    pub(super) fn worst(&self) -> Vec<(Sensor, Incident)> {
        let mut all = self.closed.iter().chain(self.open.values()).cloned().collect();
        keep_worst(&mut all);
        all
    }

    /// When a machine's incidents began, and how many at each time.
    pub(super) fn of_machine(&self, machine: &str) -> impl Iterator<Item = (Timestamp, u64)> {
        self.machines.get(machine).into_iter().flat_map(|Histogram { shift, bins }| {
            bins.iter().map(move |(bin, &count)| (Timestamp::from_nanos(bin << shift), count))
        })
    }
}

/// Keeps the [`LISTED`] with the highest score, then the most anomalous readings, then the earliest.
fn keep_worst(incidents: &mut Vec<(Sensor, Incident)>) {
    incidents.sort_by(|(_, a), (_, b)| {
        let rest = |it: &Incident| (Reverse(it.count()), it.start_time());
        b.peak().total_cmp(&a.peak()).then(rest(a).cmp(&rest(b)))
    });
    incidents.truncate(LISTED);
}

impl Histogram {
    fn add(&mut self, time: Timestamp) {
        *self.bins.entry(time.as_nanos() >> self.shift).or_default() += 1;
        while self.bins.len() > MOST_BINS {
            self.shift += 1;
            for (bin, count) in std::mem::take(&mut self.bins) {
                *self.bins.entry(bin >> 1).or_default() += count;
            }
        }
    }
}
