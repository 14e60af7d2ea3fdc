//! A sensor's readings in a bounded number of buckets, which keep their extremes and so any spike.

use crate::event::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bucket {
    /// The time of its first reading.
    pub(super) time: Timestamp,
    pub(super) low: f64,
    pub(super) high: f64,
    /// The centres of the lowest and highest state that its readings were in; NaN if none.
    pub(super) states: [f64; 2],
    /// Whether an incident opened or went on in it.
    pub(super) marked: bool,
}

impl Bucket {
    fn join(self, next: Self) -> Self {
        Self {
            time: self.time,
            low: self.low.min(next.low),
            high: self.high.max(next.high),
            states: [self.states[0].min(next.states[0]), self.states[1].max(next.states[1])],
            marked: self.marked || next.marked,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Series {
    pub(super) buckets: Vec<Bucket>,
    pub(super) readings: u64,
    /// Each bucket holds `1 << shift` readings.
    shift: u32,
}

impl Series {
    pub(super) fn add(&mut self, time: Timestamp, value: f64, state: Option<f64>, room: usize) {
        if self.readings >> self.shift >= room as u64 {
            self.halve();
        }
        let states = [state.unwrap_or(f64::NAN); 2];
        let new = Bucket { time, low: value, high: value, states, marked: false };
        match self.buckets.get_mut((self.readings >> self.shift) as usize) {
            Some(bucket) => *bucket = bucket.join(new),
            None => self.buckets.push(new),
        }
        self.readings += 1;
    }

    /// Marks the latest reading as part of an incident.
    pub(super) fn mark(&mut self) {
        if let Some(bucket) = self.buckets.last_mut() {
            bucket.marked = true;
        }
    }

    pub(super) fn thin(&mut self, room: usize) {
        while self.buckets.len() > room {
            self.halve();
        }
    }

    pub(super) fn readings_per_bucket(&self) -> u64 {
        1 << self.shift
    }

    fn halve(&mut self) {
        let pairs = self.buckets.chunks(2);
        self.buckets = pairs.filter_map(|pair| pair.iter().copied().reduce(Bucket::join)).collect();
        self.shift += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_every_extreme_in_its_place() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in [1, 16, 17, 1000, 4097] {
            let values: Vec<_> = (0..length).map(|_| random.f64()).collect();
            let mut series = Series::default();
            for (second, &value) in (0..).zip(&values) {
                let room = if second < 500 { 64 } else { 16 };
                series.thin(room);
                series.add(Timestamp::from_secs(second), value, None, room);
            }
            assert!(series.buckets.len() <= 17);
            let plain = values.chunks(series.readings_per_bucket() as usize).map(|values| {
                [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap())
            });
            assert!(series.buckets.iter().map(|bucket| [bucket.low, bucket.high]).eq(plain));
        }
    }
}
