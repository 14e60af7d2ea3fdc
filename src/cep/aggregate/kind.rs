//! The aggregates, and their names.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, within};

/// A number that sums up the values in a window.
///
/// It displays as, and parses from, its name in lower case, or `p95` for a percentile.
///
/// The last three count each distinct value. They are exact in a sliding window. Any other
/// window keeps at most 65,536 distinct values, in about 2 MB; when there are more, it drops
/// as few of the values' last binary digits as it must.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Aggregate {
    /// How many values there are.
    Count,
    /// Their sum.
    Sum,
    /// The lowest.
    Min,
    /// The highest.
    Max,
    /// Their mean.
    Average,
    /// The sum of each distinct value times its probability, which comes to the average.
    Expected,
    /// The mean squared distance from the average.
    Variance,
    /// The share of the values that equal the latest.
    Probability,
    /// How many different values there are.
    Distinct,
    /// A percentile, from 0 to 100, interpolated between the two nearest values.
    Percentile(f64),
    // An aggregate is stored by its position and its name, so new ones go here.
}

const NAMES: [(&str, Aggregate); 9] = [
    ("count", Aggregate::Count),
    ("sum", Aggregate::Sum),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("average", Aggregate::Average),
    ("expected", Aggregate::Expected),
    ("variance", Aggregate::Variance),
    ("probability", Aggregate::Probability),
    ("distinct", Aggregate::Distinct),
];

impl Aggregate {
    pub(super) fn check(self) -> Result<Self> {
        if let Self::Percentile(percent) = self {
            within("percentile", percent, 0.0..=100.0)?;
        }
        Ok(self)
    }
}

impl FromStr for Aggregate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = NAMES.iter().find(|(name, _)| *name == text).map(|&(_, aggregate)| aggregate);
        let percentile = || text.strip_prefix('p')?.parse().ok().map(Self::Percentile);
        named.or_else(percentile).map(Self::check).unwrap_or_else(|| {
            let names = NAMES.map(|(name, _)| name).join(", ");
            let expected = format_args!("{names} or a percentile such as p95");
            Err(Error::parameter("aggregate", expected, format_args!("{text:?}")))
        })
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percentile(percent) => f.pad(&format!("p{percent}")),
            _ => f.pad(NAMES.iter().find(|(_, it)| it == self).ok_or(fmt::Error)?.0),
        }
    }
}
