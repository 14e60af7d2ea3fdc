//! The adaptive detector's settings, checked once.

use std::time::Duration;

use crate::{
    error::{Error, Result, within},
    model::Window,
};

pub(super) const WARM_UP: usize = 96;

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
}

impl Default for AdaptiveSettings {
    fn default() -> Self {
        Self { sensitivity: 1.0, training: None }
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
    /// before it has warmed up. By default it never stops.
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

    /// How readily it raises an alarm.
    pub fn sensitivity(&self) -> f64 {
        self.sensitivity
    }

    /// The period after which it stops learning, if there is one.
    pub fn training(&self) -> Option<Window> {
        self.training
    }
}
