//! Forecasts of a series.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Predicts the next value of a series, such as an arrival rate, from its recent values.
///
/// ```
/// use streamlearner::metrics::Forecast;
///
/// let (mut average, mut smoothed) = (Forecast::moving_average(2)?, Forecast::smoothing(0.75)?);
/// assert_eq!(average.predict(), None);
/// for rate in [8.0, 16.0, 30.0] {
///     average.observe(rate);
///     smoothed.observe(rate);
/// }
/// assert_eq!((average.predict(), smoothed.predict()), (Some(23.0), Some(26.0)));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast(Method);

/// Users may have stored this through serde, so its variants and fields must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Method {
    Average { length: usize, recent: VecDeque<f64> },
    Smoothing { weight: f64, level: Option<f64> },
}

impl Forecast {
    /// The mean of the last `length` values.
    ///
    /// # Errors
    /// If `length` is 0.
    pub fn moving_average(length: usize) -> Result<Self> {
        if length == 0 {
            return Err(Error::parameter("a moving average's length", "at least 1", length));
        }
        Ok(Self(Method::Average { length, recent: VecDeque::new() }))
    }

    /// Simple exponential smoothing, in which the newest value has this `weight`.
    ///
    /// # Errors
    /// Unless `weight` is above 0 and at most 1.
    pub fn smoothing(weight: f64) -> Result<Self> {
        if !(weight > 0.0 && weight <= 1.0) {
            return Err(Error::parameter("a smoothing weight", "above 0 and at most 1", weight));
        }
        Ok(Self(Method::Smoothing { weight, level: None }))
    }

    /// Takes the series' next value. One that is not finite is ignored.
    pub fn observe(&mut self, value: f64) {
        match &mut self.0 {
            _ if !value.is_finite() => {}
            Method::Average { length, recent } => {
                if recent.len() >= *length {
                    recent.pop_front();
                }
                recent.push_back(value);
            }
            Method::Smoothing { weight, level } => {
                *level = Some(level.map_or(value, |old| *weight * value + (1.0 - *weight) * old));
            }
        }
    }

    /// The value expected next; `None` before the first.
    pub fn predict(&self) -> Option<f64> {
        match &self.0 {
            // Summed afresh: a running sum would keep the rounding error of a long-gone spike.
            Method::Average { recent, .. } => {
                (!recent.is_empty()).then(|| recent.iter().sum::<f64>() / recent.len() as f64)
            }
            Method::Smoothing { level, .. } => *level,
        }
    }
}

/// Smoothing with a weight of 0.5.
impl Default for Forecast {
    fn default() -> Self {
        Self(Method::Smoothing { weight: 0.5, level: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spikes_and_gaps_leave_no_trace() {
        let mut average = Forecast::moving_average(2).unwrap();
        [1e300, 1.0, f64::NAN, 2.0].into_iter().for_each(|value| average.observe(value));
        assert_eq!(average.predict(), Some(1.5));
    }

    #[test]
    fn impossible_settings_are_refused() {
        assert!(Forecast::moving_average(0).is_err());
        assert!([0.0, 1.1, f64::NAN].iter().all(|&weight| Forecast::smoothing(weight).is_err()));
    }
}
