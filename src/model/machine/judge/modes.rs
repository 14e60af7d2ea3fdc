//! A machine's operating modes, found by incremental k-means, and how well its relations hold in
//! each.
//!
//! A model that fits steady running may be poor at a cold start, or at a load that is seldom seen.
//! An offset in such a mode says less, so it counts for less.

use itertools::Itertools;

/// The most sensors that are judged together.
pub(in super::super) const WIDEST: usize = 64;
const MOST_MODES: usize = 12;
/// A row founds a mode if its sensors' squared distances from the nearest one, in deviations, have
/// at least this mean. Modes that come half as close are merged.
const APART: f64 = 0.25;
/// One sensor's squared distance counts as at most this, so that it alone does not decide.
const FARTHEST: f64 = 4.0;
/// An offset counts for this share in a new mode, and for half of the rest after so many rows.
const UNFAMILIAR: f64 = 0.3;
const FAMILIAR: f64 = 200.0;
/// A row is in a known mode within this share of `APART` from one that has had so many rows.
const WITHIN: f64 = 0.125;
const KNOWN: f64 = 32.0;
/// The share of what has been learnt that outlasts a refit.
const KEPT: f64 = 0.8;

#[derive(Clone, Debug, Default)]
pub(super) struct Modes {
    pub(super) modes: Vec<Mode>,
    /// One over each sensor's deviation, or 0 if it has none.
    pub(super) scales: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Mode {
    pub(super) weight: f64,
    /// For each sensor.
    pub(super) centre: Vec<f64>,
    pub(super) fits: Vec<Fit>,
}

/// How well the other sensors predict one sensor in one mode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    /// The sums of the rows' weights, and of their weighted squared offsets.
    pub(super) weight: f64,
    pub(super) squares: f64,
    /// What an offset counts for, up to 1. It stands still between refits.
    pub(super) trust: f64,
}

/// The modes that a row is nearest to.
pub(in super::super) struct Location {
    mode: usize,
    distance: f64,
    /// For each sensor, by the other sensors alone: a fault must not choose its own excuse.
    by_others: [u8; WIDEST],
}

impl Fit {
    const NEW: Self = Self { weight: 0.0, squares: 0.0, trust: UNFAMILIAR };
}

impl Mode {
    /// Each sensor's squared distance from the centre.
    fn distances(&self, values: &[f64], scales: &[f64]) -> impl Iterator<Item = f64> {
        let each = self.centre.iter().zip(values).zip(scales);
        each.map(|((centre, value), scale)| ((value - centre) * scale).powi(2).min(FARTHEST))
    }

    fn add(&mut self, values: &[f64], weight: f64) {
        self.weight += weight;
        let share = weight / self.weight;
        self.centre.iter_mut().zip(values).for_each(|(it, value)| *it += share * (value - *it));
    }
}

impl Modes {
    /// Forgets what it knew of `column`, which may be the next new one.
    pub(super) fn restart(&mut self, column: usize, value: f64) {
        let columns = self.scales.len().max(column + 1);
        self.scales.resize(columns, 0.0);
        self.scales[column] = 0.0;
        for Mode { centre, fits, .. } in &mut self.modes {
            centre.resize(columns, value);
            fits.resize(columns, Fit::NEW);
            (centre[column], fits[column]) = (value, Fit::NEW);
        }
    }

    pub(super) fn locate(&self, values: &[f64]) -> Location {
        let mut found = Location { mode: 0, distance: f64::INFINITY, by_others: [0; WIDEST] };
        let (mut own, mut least) = ([0.0; WIDEST], [f64::INFINITY; WIDEST]);
        let own = &mut own[..values.len()];
        for (at, mode) in self.modes.iter().enumerate() {
            own.iter_mut()
                .zip(mode.distances(values, &self.scales))
                .for_each(|(it, new)| *it = new);
            let distance: f64 = own.iter().sum();
            // Leaving one sensor out cannot bring a mode nearer than by that sensor's share.
            if distance - FARTHEST >= found.distance {
                continue;
            }
            if distance < found.distance {
                (found.mode, found.distance) = (at, distance);
            }
            for ((own, least), nearest) in own.iter().zip(&mut least).zip(&mut found.by_others) {
                if distance - own < *least {
                    (*least, *nearest) = (distance - own, at as u8);
                }
            }
        }
        found
    }

    /// Whether a row lies well within a mode that the machine has been in before.
    pub(super) fn is_known(&self, location: &Location) -> bool {
        location.distance <= WITHIN * APART * self.scales.len() as f64
            && self.modes.get(location.mode).is_some_and(|mode| mode.weight >= KNOWN)
    }

    /// What an offset of `column` counts for.
    pub(super) fn trust(&self, location: &Location, column: usize) -> f64 {
        let mode = self.modes.get(usize::from(location.by_others[column]));
        mode.map_or(UNFAMILIAR, |mode| mode.fits[column].trust)
    }

    /// Learns a row's `values` and `offsets`.
    pub(super) fn learn(
        &mut self,
        location: &Location,
        values: &[f64],
        offsets: impl Iterator<Item = f64>,
        weight: f64,
    ) {
        for (column, (offset, &mode)) in offsets.zip(&location.by_others).enumerate() {
            if let Some(Mode { fits, .. }) = self.modes.get_mut(usize::from(mode)) {
                fits[column].weight += weight;
                fits[column].squares += weight * offset * offset;
            }
        }
        if location.distance > APART * values.len() as f64 && self.modes.len() < MOST_MODES {
            let fits = vec![Fit::NEW; values.len()];
            self.modes.push(Mode { weight, centre: values.to_vec(), fits });
        } else if let Some(mode) = self.modes.get_mut(location.mode) {
            mode.add(values, weight);
        }
    }

    /// Puts what has been learnt to use, with the sensors' new `deviations`.
    pub(super) fn refit(&mut self, deviations: impl Iterator<Item = f64>) {
        self.scales = deviations.map(|it| if it > 0.0 { it.recip() } else { 0.0 }).collect();
        while let Some((kept, merged)) = self.needless_pair() {
            let other = self.modes.remove(merged);
            self.modes[kept].add(&other.centre, other.weight);
            for (fit, other) in self.modes[kept].fits.iter_mut().zip(other.fits) {
                (fit.weight, fit.squares) =
                    (fit.weight + other.weight, fit.squares + other.squares);
            }
        }
        for column in 0..self.scales.len() {
            let fits = self.modes.iter().map(|mode| mode.fits[column]);
            let weight: f64 = fits.clone().map(|fit| fit.weight).sum();
            let usual = fits.map(|fit| fit.squares).sum::<f64>() / weight.max(1.0);
            for fit in self.modes.iter_mut().map(|mode| &mut mode.fits[column]) {
                let own = fit.squares / fit.weight.max(1.0);
                let precision = if own > usual { (usual / own).sqrt() } else { 1.0 };
                let familiarity = fit.weight / (fit.weight + FAMILIAR);
                fit.trust = precision * (UNFAMILIAR + (1.0 - UNFAMILIAR) * familiarity);
                (fit.weight, fit.squares) = (KEPT * fit.weight, KEPT * fit.squares);
            }
        }
        self.modes.iter_mut().for_each(|mode| mode.weight *= KEPT);
    }

    /// The two closest modes, if they are much the same, or there is no room for a new one.
    fn needless_pair(&self) -> Option<(usize, usize)> {
        let distance = |(a, b): (usize, usize)| -> f64 {
            self.modes[a].distances(&self.modes[b].centre, &self.scales).sum()
        };
        let pairs = (0..self.modes.len()).tuple_combinations();
        let closest = pairs.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
        let is_close = distance(closest) <= APART / 2.0 * self.scales.len() as f64;
        (is_close || self.modes.len() >= MOST_MODES).then_some(closest)
    }

    /// Whether its parts are all for so many `columns`.
    pub(super) fn is_for(&self, columns: usize) -> bool {
        self.scales.len() == columns
            && self.modes.iter().all(|it| it.centre.len() == columns && it.fits.len() == columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_count_for_less_in_a_mode_where_they_are_usually_large() {
        let mut modes = Modes::default();
        (0..3).for_each(|column| modes.restart(column, 0.0));
        modes.refit([1.0; 3].into_iter());
        let (steady, starting) = ([0.0; 3], [2.0; 3]);
        for row in 0..20_000 {
            let (values, offset) = if row % 100 == 0 { (starting, 10.0) } else { (steady, 1.0) };
            modes.learn(&modes.locate(&values), &values, [offset; 3].into_iter(), 1.0);
        }
        modes.refit([1.0; 3].into_iter());
        let trust = |values: [f64; 3]| modes.trust(&modes.locate(&values), 0);
        assert!(trust(steady) > 0.99 && trust(starting) < 0.15);
        // The sensor's own value has no say in its mode.
        assert_eq!(trust([2.0, 0.0, 0.0]), trust(steady));
    }
}
