//! The stored forms of a judge. The machine's state, which holds them, has the version.

use super::{
    Evidence, Judge,
    column::Column,
    lasting::{Drift, Offsets},
    modes::{Fit, Mode, Modes, WIDEST},
    spread::Spread,
    sudden::{Burst, ForecastErrors, Sudden},
};
use crate::codec::forms;

forms! {
    struct Judge {
        columns: Vec<Column>,
        modes: Modes,
        sudden: Sudden,
        drift: Option<Drift>,
        rows: u64,
        is_stale: bool,
    }, if |it| {
        let columns = it.columns.len();
        let has_drift_column = it.drift.as_ref().is_none_or(|drift| drift.column < columns);
        columns <= WIDEST && it.modes.is_for(columns) && has_drift_column
    };

    struct Evidence { sudden: f64, lasting: f64, offset: f64 }
    struct Column { spread: Spread, errors: ForecastErrors, offsets: Offsets, rows: u64, warm_up: u64 }
    struct Modes { modes: Vec<Mode>, scales: Vec<f64> }
    struct Mode { weight: f64, centre: Vec<f64>, fits: Vec<Fit> }
    struct Fit { weight: f64, squares: f64, trust: f64 }
    struct Spread {
        rows: u64,
        changes: u64,
        leaps: u64,
        weight: f64,
        mean: f64,
        variance: f64,
        steps: f64,
        low: f64,
        high: f64,
        farthest: f64,
        deviation: f64,
        half_step: f64,
    }
    struct ForecastErrors { variance: f64, tail: f64, unit: f64, recent: f64 }
    struct Sudden {
        level: f64,
        baseline: f64,
        floor: f64,
        variance: f64,
        steady_peak: f64,
        transition_peak: f64,
        limit: f64,
        transition: u64,
        excused: f64,
        streak: u64,
        episode: Option<Burst>,
    }
    struct Burst { rows: u64, calm: u64, is_accepted: bool, is_aside: bool }
    struct Offsets {
        value: f64,
        expected: f64,
        average: f64,
        bounded: f64,
        noise: f64,
        variance: f64,
        peak: f64,
        limit: f64,
        unit: f64,
    }
    struct Drift {
        column: usize,
        expected: f64,
        scatter: f64,
        seen: f64,
        odd: u64,
        calm: u64,
        elsewhere: u64,
        worst: f64,
        steady: u64,
        is_accepted: bool,
    }
}
