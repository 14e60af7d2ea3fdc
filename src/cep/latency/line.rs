//! Online linear regression.

/// The least-squares line through all points so far, by Welford's updates.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    count: f64,
    mean: (f64, f64),
    /// Sums of products of deviations from the means.
    xx: f64,
    xy: f64,
}

impl Line {
    pub(super) fn add(&mut self, x: f64, y: f64) {
        self.count += 1.0;
        let dx = x - self.mean.0;
        self.mean.0 += dx / self.count;
        self.mean.1 += (y - self.mean.1) / self.count;
        self.xx += dx * (x - self.mean.0);
        self.xy += dx * (y - self.mean.1);
    }

    /// The slope, but at least 0: slow first readings must not suggest that overlap saves time.
    pub(super) fn slope(&self) -> f64 {
        if self.xx > 0.0 { (self.xy / self.xx).max(0.0) } else { 0.0 }
    }

    pub(super) fn at(&self, x: f64) -> Option<f64> {
        (self.count > 0.0).then(|| self.mean.1 + self.slope() * (x - self.mean.0))
    }
}
