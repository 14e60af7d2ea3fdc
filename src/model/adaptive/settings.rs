//! The adaptive detector's settings, checked once.

use std::{ops::RangeInclusive, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result, within},
    model::Window,
};

pub(super) const WARM_UP: usize = 96;

/// The lengths that a history may have. In a shorter one, long shapes have nothing to match.
pub(super) const HISTORIES: RangeInclusive<usize> = 256..=32_768;

/// The way in which a sensor must go wrong to be reported. It serialises in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// Higher than expected.
    Up,
    /// Lower than expected.
    Down,
}

impl Direction {
    pub(super) fn of(difference: f64) -> Self {
        if difference > 0.0 { Self::Up } else { Self::Down }
    }
}

/// Valid settings for [`Adaptive`](super::Adaptive). The defaults suit most sensors.
///
/// ```
/// use std::time::Duration;
/// use streamlearner::model::AdaptiveSettings;
///
/// let week = Duration::from_secs(7 * 24 * 3600);
/// let settings = AdaptiveSettings::default().with_sensitivity(0.5)?.with_training(week)?;
/// assert_eq!(settings.sensitivity(), 0.5);
///
/// let error = settings.with_sensitivity(0.0).unwrap_err();
/// assert_eq!(error.to_string(), "sensitivity must be from 0.01 to 100, found 0");
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdaptiveSettings {
    pub(super) sensitivity: f64,
    pub(super) training: Option<Window>,
    pub(super) history: usize,
    pub(super) wraps_at: Option<f64>,
    pub(super) direction: Option<Direction>,
}

impl Default for AdaptiveSettings {
    fn default() -> Self {
        Self { sensitivity: 1.0, training: None, history: 2_048, wraps_at: None, direction: None }
    }
}

impl AdaptiveSettings {
    /// How readily it raises an alarm: at 2, half the evidence is enough. Default: 1.
    ///
    /// # Errors
    ///
    /// If it is not from 0.01 to 100.
    pub fn with_sensitivity(self, sensitivity: f64) -> Result<Self> {
        within("sensitivity", sensitivity, 0.01..=100.0)?;
        Ok(Self { sensitivity, ..self })
    }

    /// Stops learning after a sensor's first so many readings, or its first so long, but not
    /// before it has warmed up. Those readings are taken to be good, and raise no alarm.
    /// By default it never stops.
    ///
    /// # Errors
    ///
    /// If that is fewer readings than [`WARM_UP`](super::Adaptive::WARM_UP), or no time at all.
    pub fn with_training(self, period: impl Into<Window>) -> Result<Self> {
        match period.into() {
            period @ (Window::Count(..WARM_UP) | Window::Time(Duration::ZERO)) => {
                let expected = format!("at least {WARM_UP} readings, or a time");
                Err(Error::parameter("train-for", expected, period))
            }
            period => Ok(Self { training: Some(period), ..self }),
        }
    }

    /// How many `readings` back it compares shapes. Each takes 6 bytes. At 0 it keeps no history
    /// at all, and so knows neither shapes, the calendar nor slow wear. Default: 2,048.
    ///
    /// # Errors
    ///
    /// If it is neither 0 nor from 256 to 32,768.
    pub fn with_history(self, readings: usize) -> Result<Self> {
        if readings == 0 || HISTORIES.contains(&readings) {
            return Ok(Self { history: readings, ..self });
        }
        let expected = format!("0, or from {} to {}", HISTORIES.start(), HISTORIES.end());
        Err(Error::parameter("history", expected, readings))
    }

    /// Says that values wrap around after a `turn`, such as 360 for a heading, or 65,536 for a
    /// counter of 16 bits.
    ///
    /// # Errors
    ///
    /// If it is not a positive number.
    pub fn with_wraps_at(self, turn: f64) -> Result<Self> {
        if !(turn.is_normal() && turn > 0.0) {
            return Err(Error::parameter("wraps-at", "a positive number", turn));
        }
        Ok(Self { wraps_at: Some(turn), ..self })
    }

    /// Reports only what goes in this `direction`, and a sensor that stays put for too long.
    #[must_use]
    pub fn with_direction(self, direction: Direction) -> Self {
        Self { direction: Some(direction), ..self }
    }

    /// How readily it raises an alarm.
    pub fn sensitivity(&self) -> f64 {
        self.sensitivity
    }

    /// The period after which it stops learning, if there is one.
    pub fn training(&self) -> Option<Window> {
        self.training
    }
}
