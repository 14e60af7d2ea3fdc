//! One sensor of a machine: its own detector and incidents, and its place in the machine's model.

use super::{Suspect, signal::Signal, suspect::Misfit, symptoms::Symptom};
use crate::{
    event::Sensor,
    learner::{Cause, Explanation},
    model::{Finding, Reason, SensorState},
};

#[derive(Clone, Debug)]
pub(super) struct Member<D> {
    pub(super) sensor: Sensor,
    pub(super) own: SensorState<D>,
    /// `None` until it has had a finite value.
    pub(super) signal: Option<Signal>,
    /// The number of the latest instant in which it had one.
    pub(super) heard: u64,
    pub(super) place: Option<Place>,
    /// Its open incident of odd values, and its open silence.
    pub(super) incidents: [Option<Box<Objection>>; 2],
}

/// Where a sensor stands in the machine's model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) group: usize,
    pub(super) column: usize,
    /// Whether the column holds its gain in an hour.
    pub(super) is_rate: bool,
}

/// An incident of a sensor's own, as its machine sees it.
#[derive(Clone, Debug)]
pub(super) struct Objection {
    pub(super) explanation: Explanation,
    /// Whether an alert has counted it.
    pub(super) is_gathered: bool,
    /// Whether it keeps an alert open by itself; `None` until its first review.
    pub(super) raises: Option<bool>,
    /// Why it has closed. It is kept for one more review, so that even the shortest has one.
    pub(super) reason: Option<Reason>,
}

impl<D> Member<D> {
    pub(super) fn new(sensor: Sensor, own: SensorState<D>) -> Self {
        Self { sensor, own, signal: None, heard: 0, place: None, incidents: [None, None] }
    }

    /// How it is off, by each of its own incidents that raises an alert.
    pub(super) fn symptoms(&self) -> impl Iterator<Item = Symptom> {
        let value = self.signal.as_ref().map(|signal| (signal.value, signal.value));
        self.incidents.iter().flatten().filter(|it| it.raises()).map(move |incident| {
            let is_silent = incident.explanation.cause() == Cause::Silence;
            Symptom { is_silent, values: value.filter(|_| !is_silent), ..Symptom::default() }
        })
    }

    /// Takes a row of the sensor's own incidents.
    pub(super) fn note(&mut self, finding: &Finding) {
        let Some(incident) = finding.incident() else { return };
        let open = &mut self.incidents[usize::from(incident.is_silence())];
        match (incident.reason(), open) {
            (None, open) => {
                let explanation = incident.explanation();
                let new = Objection { explanation, is_gathered: false, raises: None, reason: None };
                *open = Some(Box::new(new));
            }
            (reason, Some(objection)) => objection.reason = reason,
            // It opened in a run that had no alerts.
            (_, None) => {}
        }
    }
}

impl Objection {
    pub(super) fn raises(&self) -> bool {
        self.raises == Some(true)
    }

    pub(super) fn suspect(&self, sensor: &Sensor) -> Suspect {
        let misfit = Misfit::Incident(self.explanation);
        Suspect { sensor: sensor.clone(), misfit, is_rate: false, basis: None }
    }
}
