//! The stored forms of a judge. The machine's state, which holds them, has the version.

use super::{
    Column, Evidence, Judge,
    lasting::{Drift, Offsets},
    spread::Spread,
    sudden::{Burst, ForecastErrors, Sudden},
};
use crate::codec::forms;

forms! {
    struct Judge {
        columns: Vec<Column>,
        sudden: Sudden,
        drift: Option<Drift>,
        rows: u64,
        is_stale: bool,
    }, if |it| it.drift.as_ref().is_none_or(|drift| drift.column < it.columns.len());

    struct Evidence { sudden: f64, lasting: f64, offset: f64 }
    struct Column {
        spread: Spread,
        errors: ForecastErrors,
        offsets: Offsets,
        rows: u64,
        before: f64,
    }
    struct Spread {
        rows: u64,
        changes: u64,
        weight: f64,
        mean: f64,
        variance: f64,
        steps: f64,
        low: f64,
        high: f64,
        deviation: f64,
    }
    struct ForecastErrors { variance: f64, unit: f64, recent: f64 }
    struct Sudden {
        level: f64,
        baseline: f64,
        floor: f64,
        variance: f64,
        steady_peak: f64,
        transition_peak: f64,
        limit: f64,
        transition: u64,
        episode: Option<Burst>,
    }
    struct Burst { rows: u64, calm: u64, is_accepted: bool, is_aside: bool }
    struct Offsets {
        average: f64,
        bounded: f64,
        value: f64,
        noise: f64,
        variance: f64,
        peak: f64,
        limit: f64,
        unit: f64,
    }
    struct Drift {
        column: usize,
        before: f64,
        during: f64,
        seen: f64,
        rows: u64,
        odd: u64,
        calm: u64,
        elsewhere: u64,
        worst: f64,
        steady: u64,
        is_accepted: bool,
    }
}
