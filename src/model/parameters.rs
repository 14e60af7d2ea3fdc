//! The settings of the k-means and Markov models, checked once.

use std::fmt::Display;

use super::Window;
use crate::error::{Error, Result, within};

/// Valid settings for [`Debs`](super::Debs) and [`Incremental`](super::Incremental).
///
/// ```
/// use streamlearner::model::Parameters;
///
/// let shared = Parameters::builder().window(100).transitions(3).build()?;
/// let one_sensor = shared.to_builder().clusters(7).threshold(0.001).build()?;
/// assert_eq!((one_sensor.transitions(), one_sensor.clusters()), (3, 7));
///
/// let error = Parameters::builder().clusters(0).build().unwrap_err();
/// assert_eq!(error.to_string(), "clusters must be from 1 to 1000, found 0");
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    pub(super) window: Window,
    pub(super) clusters: usize,
    pub(super) transitions: usize,
    pub(super) max_iterations: usize,
    pub(super) threshold: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            window: Window::Count(10),
            clusters: 3,
            transitions: 5,
            max_iterations: 50,
            threshold: 0.005,
        }
    }
}

impl Parameters {
    /// The most clusters that a model can have.
    pub const MAX_CLUSTERS: usize = 1_000;

    /// The most rounds of k-means that can be allowed for one reading.
    pub const MAX_ITERATIONS: usize = 1_000_000;

    /// Starts from the defaults.
    pub fn builder() -> ParametersBuilder {
        Self::default().to_builder()
    }

    /// Starts from these settings.
    pub fn to_builder(self) -> ParametersBuilder {
        ParametersBuilder(self)
    }

    /// How far back the model looks (W).
    pub fn window(&self) -> Window {
        self.window
    }

    /// The most clusters, and so states, that the readings are sorted into (K).
    pub fn clusters(&self) -> usize {
        self.clusters
    }

    /// The number of transitions in a sequence (N).
    pub fn transitions(&self) -> usize {
        self.transitions
    }

    /// The most rounds of k-means for one reading (M).
    pub fn max_iterations(&self) -> usize {
        self.max_iterations
    }

    /// A sequence whose probability is strictly below this is an anomaly.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    pub(super) fn set_threshold(&mut self, threshold: f64) -> Result<()> {
        *self = self.to_builder().threshold(threshold).build()?;
        Ok(())
    }

    /// Adopts the `fresh` settings, unless they differ in what a saved model depends on.
    pub(super) fn retune(&mut self, fresh: Self) -> Result<()> {
        unchanged("window", self.window, fresh.window)?;
        unchanged("clusters", self.clusters, fresh.clusters)?;
        unchanged("transitions", self.transitions, fresh.transitions)?;
        unchanged("max-iterations", self.max_iterations, fresh.max_iterations)?;
        *self = fresh;
        Ok(())
    }
}

/// [`Parameters`] that have yet to be checked.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ParametersBuilder(Parameters);

impl ParametersBuilder {
    /// How far back the model looks: a count, a `Duration` or a [`Window`]. Default: 10 readings.
    pub fn window(self, window: impl Into<Window>) -> Self {
        Self(Parameters { window: window.into(), ..self.0 })
    }

    /// The most clusters that the readings are sorted into. Default: 3.
    pub fn clusters(self, clusters: usize) -> Self {
        Self(Parameters { clusters, ..self.0 })
    }

    /// The number of transitions in a sequence. Default: 5.
    pub fn transitions(self, transitions: usize) -> Self {
        Self(Parameters { transitions, ..self.0 })
    }

    /// The most rounds of k-means for one reading. Default: 50.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self(Parameters { max_iterations, ..self.0 })
    }

    /// The probability below which a sequence is an anomaly. Default: 0.005.
    pub fn threshold(self, threshold: f64) -> Self {
        Self(Parameters { threshold, ..self.0 })
    }

    /// Checks the settings.
    ///
    /// # Errors
    ///
    /// Names the first setting that is impossible or past its limit.
    pub fn build(self) -> Result<Parameters> {
        let Parameters { window, clusters, transitions, max_iterations, threshold } = self.0;
        let refuse_window = |expected: &str| Err(Error::parameter("window", expected, window));
        match window {
            Window::Count(count) if count > Window::MAX_COUNT => {
                return refuse_window(&format!("at most {} readings", Window::MAX_COUNT));
            }
            Window::Count(count) if count <= transitions => {
                return refuse_window(&format!("larger than transitions ({transitions})"));
            }
            Window::Time(length) if length.is_zero() => return refuse_window("longer than 0s"),
            _ => {}
        }
        within("transitions", transitions, 1..=window.limit().saturating_sub(1).max(1))?;
        within("clusters", clusters, 1..=Parameters::MAX_CLUSTERS)?;
        within("max-iterations", max_iterations, 1..=Parameters::MAX_ITERATIONS)?;
        within("threshold", threshold, 0.0..=1.0)?;
        Ok(self.0)
    }
}

fn unchanged<T: PartialEq + Display>(name: &str, saved: T, fresh: T) -> Result<()> {
    if saved == fresh {
        return Ok(());
    }
    let cause = format!("the state was saved with {name} {saved}, but this run has {name} {fresh}");
    Err(Error::usage(cause))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn impossible_settings_are_refused_by_name() {
        let defaults = Parameters::builder();
        let timed = defaults.window(Duration::from_secs(1));
        for (name, builder) in [
            ("window", defaults.window(5)),
            ("window", defaults.window(0)),
            ("window", defaults.window(usize::MAX)),
            ("window", defaults.window(Duration::ZERO)),
            ("transitions", defaults.transitions(0)),
            ("transitions", timed.transitions(Window::MAX_TIMED)),
            ("clusters", defaults.clusters(0)),
            ("clusters", defaults.clusters(usize::MAX)),
            ("max-iterations", defaults.max_iterations(0)),
            ("threshold", defaults.threshold(f64::NAN)),
            ("threshold", defaults.threshold(-0.1)),
            ("threshold", defaults.threshold(1.1)),
        ] {
            let error = builder.build().unwrap_err().to_string();
            assert!(error.starts_with(&format!("{name} must be")), "{error}");
        }
    }

    #[test]
    fn the_edges_are_allowed() {
        let least = Parameters::builder().window(2).transitions(1).clusters(1).max_iterations(1);
        assert!(least.threshold(0.0).build().is_ok());
        assert!(least.window(Window::MAX_COUNT).threshold(1.0).build().is_ok());
        assert_eq!(Parameters::builder().build().unwrap(), Parameters::default());
    }
}
