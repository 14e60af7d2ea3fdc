//! What the page, the API and the notifications share, and how they reach the models.

use std::{
    sync::{MutexGuard, mpsc::SyncSender},
    time::Duration,
};

use axum::http::StatusCode;
use tokio::{sync::oneshot, time::timeout};

use super::{
    action::{Action, Kind, Refusal, Request},
    board::{Board, SharedBoard},
    supervisor::Errand,
};
use crate::{
    metrics::lock,
    model::{Id, Knowledge},
    report::LocalTime,
};

/// How long a view waits for the models, and how long an action waits for them to be saved.
const LOOK_TIME: Duration = Duration::from_secs(2);
const ACTION_TIME: Duration = Duration::from_secs(50);

pub(super) struct Site {
    pub(super) board: SharedBoard,
    pub(super) errands: SyncSender<Errand>,
    pub(super) local: LocalTime,
    /// Where people reach the page, with no slash at the end.
    pub(super) public_url: String,
}

impl Site {
    pub(super) fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board.0)
    }

    pub(super) fn link(&self, alert: Id) -> String {
        format!("{}/alerts/{alert}", self.public_url)
    }

    /// What a machine's model has learnt, unless the run is too busy to say.
    pub(super) async fn knowledge(&self, machine: &str) -> Option<Knowledge> {
        let (reply, answer) = oneshot::channel();
        self.errands.try_send(Errand::Look(machine.to_owned(), reply)).ok()?;
        timeout(LOOK_TIME, answer).await.ok()?.ok()
    }

    /// Does what `user` asks, and returns once that is saved.
    pub(super) async fn act(&self, request: Request, user: String) -> Result<Action, Refusal> {
        let action = request.check(user, &self.local, |alert| {
            self.board().case(alert).map(|case| (case.id, case.machine.clone()))
        })?;
        if action.kind == Kind::Acknowledge {
            // It needs no model, so it works even while the run waits for its output.
            let mut board = self.board();
            board.log(action.clone());
            let failed = |error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, format!("{error}"));
            return board.sync().map(|()| action).map_err(failed);
        }
        let busy = |cause: &str| Refusal(StatusCode::SERVICE_UNAVAILABLE, cause.into());
        let (reply, answer) = oneshot::channel();
        let errand = Errand::Act(action.clone(), reply);
        self.errands.try_send(errand).map_err(|_| busy("the run is busy; nothing was done"))?;
        match timeout(ACTION_TIME, answer).await {
            Ok(Ok(outcome)) => outcome.map(|()| action),
            _ => Err(busy("the run has not confirmed the action; the log will show if it is done")),
        }
    }
}
