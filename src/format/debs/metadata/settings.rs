//! One sensor's parameters.

/// What the [`Metadata`](super::Metadata) says of one sensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub(super) clusters: usize,
    pub(super) threshold: f64,
}

impl Settings {
    /// K, the most clusters that its window is divided into. At least 1.
    pub fn clusters(&self) -> usize {
        self.clusters
    }

    /// The probability below which a sequence of its states is an anomaly.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }
}
