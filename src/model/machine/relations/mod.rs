//! The built-in model of a machine: a ridge regression of each sensor on all else.
//!
//! A sensor gives six features: its value, its square, and four averages of its past. One
//! covariance of all features is learnt, and its inverse holds every regression at once.

mod matrix;
mod moments;

pub(super) use self::matrix::dot;
use self::{matrix::invert, moments::Moments};
use super::{
    MachineRow,
    learner::{Expected, RowLearner},
};
use crate::codec::forms;

const FEATURES: usize = 6;
/// A sensor's first so many features give its present value away.
const PRESENT: usize = 2;
/// A sensor is a copy of another that leaves less than this share of its variance unexplained.
const COPY: f64 = 1e-6;
/// A scaled square counts as at most this. That of a wild value would mislead every regression.
const LARGEST_SQUARE: f64 = 30.0;
/// A model that has learnt fewer rows than this takes a new sensor in, as if it had stood still.
const YOUNG: f64 = 64.0;
/// A successor takes over once it has learnt this share of its predecessor's rows.
const SUCCESSION: f64 = 2.0 / 3.0;
/// The most successors in a line. Each costs as much as the first model.
const SUCCESSORS: usize = 3;
/// Older rows fade once there are this many.
const MEMORY: f64 = 250_000.0;

/// The penalty on each of a sensor's features, after so many `rows` of so many `sensors`.
///
/// The square and the longest average go wrong the furthest outside what has been seen, so they
/// hardly count until there are thousands of rows.
fn ridge(sensors: usize, rows: f64) -> [f64; FEATURES] {
    let late = 1.0 + 30_000.0 / rows;
    [0.03, late, 0.3, 0.3, 1.0, late].map(|penalty| penalty * sensors as f64 / rows)
}

/// The built-in model of how a machine's sensors move together.
#[derive(Clone, Debug, Default)]
pub struct Relations {
    /// Each sensor's first value. Features are measured from it, so that sums keep their digits.
    origins: Vec<f64>,
    moments: Moments,
    fit: Fit,
    /// The rows so far say nothing of a sensor that comes late, or proves to be a counter. So this
    /// model leaves those columns to a successor, which learns all of them from then on.
    left_out: Vec<usize>,
    successor: Option<Box<Relations>>,
}

/// The regressions as they were last solved.
#[derive(Clone, Debug, Default)]
struct Fit {
    /// For each feature its mean, and one over its deviation, or 0 if it has never changed.
    scaling: Vec<(f64, f64)>,
    /// For each sensor, the weights of the scaled features in its forecast, and then in its
    /// prediction from the others.
    weights: Vec<f32>,
}

/// Learns [`Relations`].
#[derive(Clone, Copy, Debug)]
pub struct Regression;

fn features(row: &MachineRow, origins: &[f64]) -> impl Iterator<Item = f64> {
    row.values.iter().zip(&row.past).zip(origins).flat_map(|((value, past), origin)| {
        let (value, [a, b, c, d]) = (value - origin, past.map(|average| average - origin));
        [value, value * value, a, b, c, d]
    })
}

impl RowLearner for Regression {
    type Model = Relations;

    fn model(&self, row: &MachineRow) -> Relations {
        let mut model = Relations { origins: row.values.clone(), ..Relations::default() };
        model.moments.clear(0..row.values.len() * FEATURES);
        model
    }

    fn restart(&self, model: &mut Relations, row: &MachineRow, column: usize) -> bool {
        model.restart(row, column, SUCCESSORS);
        true
    }

    fn train(&self, model: &mut Relations, row: &MachineRow, weight: f64) {
        model.moments.add(features(row, &model.origins), weight);
        if let Some(successor) = &mut model.successor {
            self.train(successor, row, weight);
        }
    }

    fn refit(&self, model: &mut Relations) {
        let enough = SUCCESSION * model.moments.weight;
        if let Some(successor) = model.successor.take_if(|it| it.moments.weight >= enough) {
            *model = *successor;
        }
        if let Some(successor) = &mut model.successor {
            self.refit(successor);
        }
        if model.moments.weight > 0.0 {
            model.moments.settle();
            model.moments.fade(MEMORY);
            model.fit = Fit::solve(&model.moments, &model.left_out);
        }
    }

    fn predict(&self, model: &Relations, row: &MachineRow, expected: &mut [Expected]) {
        if let Some(successor) = &model.successor {
            self.predict(successor, row, expected);
        }
        let Fit { scaling, weights } = &model.fit;
        if scaling.is_empty() {
            return;
        }
        let mut scaled = Vec::with_capacity(scaling.len());
        features(row, &model.origins).for_each(|feature| {
            let (mean, scale) = scaling[scaled.len()];
            let most = if scaled.len() % FEATURES == 1 { LARGEST_SQUARE } else { 1e9 };
            scaled.push(((feature - mean) * scale).clamp(-most, most) as f32);
        });
        // Only a damaged model can be wider than the row.
        if scaled.len() < scaling.len() {
            return;
        }
        for (column, weights) in weights.chunks_exact(2 * scaled.len()).enumerate() {
            if model.left_out.contains(&column) {
                continue;
            }
            let (mean, scale) = scaling[column * FEATURES];
            let deviation = if scale > 0.0 { scale.recip() } else { 0.0 };
            let value = |weights| {
                model.origins[column] + mean + deviation * f64::from(dot(weights, &scaled))
            };
            let (forecast, from_others) = weights.split_at(scaled.len());
            expected[column] =
                Expected { forecast: value(forecast), from_others: value(from_others) };
        }
    }

    /// The sensor with the closest correlation, if that accounts for half the variance.
    fn basis(&self, model: &Relations, column: usize) -> Option<usize> {
        if column >= model.origins.len() || model.left_out.contains(&column) {
            return self.basis(model.successor.as_ref()?, column);
        }
        let scale = |column: usize| model.fit.scaling.get(column * FEATURES).map_or(0.0, |it| it.1);
        let share = |other| {
            let covariance = model.moments.covariance(column * FEATURES, other * FEATURES);
            (covariance * scale(column) * scale(other)).powi(2)
        };
        let others = (0..model.origins.len()).filter(|&it| it != column && share(it) > 0.5);
        let others = others.filter(|&it| it < column || share(it) < 1.0 - COPY);
        // Of several that are nearly as close, the first is usually the one that drives the rest.
        let best = others.clone().map(share).fold(0.0, f64::max);
        others.into_iter().find(|&other| share(other) > 0.98 * best)
    }
}

impl Fit {
    fn solve(moments: &Moments, left_out: &[usize]) -> Self {
        let size = moments.sums.len();
        let scaling: Vec<_> = (0..size)
            .map(|i| {
                let (mean, variance) = (moments.mean(i), moments.covariance(i, i));
                // Less than this is what rounding leaves of a constant.
                let varies = variance > 1e-12 * mean * mean && variance.is_normal();
                let varies = varies && !left_out.contains(&(i / FEATURES));
                (mean, if varies { variance.sqrt().recip() } else { 0.0 })
            })
            .collect();
        let ridge = ridge(size / FEATURES, moments.weight);
        let correlation =
            |i: usize, j: usize| moments.covariance(i, j) * scaling[i].1 * scaling[j].1;
        // A sensor and its copy would vouch for each other through any fault. So a copy predicts
        // nothing, and is only held against its original.
        let original = |first: usize| {
            (0..first).step_by(FEATURES).find(|&it| correlation(first, it).powi(2) >= 1.0 - COPY)
        };
        let originals: Vec<_> = (0..size).step_by(FEATURES).map(original).collect();
        let is_copy = |feature: usize| originals[feature / FEATURES].is_some();
        let precision = invert(size, |i, j| match i == j {
            true => 1.0 + ridge[i % FEATURES],
            false if is_copy(i) || is_copy(j) => 0.0,
            false => correlation(i, j),
        });

        let mut weights = Vec::with_capacity(2 * size * size / FEATURES);
        for first in (0..size).step_by(FEATURES) {
            for hidden in [PRESENT, FEATURES] {
                if let Some(original) = originals[first / FEATURES] {
                    let sign = correlation(first, original).signum() as f32;
                    weights.extend((0..size).map(|j| if j == original { sign } else { 0.0 }));
                    continue;
                }
                // The mean of the hidden features, given the rest, is -P(h, h)⁻¹ P(h, rest).
                let rows = &precision[first * size..];
                let block = invert(hidden, |i, j| rows[i * size + first + j]);
                weights.extend((0..size).map(|j| match (first..first + hidden).contains(&j) {
                    true => 0.0,
                    false => {
                        -(0..hidden).map(|i| block[i] * rows[i * size + j]).sum::<f64>() as f32
                    }
                }));
            }
        }
        Self { scaling, weights }
    }
}

impl Relations {
    /// Starts the `column` of `row` afresh, with room for so many more `successors`.
    fn restart(&mut self, row: &MachineRow, column: usize, successors: usize) {
        if self.successor.is_none() && (self.moments.weight < YOUNG || successors == 0) {
            self.origins.resize(self.origins.len().max(column + 1), 0.0);
            self.origins[column] = row.values[column];
            self.moments.clear(column * FEATURES..(column + 1) * FEATURES);
            self.fit = Fit::default();
            return;
        }
        if !self.left_out.contains(&column) {
            self.left_out.push(column);
        }
        let successor = self.successor.get_or_insert_with(|| Box::new(Regression.model(row)));
        successor.restart(row, column, successors.saturating_sub(1));
    }

    /// Whether its parts are of sizes that fit each other.
    fn is_sound(&self) -> bool {
        let (size, fitted) = (self.origins.len() * FEATURES, self.fit.scaling.len());
        self.moments.is_for(size)
            && (fitted == 0 || fitted == size)
            && self.fit.weights.len() == 2 * self.origins.len() * fitted
    }
}

// The machine's state, which holds these, has the version.
forms! {
    struct Relations {
        origins: Vec<f64>,
        moments: Moments,
        fit: Fit,
        left_out: Vec<usize>,
        successor: Option<Box<Relations>>,
    }, if Relations::is_sound;
    struct Moments { weight: f64, sums: Vec<f64>, products: Vec<f64>, waiting: Vec<f64> }
    struct Fit { scaling: Vec<(f64, f64)>, weights: Vec<f32> }
}
