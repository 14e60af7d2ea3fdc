//! Error codes that a sensor sends in place of a reading, such as -127 from a broken probe.

use std::{
    fmt,
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    event::Sensor,
    runtime::Batch,
};

const MOST: usize = 4;

/// Up to four values that stand for no reading. It parses from, and displays as, `-127,85`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct MissingValues([Option<f64>; MOST]);

/// The ways in which a job's file may give them.
#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    One(f64),
    Several(Vec<f64>),
    Text(String),
}

impl MissingValues {
    fn of(values: &[f64]) -> Result<Self, String> {
        if values.len() > MOST || values.iter().any(|value| !value.is_finite()) {
            return Err(format!("expected up to {MOST} finite numbers"));
        }
        Ok(Self(std::array::from_fn(|at| values.get(at).copied())))
    }

    /// Reads numbers parted by commas, also between the brackets of a TOML array.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let cells = text.trim_matches(['[', ']']).split_terminator(',');
        let values: Result<Vec<f64>, _> = cells.map(|cell| cell.trim().parse()).collect();
        Self::of(&values.map_err(|_| "expected a number, or several parted by commas")?)
    }

    fn values(self) -> impl Iterator<Item = f64> {
        self.0.into_iter().flatten()
    }
}

impl FromStr for MissingValues {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|cause| Error::usage(format!("missing-value {text:?}: {cause}")))
    }
}

impl fmt::Display for MissingValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.values().format(","))
    }
}

impl From<MissingValues> for String {
    fn from(values: MissingValues) -> Self {
        values.to_string()
    }
}

impl TryFrom<Written> for MissingValues {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::One(value) => Self::of(&[value]),
            Written::Several(values) => Self::of(&values),
            Written::Text(text) => Self::parse(&text),
        }
    }
}

/// Takes missing values out of batches, as if their cells had been empty, and counts them.
#[derive(Clone, Debug, Default)]
pub(super) struct MissingFilter {
    /// The codes of all sensors together, sorted. Few readings have one, so few need a look-up.
    codes: Vec<f64>,
    dropped: Arc<AtomicU64>,
}

impl MissingFilter {
    pub(super) fn new(all: impl Iterator<Item = MissingValues>) -> Self {
        let codes = all.flat_map(MissingValues::values).sorted_by(f64::total_cmp).dedup().collect();
        Self { codes, dropped: Arc::default() }
    }

    /// Drops the readings whose value is among those that `codes_of` gives for their sensor.
    pub(super) fn apply(
        &self,
        batch: &mut Batch,
        codes_of: impl Fn(&Sensor) -> Option<MissingValues>,
    ) {
        if self.codes.is_empty() {
            return;
        }
        let before = batch.readings.len();
        batch.retain(|reading| {
            let value = reading.value();
            let is_code = |codes: MissingValues| codes.values().contains(&value);
            !(self.codes.contains(&value) && codes_of(reading.sensor()).is_some_and(is_code))
        });
        if !batch.replayed {
            self.dropped.fetch_add((before - batch.readings.len()) as u64, Relaxed);
        }
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}
