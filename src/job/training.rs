//! Trains machines on files that are known to be good, before a job watches its input.

use std::{
    collections::BTreeMap,
    mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use serde::de::DeserializeOwned;
use wildmatch::WildMatch;

use super::{Job, Messages, Models, left_out, models::BuiltIn, session::Session};
use crate::{
    codec,
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    learner::{Emitter, Ending, Operator},
    model::{Adaptive, Alerts, Emit, MACHINE_WARM_UP, MachineState, Window},
    report::text::counted,
    runtime::{Flow, Pipeline, sink},
};

/// How many machines that the good files lack are named.
const WARNINGS: u64 = 5;

/// What the good files have taught: each machine's state in its stored form.
#[derive(Default)]
pub(super) struct Trained {
    machines: Arc<BTreeMap<String, Vec<u8>>>,
    untrained: AtomicU64,
}

impl Trained {
    /// Learns from the files of `--train-on`, one after another.
    pub(super) fn on_files<D: BuiltIn>(session: &Session<'_>, models: &Models) -> Result<Self> {
        let (job, messages) = (session.job, &session.messages);
        if job.train_on.is_empty() {
            return Ok(Self::default());
        }
        let learning = models.training_for(Window::Time(Duration::MAX));
        let alerts = Self::default().alerts::<D>(job, &learning)?;
        let pipeline = Pipeline::builder().by_machine().operator(alerts.emit(Emit::Alerts));
        let pipeline = pipeline.threads(job.threads()).max_sensors(job.max_sensors);
        let mut machines = BTreeMap::new();
        thread::scope(|scope| {
            let mut run = pipeline.start_scoped(scope, sink::for_each(drop))?;
            for path in &job.train_on {
                let one = Job { inputs: vec![path.clone()], rejects: None, ..job.clone() };
                let files = one.open_files(models.metadata.as_ref(), messages)?;
                let progress = files.progress();
                let mut source = one.in_order(files, messages);
                while run.step(&mut models.without_missing(&mut source))? != Flow::End {
                    if session.stop.load(Relaxed) {
                        return Err(Error::other("stopped while training; nothing was saved"));
                    }
                }
                messages.report_order(&source.report());
                left_out(&progress).for_each(|line| messages.warn(line));
                for key in run.keys() {
                    run.query(&key, MachineState::rewind)?;
                }
            }
            for key in run.keys() {
                let taken = run.query(&key, |state| mem::replace(state, MachineState::new([])))?;
                if let Some(state) = taken.filter(MachineState::is_ready) {
                    machines.insert(key.machine().to_owned(), codec::encode(&state)?);
                }
            }
            run.stop()
        })?;
        if machines.is_empty() {
            let cause = format!("--train-on needs at least {MACHINE_WARM_UP} rows of a machine");
            return Err(Error::input(cause));
        }
        messages.say(format_args!("trained {}", counted(machines.len() as u64, "machine")));
        Ok(Self { machines: Arc::new(machines), ..Self::default() })
    }

    /// The job's operator. It learns no more of the machines that have been trained.
    pub(super) fn alerts<D: BuiltIn>(
        &self,
        job: &Job,
        models: &Models,
    ) -> Result<Alerts<impl Fn(&Sensor) -> Result<D> + Send + Sync + use<D>>> {
        let both = [models.clone(), models.training_for(Window::Count(Adaptive::WARM_UP))];
        let settings = [both[0].machine_settings()?, both[1].machine_settings()?];
        let machines = Arc::clone(&self.machines);
        let choose = move |machine: &str| usize::from(machines.contains_key(machine));
        let make = {
            let choose = choose.clone();
            move |sensor: &Sensor| both[choose(sensor.machine())].make(sensor)
        };
        let groups: Vec<_> = job.group.iter().map(|it| (it.clone(), WildMatch::new(it))).collect();
        let group = move |sensor: &Sensor| {
            let found = groups.iter().find(|(_, pattern)| pattern.matches(sensor.name()));
            found.map_or_else(String::new, |(name, _)| name.clone())
        };
        Ok(Alerts::new(models.detect_with(make, Emit::Incidents))
            .settings(move |machine| settings[choose(machine)])
            .group_by(group)
            .max_sensors(job.max_sensors))
    }
}

/// An `operator` whose machines start from what they were `trained` to.
pub(super) struct Pretrained<'a, O> {
    pub(super) operator: O,
    pub(super) trained: &'a Trained,
    pub(super) messages: Messages,
}

impl<O: Operator<State: DeserializeOwned>> Operator for Pretrained<'_, O> {
    type State = O::State;
    type Output = O::Output;

    fn init(&self, key: &Sensor) -> Result<O::State> {
        let Trained { machines, untrained } = self.trained;
        if let Some(saved) = machines.get(key.machine()) {
            let mut state = codec::decode(saved)?;
            return self.resume(key, &mut state).map(|()| state);
        }
        if !machines.is_empty() && untrained.fetch_add(1, Relaxed) < WARNINGS {
            self.messages.warn(format_args!(
                "--train-on has too few rows of machine {:?}, so it learns as it goes",
                key.machine()
            ));
        }
        self.operator.init(key)
    }

    #[inline]
    fn process(
        &self,
        state: &mut O::State,
        reading: &Reading,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.operator.process(state, reading, out)
    }

    fn advance(
        &self,
        key: &Sensor,
        state: &mut O::State,
        now: Timestamp,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.operator.advance(key, state, now, out)
    }

    fn interrupt(&self, key: &Sensor, state: &mut O::State) -> Result<()> {
        self.operator.interrupt(key, state)
    }

    fn resume(&self, key: &Sensor, state: &mut O::State) -> Result<()> {
        self.operator.resume(key, state)
    }

    fn finish(
        &self,
        key: &Sensor,
        state: O::State,
        why: Ending,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.operator.finish(key, state, why, out)
    }
}
