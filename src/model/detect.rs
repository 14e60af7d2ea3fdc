//! The operator that runs a [`Detector`] for each sensor.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    DetectionCounts,
    finding::{Finding, Numbering},
    footprint::Footprint,
    incident::IncidentRows,
};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    learner::{Detector, Emitter, Ending, Operator, Series, Ticks},
};

/// A detector is measured at its 8th reading, by when it has taken shape, and at every 64th after.
const MEASURED: (u64, u64) = (7, 64);

/// Which rows to make. It serialises in lower case, such as `anomalies`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Emit {
    /// A row for every anomalous reading.
    #[default]
    Anomalies,
    /// A row when a run of anomalies opens, and one when it closes.
    Incidents,
    /// A row for every reading.
    Scores,
    /// The rows of both `Scores` and `Incidents`, for a [`Report`](crate::report::Report).
    Trace,
    /// A row when a machine's alert opens, is updated and closes. [`Alerts`](super::Alerts) makes
    /// these rows and the next.
    Alerts,
    /// A row for each machine and time.
    MachineScores,
}

impl Emit {
    pub(crate) fn is_of_machines(self) -> bool {
        matches!(self, Self::Alerts | Self::MachineScores)
    }

    fn has_incidents(self) -> bool {
        matches!(self, Self::Incidents | Self::Trace)
    }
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
#[derive(Clone)]
pub struct Detect<F> {
    detector: F,
    emit: Emit,
    silence: Arc<SilenceLimit>,
    counts: Arc<DetectionCounts>,
}

/// Says how long each sensor may be silent.
type SilenceLimit = dyn Fn(&Sensor) -> Option<Duration> + Send + Sync;

impl<F> fmt::Debug for Detect<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detect").field("emit", &self.emit).finish_non_exhaustive()
    }
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>> Detect<F> {
    /// `detector` makes a sensor's detector on first sight.
    pub fn new(detector: F) -> Self {
        let silence: Arc<SilenceLimit> = Arc::new(|_| None);
        Self { detector, emit: Emit::default(), silence, counts: Arc::default() }
    }

    /// Which rows to make. By default, anomalies.
    #[must_use]
    pub fn emit(self, emit: Emit) -> Self {
        Self { emit, ..self }
    }

    /// With [`Emit::Incidents`], opens one when a sensor is silent for longer than its `limit`.
    ///
    /// That is noticed at the pipeline's next [`tick`](crate::Pipeline::tick), or else when the
    /// sensor is heard again.
    #[must_use]
    pub fn silence(
        self,
        limit: impl Fn(&Sensor) -> Option<Duration> + Send + Sync + 'static,
    ) -> Self {
        Self { silence: Arc::new(limit), ..self }
    }

    fn emit_incident(&self, finding: Finding, out: &mut Emitter<'_, Finding>) {
        self.counts.add_incident(&finding);
        out.emit(finding);
    }

    pub(crate) fn counts(&self) -> Arc<DetectionCounts> {
        Arc::clone(&self.counts)
    }
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>> Operator for Detect<F> {
    type State = SensorState<D>;
    type Output = Finding;

    fn init(&self, sensor: &Sensor) -> Result<SensorState<D>> {
        if self.emit.is_of_machines() {
            return Err(Error::usage("these are rows of machines, which `Alerts` makes"));
        }
        Ok(SensorState {
            numbering: Numbering::new(),
            incidents: IncidentRows::default(),
            silence: (self.silence)(sensor),
            detector: (self.detector)(sensor)?,
            footprint: Footprint::default(),
        })
    }

    #[inline]
    fn process(
        &self,
        state: &mut SensorState<D>,
        reading: &Reading,
        out: &mut Emitter<'_, Finding>,
    ) -> Result<()> {
        let ordinal = state.numbering.next(reading);
        let verdict = state.detector.observe(reading.sample());
        let is_anomaly = verdict.is_some_and(|verdict| verdict.is_anomaly());
        self.counts.add_verdicts(ordinal.index + 1, verdict.is_some(), is_anomaly.into());
        if ordinal.index % MEASURED.1 == MEASURED.0 {
            state.footprint.set(state.detector.size(), &self.counts.bytes);
        }
        if self.emit == Emit::Trace {
            out.emit(Finding::new(reading, ordinal, verdict).in_state(state.detector.state()));
        }
        if self.emit.has_incidents() {
            let mut emit = |finding| self.emit_incident(finding, out);
            if let Some(limit) = state.silence {
                // A gap can end before any tick has fallen in it.
                state.incidents.check_silence(reading.sensor(), reading.clock(), limit, &mut emit);
            }
            state.incidents.observe(reading, ordinal, verdict, &state.detector, emit);
        } else if self.emit == Emit::Scores || is_anomaly {
            out.emit(Finding::new(reading, ordinal, verdict));
        }
        Ok(())
    }

    fn prefers_series(&self) -> bool {
        true
    }

    /// Most readings report nothing, and here they cost little more than their numbering.
    fn process_series(
        &self,
        state: &mut SensorState<D>,
        mut series: Series<'_, Sensor, f64, Finding>,
    ) -> bool {
        if self.emit != Emit::Anomalies {
            return false;
        }
        let SensorState { numbering, detector, footprint, .. } = state;
        let (samples, mut unnumbered) = (series.readings(), series.readings().enumerate());
        let mut anomalies = 0;
        let judged = detector.observe_series(samples.map(Reading::sample), |wanted, verdict| {
            for (at, reading) in unnumbered.by_ref() {
                let ordinal = numbering.next(reading);
                if at == wanted {
                    anomalies += 1;
                    return series.emit(at, Finding::new(reading, ordinal, Some(verdict)));
                }
            }
        });
        let Some(any_judged) = judged else { return false };
        unnumbered.for_each(|(_, reading)| _ = numbering.next(reading));
        self.counts.add_verdicts(numbering.count, any_judged, anomalies);
        footprint.set(detector.size(), &self.counts.bytes);
        true
    }

    fn advance(
        &self,
        sensor: &Sensor,
        state: &mut SensorState<D>,
        now: Timestamp,
        out: &mut Emitter<'_, Finding>,
    ) -> Result<()> {
        if let (true, Some(limit)) = (self.emit.has_incidents(), state.silence) {
            state.incidents.tracker.set_clock(now);
            state.incidents.check_silence(sensor, now, limit, |row| self.emit_incident(row, out));
        }
        Ok(())
    }

    fn ticks(&self, sensor: &Sensor) -> Ticks {
        let limit = (self.silence)(sensor).filter(|_| self.emit.has_incidents());
        limit.map_or(Ticks::Never, Ticks::AfterSilence)
    }

    fn interrupt(&self, _: &Sensor, state: &mut SensorState<D>) -> Result<()> {
        state.incidents.tracker.excuse_gap();
        Ok(())
    }

    fn resume(&self, sensor: &Sensor, state: &mut SensorState<D>) -> Result<()> {
        state.silence = (self.silence)(sensor);
        state.detector.retune((self.detector)(sensor)?)?;
        state.footprint.set(state.detector.size(), &self.counts.bytes);
        Ok(())
    }

    fn finish(
        &self,
        sensor: &Sensor,
        mut state: SensorState<D>,
        why: Ending,
        out: &mut Emitter<'_, Finding>,
    ) -> Result<()> {
        if self.emit.has_incidents() {
            state.incidents.finish(sensor, why.into(), |finding| out.emit(finding));
        }
        Ok(())
    }
}

/// All that [`Detect`] keeps of a sensor.
#[derive(Clone, Debug)]
pub struct SensorState<D> {
    pub(super) numbering: Numbering,
    pub(super) incidents: IncidentRows,
    pub(super) silence: Option<Duration>,
    pub(super) detector: D,
    pub(super) footprint: Footprint,
}

impl<D> SensorState<D> {
    /// The sensor's detector, for a [query](crate::Run::query) to look at or to change.
    pub fn detector(&mut self) -> &mut D {
        &mut self.detector
    }
}
