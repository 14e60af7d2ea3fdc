//! Works on the models between two batches: carries out actions, and sees how each machine is.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::{
    action::{Action, Kind, Refusal, now},
    board::SharedBoard,
};
use crate::{
    error::Result,
    job::Fleet,
    metrics::lock,
    model::{Control, Knowledge, Reason},
};

/// The stream waits for a visit, so the next comes after this many times as long, within bounds.
const PAUSES: u32 = 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);

type Reply = oneshot::Sender<Result<(), Refusal>>;

pub(super) enum Errand {
    Act(Action, Reply),
    Look(String, oneshot::Sender<Knowledge>),
}

pub(super) struct Supervisor {
    board: SharedBoard,
    errands: mpsc::Receiver<Errand>,
    due: Instant,
    /// Those whose actions are being saved.
    unconfirmed: Vec<Reply>,
}

impl Supervisor {
    pub(super) fn new(board: SharedBoard, errands: mpsc::Receiver<Errand>) -> Self {
        Self { board, errands, due: Instant::now(), unconfirmed: Vec::new() }
    }

    /// Says whether it has changed a model. The board is not locked while it uses the `fleet`,
    /// since the rows that are under way need it.
    pub(super) fn attend(&mut self, fleet: &mut dyn Fleet) -> Result<bool> {
        self.unconfirmed.drain(..).for_each(|reply| _ = reply.send(Ok(())));
        let began = Instant::now();
        if began < self.due {
            return Ok(false);
        }
        for errand in self.errands.try_iter().collect::<Vec<_>>() {
            match errand {
                Errand::Act(action, reply) => match self.act(fleet, action)? {
                    Ok(()) => self.unconfirmed.push(reply),
                    refusal => _ = reply.send(refusal),
                },
                Errand::Look(machine, reply) => {
                    _ = fleet.knowledge(&machine)?.map(|it| reply.send(it))
                }
            }
        }
        let (mut overviews, now, mut has_muted) = (fleet.overviews()?, now(), false);
        for (machine, overview) in &overviews {
            if overview.mutes.iter().any(|mute| mute.is_due(now)) {
                fleet.control(machine, Control::Clock(now))?.transpose()?;
                has_muted = true;
            }
        }
        if has_muted {
            overviews = fleet.overviews()?;
        }
        lock(&self.board.0).take_overviews(overviews);
        self.due = Instant::now() + (PAUSES * began.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        Ok(has_muted || !self.unconfirmed.is_empty())
    }

    fn act(&self, fleet: &mut dyn Fleet, action: Action) -> Result<Result<(), Refusal>> {
        let (machine, sensor) = (&action.machine, action.sensor.clone());
        let outcome = match (action.kind, action.alert) {
            (Kind::Normal, Some(alert)) => {
                let known = lock(&self.board.0).cases.get(&alert).map(|case| {
                    let has_passed = case.reason == Some(Reason::Recovered);
                    (case.symptoms.clone(), has_passed.then(|| case.time.since(case.start)))
                });
                let (symptoms, lasted) = known.unwrap_or_default();
                fleet.control(machine, Control::Excuse { alert, symptoms, lasted })
            }
            (Kind::NotNormal, Some(alert)) => fleet.control(machine, Control::Unexcuse { alert }),
            (Kind::Mute, _) => {
                let (from, until) = (action.from.unwrap_or(action.time), action.until);
                fleet.control(machine, Control::Mute { sensor, from, until })
            }
            (Kind::Unmute, _) => fleet.control(machine, Control::Unmute { sensor }),
            (Kind::Freeze, _) => fleet.control(machine, Control::Freeze),
            (Kind::Resume, _) => fleet.control(machine, Control::Resume),
            (Kind::Reset, _) => fleet.reset(machine),
            (Kind::Acknowledge | Kind::Normal | Kind::NotNormal, _) => Ok(Some(Ok(()))),
        };
        Ok(match outcome? {
            Some(Ok(())) => {
                lock(&self.board.0).log(action);
                Ok(())
            }
            Some(Err(cause)) => Err(Refusal(StatusCode::CONFLICT, cause.to_string())),
            None => Err(Refusal::no_such("machine")),
        })
    }
}
