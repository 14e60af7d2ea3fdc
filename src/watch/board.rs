//! The plant as the watch knows it: machines, alerts, what users have done, and what is unsent.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    path::Path,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use indexmap::IndexMap;

use super::{
    action::{Action, Kind},
    case::Case,
    history,
    machine::Machine,
    notify::{Outbox, Receiver},
    store::{Record, Store},
};
use crate::{
    error::Result,
    job::{Messages, Status},
    metrics::lock,
    model::{Alert, AlertStatus, Id, MachineFinding, Overview, Reason},
    runtime::Sink,
};

/// How many closed alerts are kept, how many of them with close-ups, and how many actions.
pub(super) const ALERTS: usize = 10_000;
const PLOTTED: usize = 500;
const ACTIONS: usize = 10_000;

#[derive(Default)]
pub(super) struct Board {
    pub(super) run: Status,
    /// Whether the models have been restored, and looked at.
    pub(super) is_ready: bool,
    /// Whether the input had ended when they were last looked at.
    pub(super) has_ended: bool,
    pub(super) machines: BTreeMap<String, Machine>,
    /// In the order in which they opened or, if they have, closed.
    pub(super) cases: IndexMap<Id, Case>,
    /// Oldest first.
    pub(super) actions: VecDeque<Action>,
    pub(super) outbox: Outbox,
    /// How many slices each archive of a history may have.
    room: usize,
    store: Option<Store>,
}

impl Board {
    pub(super) fn new(receivers: &[Receiver]) -> Self {
        Self { outbox: Outbox::new(receivers), room: history::room(0, 0), ..Self::default() }
    }

    pub(super) fn restore(&mut self, folder: &Path, messages: &Messages) -> Result<()> {
        let (store, records) = Store::open(folder, messages)?;
        for record in records {
            match record {
                Record::Case(case) => _ = self.cases.insert(case.id, *case),
                Record::Action(action) => self.note(action),
                Record::Notice(notice) => self.outbox.restore(notice),
                Record::Sent { receiver, next } => self.outbox.restore_sent(receiver, next),
            }
        }
        self.store = Some(store);
        self.outbox.trim();
        self.prune();
        Ok(())
    }

    /// Whether the input comes as things happen, and is no recording.
    pub(super) fn is_live(&self) -> bool {
        let is_file = self.run.progress.as_ref().is_some_and(|it| it.bytes_total().is_some());
        !is_file && !self.has_ended
    }

    /// The alerts of a machine that are open.
    pub(super) fn open_cases<'a>(&'a self, machine: &'a Machine) -> impl Iterator<Item = &'a Case> {
        machine.followed.iter().filter_map(|id| self.cases.get(id)).filter(|case| case.is_open)
    }

    /// Takes the state of every machine that has a model.
    ///
    /// The models know best which alerts are open: they may have run unwatched, moved to another
    /// instance, or gone back to a checkpoint.
    pub(super) fn take_overviews(&mut self, overviews: Vec<(String, Overview)>) {
        let sensors = overviews.iter().map(|(_, it)| it.sensors).sum();
        (self.room, self.is_ready) = (history::room(overviews.len(), sensors), true);
        self.has_ended = self.run.has_ended.load(Relaxed);
        let latest = overviews.iter().filter_map(|it| it.1.time).max().filter(|_| !self.is_live());
        let (mut before, mut open) = (mem::take(&mut self.machines), Vec::new());
        let renew = |(name, mut overview): (String, Overview)| {
            let mut machine = before.remove(&name).unwrap_or_default();
            open.append(&mut overview.alerts);
            machine.update(overview, latest);
            (name, machine)
        };
        self.machines = overviews.into_iter().map(renew).collect();

        let closed = self.cases.values_mut().filter(|case| case.is_open);
        closed.for_each(|case| case.is_open = false);
        for (row, alert) in open.iter().filter_map(|row| Some((row, row.alert()?))) {
            match self.cases.get(&alert.id()) {
                Some(case) if case.reason.is_some() => {}
                Some(_) => self.update_case(row, alert),
                None => {
                    self.update_case(row, alert);
                    self.save_case(alert.id());
                }
            }
        }
    }

    fn take_row(&mut self, row: &MachineFinding) {
        let machine = match self.machines.get_mut(row.machine()) {
            Some(known) => known,
            None => self.machines.entry(row.machine().to_owned()).or_default(),
        };
        if let Some(alert) = row.alert() {
            return self.take_news(row, alert);
        }
        machine.score = Some(row.score());
        if !row.trace().is_empty() {
            machine.history.add(row.time(), row.trace(), self.room);
            let is_done = |id: &mut Id| !self.cases.get_mut(id).is_some_and(|it| it.follow(row));
            let done: Vec<_> = machine.followed.extract_if(.., is_done).collect();
            done.into_iter().for_each(|id| self.save_case(id));
        }
    }

    fn take_news(&mut self, row: &MachineFinding, alert: &Alert) {
        let id = alert.id();
        let is_repeat = self.cases.get(&id).is_some_and(|case| case.rows.contains(&row.id()));
        // The end of a run says nothing about the machine.
        if is_repeat || alert.status() == AlertStatus::Closed(Reason::InputEnded) {
            return;
        }
        self.update_case(row, alert);
        let Some((at, _, case)) = self.cases.get_full_mut(&id) else { return };
        // The notice is stored first, so that a kill between the two repeats it, not loses it.
        let notice = self.outbox.add(case, alert.status());
        notice.into_iter().for_each(|notice| self.record(Record::Notice(notice)));
        self.cases[at].rows.push(row.id());
        self.save_case(id);
        if !self.cases[at].is_open {
            self.cases.move_index(at, self.cases.len() - 1);
            self.prune();
        }
    }

    fn update_case(&mut self, row: &MachineFinding, alert: &Alert) {
        let Some(machine) = self.machines.get_mut(row.machine()) else { return };
        let case = self.cases.entry(alert.id()).or_insert_with(|| Case::new(row, alert));
        case.update(row, alert, &machine.history);
        if !machine.followed.contains(&case.id) {
            machine.followed.push(case.id);
        }
    }

    /// Drops what is past the limits.
    fn prune(&mut self) {
        let mut later = self.cases.values().filter(|case| !case.is_open).count();
        self.cases.retain(|_, case| {
            later -= usize::from(!case.is_open);
            if !case.is_open && later >= PLOTTED {
                case.close_ups = Vec::new();
            }
            case.is_open || later < ALERTS
        });
    }

    /// Notes an `action` that has been carried out.
    pub(super) fn log(&mut self, action: Action) {
        self.note(action.clone());
        self.record(Record::Action(action));
    }

    fn note(&mut self, action: Action) {
        let case = action.alert.and_then(|id| self.cases.get_mut(&id));
        if let Some(case) = case.filter(|_| action.kind == Kind::Acknowledge) {
            case.acknowledgement = Some(action.clone());
        }
        self.actions.drain(..(self.actions.len() + 1).saturating_sub(ACTIONS));
        self.actions.push_back(action);
    }

    /// The receiver whose URL has this hash has had all notices before `next`.
    pub(super) fn mark_sent(&mut self, receiver: u64, next: u64) {
        if self.outbox.mark_sent(receiver, next) {
            self.record(Record::Sent { receiver, next });
        }
    }

    fn save_case(&mut self, id: Id) {
        if let Some(case) = self.cases.get(&id).filter(|_| self.store.is_some()) {
            self.record(Record::Case(Box::new(case.clone())));
        }
    }

    /// Saves the close-ups that are still growing, as at the end of a run.
    pub(super) fn save_close_ups(&mut self) -> Result<()> {
        let fed = self.machines.values().filter(|machine| machine.score.is_some());
        let followed: Vec<_> = fed.flat_map(|machine| machine.followed.clone()).collect();
        followed.into_iter().for_each(|id| self.save_case(id));
        self.sync()
    }

    /// Stores a change that has been made.
    fn record(&mut self, record: Record) {
        let Self { store: Some(store), cases, actions, outbox, .. } = self else { return };
        store.add(&record, || {
            let sent =
                outbox.channels.iter().map(|it| Record::Sent { receiver: it.hash, next: it.next });
            (cases.values().map(|case| Record::Case(Box::new(case.clone()))))
                .chain(actions.iter().cloned().map(Record::Action))
                .chain(outbox.notices.iter().cloned().map(Record::Notice))
                .chain(sent)
        });
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        self.store.as_mut().map_or(Ok(()), Store::sync)
    }
}

/// As a run's sink, it is safe before each checkpoint, and so never behind the models.
#[derive(Clone)]
pub(super) struct SharedBoard(pub(super) Arc<Mutex<Board>>);

impl Sink<MachineFinding> for SharedBoard {
    fn write(&mut self, row: MachineFinding) -> Result<()> {
        lock(&self.0).take_row(&row);
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        lock(&self.0).sync().map(|()| Vec::new())
    }
}
