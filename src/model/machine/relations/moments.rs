//! Weighted sums of features and of their products: all that a regression needs of the past.

/// Rows are added this many at a time, which reads and writes the products that much less often.
const BATCH: usize = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Moments {
    pub(super) weight: f64,
    pub(super) sums: Vec<f64>,
    /// The lower triangle, row after row.
    pub(super) products: Vec<f64>,
    /// Rows that are not yet among the products, each times the root of its weight.
    pub(super) waiting: Vec<f64>,
}

/// The number of products in the first `rows` rows of the triangle.
fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

impl Moments {
    pub(super) fn add(&mut self, features: impl Iterator<Item = f64>, weight: f64) {
        self.weight += weight;
        let (root, from) = (weight.sqrt(), self.waiting.len());
        self.waiting.extend(features);
        for (sum, feature) in self.sums.iter_mut().zip(&mut self.waiting[from..]) {
            *sum += weight * *feature;
            *feature *= root;
        }
        if self.waiting.len() == BATCH * self.sums.len() {
            self.settle();
        }
    }

    /// Adds the waiting rows to the products.
    pub(super) fn settle(&mut self) {
        let size = self.sums.len();
        self.waiting.resize(BATCH * size, 0.0);
        let [a, b, c, d]: [_; BATCH] = std::array::from_fn(|at| &self.waiting[at * size..][..size]);
        for i in 0..size {
            let products = &mut self.products[triangle(i)..triangle(i + 1)];
            let factors = [a[i], b[i], c[i], d[i]];
            for (product, (((a, b), c), d)) in
                products.iter_mut().zip(a.iter().zip(b).zip(c).zip(d))
            {
                *product += factors[0] * a + factors[1] * b + factors[2] * c + factors[3] * d;
            }
        }
        self.waiting.clear();
    }

    /// Makes the `features`, which may be new, have been 0 in every row so far.
    pub(super) fn clear(&mut self, features: std::ops::Range<usize>) {
        if !self.waiting.is_empty() {
            self.settle();
        }
        let size = self.sums.len().max(features.end);
        self.sums.resize(size, 0.0);
        self.products.resize(triangle(size), 0.0);
        for i in features {
            self.sums[i] = 0.0;
            (0..size).for_each(|j| self.products[triangle(i.max(j)) + i.min(j)] = 0.0);
        }
    }

    /// Scales every row so far down, if together they weigh more than `most`. None may be waiting.
    pub(super) fn fade(&mut self, most: f64) {
        let share = (most / self.weight).min(1.0);
        self.weight *= share;
        self.sums.iter_mut().chain(&mut self.products).for_each(|sum| *sum *= share);
    }

    pub(super) fn mean(&self, i: usize) -> f64 {
        self.sums[i] / self.weight
    }

    /// No row may be waiting.
    pub(super) fn covariance(&self, i: usize, j: usize) -> f64 {
        self.products[triangle(i.max(j)) + i.min(j)] / self.weight - self.mean(i) * self.mean(j)
    }

    pub(super) fn is_for(&self, size: usize) -> bool {
        self.sums.len() == size
            && self.products.len() == triangle(size)
            && (0..BATCH).any(|rows| self.waiting.len() == rows * size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_give_the_plain_weighted_covariance() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in [1, 4, 5, 11] {
            let rows: Vec<[f64; 4]> = (0..count).map(|_| [(); 4].map(|()| random.f64())).collect();
            let mut moments = Moments::default();
            moments.clear(0..3);
            rows.iter().for_each(|row| moments.add(row[..3].iter().copied(), row[3]));
            moments.settle();
            let weight: f64 = rows.iter().map(|row| row[3]).sum();
            let mean = |of: &dyn Fn(&[f64; 4]) -> f64| {
                rows.iter().map(|row| row[3] * of(row)).sum::<f64>() / weight
            };
            for (i, j) in itertools::iproduct!(0..3, 0..3) {
                let means = [i, j].map(|at| mean(&|row| row[at]));
                let plain = mean(&|row| (row[i] - means[0]) * (row[j] - means[1]));
                assert!((moments.covariance(i, j) - plain).abs() < 1e-12);
            }
        }
    }
}
