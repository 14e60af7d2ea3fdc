//! The operator that watches each machine.

use std::{fmt, sync::Arc, time::Duration};

use super::{
    AlertStatus, MachineFinding, MachineRow, MachineState,
    finding::score,
    learner::{RowClosures, RowLearner},
    member::Member,
    relations::Regression,
    review::Occasion,
    signal::Signal,
};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    learner::{Detector, Emitter, Ending, Operator},
    model::{AdaptiveSettings, Detect, DetectionCounts, Emit, Finding, Id, SensorState},
};

/// The kind, in an [`Id`], of a machine's score.
const SCORE: u64 = 3;

/// Learns how each machine's sensors move together, and reports [`MachineFinding`]s.
///
/// It needs a pipeline that is split [`by_machine`](crate::Pipeline::by_machine).
///
/// ```
/// use streamlearner::model::{Adaptive, Alerts, Detect};
/// use streamlearner::{Pipeline, generate::Factory};
///
/// let pumps = Factory::builder().pumps().rows(6_000).faults(1).build()?;
/// let mut rows = Vec::new();
/// Pipeline::builder()
///     .by_machine()
///     .operator(Alerts::new(Detect::new(|_sensor| Ok(Adaptive::default()))))
///     .run(pumps.clone(), &mut rows)?;
///
/// let fault = pumps.faults().next().unwrap();
/// let first = rows.iter().find(|row| row.time() >= fault.start()).unwrap();
/// assert_eq!(first.sensors()[0], *fault.sensor());
/// println!("{}", first.alert().unwrap().explanation());
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub struct Alerts<F, L = Regression> {
    pub(super) sensors: Detect<F>,
    learner: L,
    options: Options,
}

struct Options {
    emit: Emit,
    settings: Box<dyn Fn(&str) -> AdaptiveSettings + Send + Sync>,
    group: Box<dyn Fn(&Sensor) -> String + Send + Sync>,
    max_sensors: usize,
    keeps_mutes: bool,
    counts: Arc<DetectionCounts>,
}

impl<F, L> fmt::Debug for Alerts<F, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alerts").field("emit", &self.options.emit).finish_non_exhaustive()
    }
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>> Alerts<F> {
    /// `sensors` gives each sensor a detector of its own, whose incidents an alert gathers.
    pub fn new(sensors: Detect<F>) -> Self {
        let options = Options {
            emit: Emit::Alerts,
            settings: Box::new(|_| AdaptiveSettings::default()),
            group: Box::new(|_| String::new()),
            max_sensors: usize::MAX,
            keeps_mutes: false,
            counts: sensors.counts(),
        };
        Self { sensors: sensors.emit(Emit::Incidents), learner: Regression, options }
    }

    /// Uses a model of your own in place of the built-in regression.
    ///
    /// `model` makes one for rows like the given, and again if the sensors change. `predict` gets a
    /// row's values, and overwrites each with what it should have been. `train` then gets the row,
    /// unless it was an anomaly. The scales of the errors, the limits and the blame are learnt as
    /// for the built-in model.
    pub fn with_model<M, N, T, P>(
        self,
        model: N,
        train: T,
        predict: P,
    ) -> Alerts<F, RowClosures<N, T, P>>
    where
        N: Fn(&MachineRow) -> M,
        T: Fn(&mut M, &MachineRow),
        P: Fn(&M, &MachineRow, &mut [f64]),
    {
        let Self { sensors, options, .. } = self;
        Alerts { sensors, learner: RowClosures { model, train, predict }, options }
    }
}

impl<F, L> Alerts<F, L> {
    /// Which rows to make: [`Emit::Alerts`], as by default, or [`Emit::MachineScores`].
    /// [`Emit::Trace`] makes both.
    #[must_use]
    pub fn emit(mut self, emit: Emit) -> Self {
        self.options.emit = emit;
        self
    }

    /// Gives each machine, by its name, a sensitivity and a training period. A period that is a
    /// number counts the machine's rows. The sensors' own detectors have their own settings.
    #[must_use]
    pub fn settings(
        mut self,
        settings: impl Fn(&str) -> AdaptiveSettings + Send + Sync + 'static,
    ) -> Self {
        self.options.settings = Box::new(settings);
        self
    }

    /// Models together only those of a machine's sensors for which `group` gives the same name.
    #[must_use]
    pub fn group_by(mut self, group: impl Fn(&Sensor) -> String + Send + Sync + 'static) -> Self {
        self.options.group = Box::new(group);
        self
    }

    /// Fails the run rather than let one machine have more sensors than this.
    pub(crate) fn max_sensors(mut self, limit: usize) -> Self {
        self.options.max_sensors = limit;
        self
    }

    /// Keeps the mutes of restored machines. Only a run that is watched may, since no other would
    /// ever end them.
    pub(crate) fn keep_mutes(mut self, keeps_mutes: bool) -> Self {
        self.options.keeps_mutes = keeps_mutes;
        self
    }

    pub(crate) fn counts(&self) -> Arc<DetectionCounts> {
        Arc::clone(&self.options.counts)
    }
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>, L: RowLearner> Alerts<F, L> {
    /// Closes the open instant, if there is one, and judges the row that it may end.
    fn close(
        &self,
        key: &Sensor,
        machine: &mut MachineState<D, L::Model>,
        out: &mut Emitter<'_, MachineFinding>,
    ) {
        if !machine.scan.is_open {
            return;
        }
        let is_row = machine.scan.close();
        if is_row {
            machine.end_row(&self.learner, &self.options.group);
            self.options.counts.add_row(machine.rows, || machine.is_judged());
            if self.options.emit == Emit::Trace {
                machine.trace();
            }
        }
        machine.review(key, &self.learner, Occasion::Instant { is_row }, |row| self.tell(row, out));
    }

    pub(super) fn tell(&self, row: MachineFinding, out: &mut Emitter<'_, MachineFinding>) {
        if row.alert().is_some_and(|alert| alert.status() == AlertStatus::Opened) {
            self.options.counts.add_alert();
        }
        if self.options.emit != Emit::MachineScores {
            out.emit(row);
        }
    }

    /// No more readings will come for the machine's present time, so its score is final.
    pub(crate) fn end_time(
        &self,
        key: &Sensor,
        machine: &mut MachineState<D, L::Model>,
        out: &mut Emitter<'_, MachineFinding>,
    ) {
        self.close(key, machine, out);
        let time = machine.scan.time;
        if let Some(pending) = machine.pending.take().filter(|_| self.options.emit != Emit::Alerts)
        {
            out.emit(MachineFinding {
                reading: Reading::new(key.clone(), time, score(pending.evidence)),
                id: Id::new(key, time, machine.rank, SCORE),
                sensors: pending.sensors,
                alert: None,
                trace: std::mem::take(&mut machine.scratch.trace),
            });
        }
    }

    #[cold]
    fn admit(&self, machine: &mut MachineState<D, L::Model>, sensor: &Sensor) -> Result<usize> {
        let limit = self.options.max_sensors;
        if machine.members.len() >= limit {
            let cause = format!("its machine has more than {limit} sensors; raise --max-sensors");
            return Err(Error::input(cause));
        }
        let mut own = self.sensors.init(sensor)?;
        if machine.controls.is_frozen {
            own.detector.freeze();
        }
        machine.members.push(Member::new(sensor.clone(), own));
        Ok(machine.members.len() - 1)
    }
}

/// Has a member's own detector do `work`, and notes the incidents that come of it.
#[inline]
fn with_own<D>(
    member: &mut Member<D>,
    work: impl FnOnce(&Sensor, &mut SensorState<D>, &mut Emitter<'_, Finding>) -> Result<()>,
) -> Result<()> {
    let mut rows = Vec::new();
    work(&member.sensor, &mut member.own, &mut Emitter::new(&mut rows))?;
    rows.iter().for_each(|row| member.note(row));
    Ok(())
}

impl<D: Detector, F: Fn(&Sensor) -> Result<D>, L: RowLearner> Operator for Alerts<F, L> {
    type State = MachineState<D, L::Model>;
    type Output = MachineFinding;

    fn init(&self, key: &Sensor) -> Result<Self::State> {
        if !key.name().is_empty() {
            return Err(Error::usage("alerts need a pipeline that is split `.by_machine()`"));
        }
        if !matches!(self.options.emit, Emit::Alerts | Emit::MachineScores | Emit::Trace) {
            return Err(Error::usage("these are rows of sensors, which `Detect` makes"));
        }
        let mut machine = MachineState::new([]);
        self.resume(key, &mut machine).map(|()| machine)
    }

    #[inline]
    fn process(
        &self,
        machine: &mut Self::State,
        reading: &Reading,
        out: &mut Emitter<'_, MachineFinding>,
    ) -> Result<()> {
        if machine.controls.is_muted(reading.sensor()) {
            machine.leave_out(reading);
            return Ok(());
        }
        let at = match machine.find(reading.sensor()) {
            Some(at) => at,
            None => self.admit(machine, reading.sensor())?,
        };
        let time = machine.scan.place(reading.clock());
        if !machine.scan.admits(time, machine.members[at].heard) {
            let instant = Reading::new(Sensor::new(reading.sensor().machine(), ""), time, 0.0);
            if time == machine.scan.time {
                self.close(instant.sensor(), machine, out);
            } else {
                self.end_time(instant.sensor(), machine, out);
            }
            let before = Some(machine.scan.time).filter(|&before| before != Timestamp::MIN);
            machine.age =
                machine.age.saturating_add(before.map_or(Duration::ZERO, |it| time.since(it)));
            machine.rank = machine.numbering.next(&instant).rank;
            machine.scan.open(time);
        }

        let member = &mut machine.members[at];
        with_own(member, |_, own, out| self.sensors.process(own, reading, out))?;
        if reading.value().is_finite() {
            machine.scan.hear(&mut member.heard);
            match &mut member.signal {
                Some(signal) => signal.add(reading.clock(), reading.value()),
                None => member.signal = Some(Signal::new(reading.clock(), reading.value())),
            }
        }
        Ok(())
    }

    fn advance(
        &self,
        key: &Sensor,
        machine: &mut Self::State,
        now: Timestamp,
        out: &mut Emitter<'_, MachineFinding>,
    ) -> Result<()> {
        if now == machine.scan.time {
            return Ok(());
        }
        self.end_time(key, machine, out);
        for member in machine.members.iter_mut().filter(|it| !machine.controls.is_muted(&it.sensor))
        {
            with_own(member, |sensor, own, out| self.sensors.advance(sensor, own, now, out))?;
        }
        machine.review(key, &self.learner, Occasion::Tick(now), |row| self.tell(row, out));
        Ok(())
    }

    fn interrupt(&self, _: &Sensor, machine: &mut Self::State) -> Result<()> {
        machine
            .members
            .iter_mut()
            .try_for_each(|it| self.sensors.interrupt(&it.sensor, &mut it.own))
    }

    fn resume(&self, key: &Sensor, machine: &mut Self::State) -> Result<()> {
        machine.scratch.settings = (self.options.settings)(key.machine());
        machine.controls.mutes.retain(|_| self.options.keeps_mutes);
        for Member { sensor, own, .. } in &mut machine.members {
            self.sensors.resume(sensor, own)?;
            if machine.controls.is_frozen {
                own.detector.freeze();
            }
        }
        Ok(())
    }

    fn finish(
        &self,
        key: &Sensor,
        mut machine: Self::State,
        why: Ending,
        out: &mut Emitter<'_, MachineFinding>,
    ) -> Result<()> {
        self.end_time(key, &mut machine, out);
        let (now, closed) = (machine.scan.time, AlertStatus::Closed(why.into()));
        for mut alert in machine.alerts.into_iter().flatten() {
            self.tell(alert.tell(key, now, closed), out);
        }
        Ok(())
    }
}
