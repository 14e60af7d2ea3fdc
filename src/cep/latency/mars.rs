//! Friedman's multivariate adaptive regression splines, for one variable.
//!
//! The forward pass adds the pair of hinges that lowers the squared error most. The backward
//! pass drops terms one by one, and keeps the model with the best generalised cross-validation.

use std::collections::BTreeMap;

const MAX_KNOTS: usize = 4;
/// About how many places are tried for a knot.
const CANDIDATES: usize = 24;
/// The most points between one fit and the next.
const REFIT_EVERY: u64 = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Mars {
    /// Points are pooled, 16 pools for each doubling of x, so memory and fitting are bounded.
    pools: BTreeMap<u64, Pool>,
    points: u64,
    fitted: Option<Fit>,
}

/// The mean of some points.
#[derive(Clone, Copy, Debug, Default)]
struct Pool {
    x: f64,
    y: f64,
    weight: f64,
}

#[derive(Clone, Copy, Debug)]
enum Term {
    Constant,
    Above(f64),
    Below(f64),
}

#[derive(Clone, Debug)]
struct Fit {
    terms: Vec<Term>,
    factors: Vec<f64>,
    squared_error: f64,
    range: (f64, f64),
}

impl Mars {
    pub(super) fn add(&mut self, x: f64, y: f64) {
        let pool = self.pools.entry(x.to_bits() >> 48).or_default();
        pool.weight += 1.0;
        pool.x += (x - pool.x) / pool.weight;
        pool.y += (y - pool.y) / pool.weight;
        self.points += 1;
        if self.points.is_power_of_two() || self.points.is_multiple_of(REFIT_EVERY) {
            self.fitted = Some(fit(&self.pools.values().copied().collect::<Vec<_>>()));
        }
    }

    /// Hinges are wild outside the range that they were fitted to, so there `slope` takes over.
    pub(super) fn at(&self, x: f64, slope: f64) -> Option<f64> {
        let fit = self.fitted.as_ref()?;
        let inside = x.clamp(fit.range.0, fit.range.1);
        Some(fit.at(inside) + slope * (x - inside))
    }
}

fn fit(pools: &[Pool]) -> Fit {
    let best = |fits: &mut dyn Iterator<Item = Vec<Term>>| {
        let fits = fits.map(|terms| Fit::new(terms, pools));
        fits.min_by(|a, b| a.squared_error.total_cmp(&b.squared_error))
    };
    let mut fit = Fit::new(vec![Term::Constant], pools);
    for _ in 0..MAX_KNOTS {
        let knots = pools.iter().step_by(pools.len().div_ceil(CANDIDATES));
        let mut grown = knots
            .map(|knot| [&fit.terms[..], &[Term::Above(knot.x), Term::Below(knot.x)]].concat());
        fit = best(&mut grown).unwrap_or(fit);
    }
    let pruned = std::iter::successors(Some(fit), |Fit { terms, .. }| {
        best(&mut (1..terms.len()).map(|gone| [&terms[..gone], &terms[gone + 1..]].concat()))
    });
    // A hinge costs three degrees of freedom: one for its factor and two for its knot.
    // Of equal scores, the smallest model wins.
    let score = |fit: &Fit| {
        let freedom = pools.len() as f64 - (3 * fit.terms.len() - 2) as f64;
        if freedom > 0.0 { fit.squared_error / freedom.powi(2) } else { f64::INFINITY }
    };
    let chosen = pruned.reduce(|a, b| if score(&a) < score(&b) { a } else { b });
    chosen.expect("there is the unpruned fit")
}

impl Term {
    fn at(self, x: f64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Above(knot) => (x - knot).max(0.0),
            Self::Below(knot) => (knot - x).max(0.0),
        }
    }
}

impl Fit {
    /// Weighted least squares, by Gauss–Jordan elimination of the normal equations.
    fn new(terms: Vec<Term>, pools: &[Pool]) -> Self {
        let size = terms.len();
        let mut rows = vec![vec![0.0; size + 1]; size];
        for pool in pools {
            let values: Vec<_> = terms.iter().map(|term| term.at(pool.x)).chain([pool.y]).collect();
            for (row, own) in rows.iter_mut().zip(&values) {
                add_scaled(row, &values, own * pool.weight);
            }
        }
        let diagonal: Vec<_> = (0..size).map(|i| rows[i][i]).collect();
        for i in 0..size {
            // A term that the earlier ones already span gets the factor 0.
            let scale = if rows[i][i] > 1e-9 * diagonal[i] { rows[i][i].recip() } else { 0.0 };
            let pivot: Vec<_> = rows[i].iter().map(|cell| cell * scale).collect();
            for row in &mut rows {
                let factor = -row[i];
                add_scaled(row, &pivot, factor);
            }
            rows[i] = pivot;
        }

        let factors = rows.iter().map(|row| row[size]).collect();
        let range = (pools[0].x, pools[pools.len() - 1].x);
        let fit = Self { terms, factors, squared_error: 0.0, range };
        let errors = pools.iter().map(|pool| pool.weight * (fit.at(pool.x) - pool.y).powi(2));
        Self { squared_error: errors.sum(), ..fit }
    }

    fn at(&self, x: f64) -> f64 {
        self.terms.iter().zip(&self.factors).map(|(term, factor)| factor * term.at(x)).sum()
    }
}

fn add_scaled(row: &mut [f64], other: &[f64], factor: f64) {
    row.iter_mut().zip(other).for_each(|(cell, other)| *cell += factor * other);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learn(curve: impl Fn(f64) -> f64) -> Mars {
        let (mut mars, mut rng) = (Mars::default(), fastrand::Rng::with_seed(1));
        for _ in 0..1024 {
            let x = f64::from(rng.u32(100..4000));
            mars.add(x, curve(x) + 20.0 * (rng.f64() - 0.5));
        }
        mars
    }

    #[test]
    fn it_finds_a_bend_that_no_line_could() {
        let curve = |x: f64| 500.0 + x + 4.0 * (x - 2000.0).max(0.0);
        let mars = learn(curve);
        for x in [200.0, 1000.0, 1700.0, 2400.0, 3800.0] {
            let found = mars.at(x, 0.0).unwrap();
            assert!((found / curve(x) - 1.0).abs() < 0.02, "{found} at {x}");
        }
    }

    #[test]
    fn pruning_keeps_noise_from_making_bends() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pool = |x: f64| Pool { x, y: 3.0 * x + rng.f64(), weight: 1.0 };
        // A line takes three terms, of nine before pruning. Now and then noise earns one more.
        let fits = (0..20).map(|_| fit(&(0..60).map(|x| pool(x.into())).collect::<Vec<_>>()));
        let lines = fits.filter(|fit| fit.terms.len() <= 3).count();
        assert!(lines >= 15, "{lines} of 20");
    }

    #[test]
    fn one_overlap_gives_a_constant() {
        let mut mars = Mars::default();
        [1.0, 3.0].into_iter().for_each(|y| mars.add(0.0, y));
        assert_eq!(mars.at(50.0, 0.0), Some(2.0));
    }
}
