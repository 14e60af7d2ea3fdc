//! The live page of a job that raises alerts, its API, and its notifications.
//!
//! All that is shown is on one [`board`], behind one lock. The run's rows and the [`supervisor`]
//! keep that up to date, and a [`store`] keeps it across restarts. The [`page`] and the [`api`]
//! read it, once a client has [`access`]. An [`action`] goes to the supervisor, which carries it
//! out between two batches. Threads that [`notify`] empty the board's outbox.

mod access;
mod action;
mod api;
mod board;
mod case;
mod demo;
mod history;
mod machine;
mod metrics;
mod notify;
mod page;
mod query;
mod site;
mod store;
mod supervisor;
mod wording;

use std::{
    net::TcpListener,
    path::PathBuf,
    sync::{Arc, Mutex, mpsc},
};

use axum::middleware::from_fn_with_state;

pub(crate) use self::{access::Access, demo::demo, notify::Receiver};
use self::{
    board::{Board, SharedBoard},
    site::Site,
    supervisor::{Errand, Supervisor},
};
use crate::{
    error::Result,
    job::{Fleet, Messages, Status, Supervision},
    metrics::lock,
    report::{LocalTime, text::counted},
    serve::{self, Page},
};

/// The most errands that may wait for the supervisor.
const ERRANDS: usize = 64;

pub(crate) struct Settings {
    pub(crate) access: Access,
    pub(crate) local: LocalTime,
    pub(crate) receivers: Vec<Receiver>,
    /// The job's folder of state.
    pub(crate) state: Option<PathBuf>,
    pub(crate) messages: Messages,
}

pub(crate) struct Watch {
    settings: Settings,
    board: SharedBoard,
    errands: mpsc::SyncSender<Errand>,
}

impl Watch {
    /// A watch, and the part of it that its job needs.
    pub(crate) fn new(settings: Settings) -> (Self, Supervision<'static>) {
        let board = SharedBoard(Arc::new(Mutex::new(Board::new(&settings.receivers))));
        let (errands, waiting) = mpsc::sync_channel(ERRANDS);
        let mut supervisor = Supervisor::new(board.clone(), waiting);
        let attend = Box::new(move |fleet: &mut dyn Fleet| supervisor.attend(fleet));
        (
            Self { settings, board: board.clone(), errands },
            Supervision { sink: Box::new(board), attend },
        )
    }

    /// Adds the plant's figures to those of the run.
    pub(crate) fn metrics(&self) -> impl Fn(&mut Page) + Clone + Send + Sync + use<> {
        let board = self.board.clone();
        move |page| metrics::add(page, &lock(&board.0))
    }

    /// Restores the board, and begins to serve and to notify. The job holds its state by now.
    pub(crate) fn start(&self, listener: TcpListener, run: Status) -> Result<()> {
        let Settings { access, local, receivers, state, messages } = &self.settings;
        {
            let mut board = lock(&self.board.0);
            board.run = run.clone();
            state.as_deref().map_or(Ok(()), |folder| board.restore(folder, messages))?;
        }
        let site = Arc::new(Site {
            board: self.board.clone(),
            errands: self.errands.clone(),
            local: local.clone(),
            public_url: access.url(),
        });
        for receiver in receivers {
            notify::start(receiver.clone(), Arc::clone(&site), messages.clone())?;
        }
        let routes = page::routes().nest("/api", api::routes()).with_state(site);
        let routes = routes.merge(serve::monitoring(run, self.metrics()));
        serve::start(
            listener,
            routes.layer(from_fn_with_state(Arc::new(access.clone()), access::guard)),
        )?;
        messages.say(format_args!("the page is at http://{}/", access.address));
        Ok(())
    }

    /// Saves the board, and says what has not been sent.
    pub(crate) fn finish(&self) -> Result<()> {
        let (mut board, Settings { state, messages, .. }) = (lock(&self.board.0), &self.settings);
        let fate = if state.is_some() {
            "are kept for the next run"
        } else {
            "are lost, as there is no --state"
        };
        for channel in &board.outbox.channels {
            let waiting = board.outbox.waiting(channel).len() as u64;
            if waiting > 0 {
                let notices = counted(waiting, "notice");
                messages
                    .warn(format_args!("{} lacks {notices}; unsent notices {fate}", channel.name));
            }
        }
        board.save_close_ups()
    }
}
