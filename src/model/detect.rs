//! The operator that runs a [`Detector`] for each sensor.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Tally,
    finding::{Finding, Numbering},
};
use crate::{
    error::Result,
    event::{Reading, Sensor},
    learner::{Detector, Emitter, Operator},
};

/// Which rows [`Detect`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// A row for every anomalous reading
    #[default]
    Anomalies,
    /// A row for every reading
    Scores,
}

/// Runs one [`Detector`] for each sensor, and reports [`Finding`]s.
///
/// ```
/// use streamlearner::model::{Debs, Detect, Parameters};
/// use streamlearner::{Pipeline, generate::Factory};
///
/// let parameters = Parameters::builder().window(30).clusters(4).build()?;
/// let mut findings = Vec::new();
/// Pipeline::builder()
///     .operator(Detect::new(|_sensor| Ok(Debs::new(parameters))))
///     .run(Factory::builder().rows(300).build()?, &mut findings)?;
/// assert!(findings.iter().all(|finding| finding.score() > 1.0 - parameters.threshold()));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Detect<F> {
    detector: F,
    emit: Emit,
    tally: Arc<Tally>,
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>> Detect<F> {
    /// `detector` makes a sensor's detector on first sight.
    pub fn new(detector: F) -> Self {
        Self { detector, emit: Emit::default(), tally: Arc::default() }
    }

    /// Which rows to make. By default, anomalies.
    #[must_use]
    pub fn emit(self, emit: Emit) -> Self {
        Self { emit, ..self }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn tally(&self) -> Arc<Tally> {
        Arc::clone(&self.tally)
    }
}

/// All that [`Detect`] keeps of a sensor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch<D> {
    numbering: Numbering,
    detector: D,
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>> Operator for Detect<F> {
    type State = Watch<D>;
    type Output = Finding;

    fn init(&self, sensor: &Sensor) -> Result<Watch<D>> {
        Ok(Watch { numbering: Numbering::new(), detector: (self.detector)(sensor)? })
    }

    #[inline]
    fn process(
        &self,
        watch: &mut Watch<D>,
        reading: &Reading,
        out: &mut Emitter<'_, Finding>,
    ) -> Result<()> {
        let place = watch.numbering.next(reading);
        let verdict = watch.detector.observe(reading.sample());
        self.tally.count(place.index, verdict.as_ref());
        if self.emit == Emit::Scores || verdict.is_some_and(|verdict| verdict.is_anomaly()) {
            out.emit(Finding::new(reading, place, verdict));
        }
        Ok(())
    }
}
