//! Starts a run's threads, in a scope or without one, and waits for them.

use std::{
    convert::Infallible,
    io,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, Scope, ScopedJoinHandle},
};

use crate::error::{Error, Result};

type Body<'a> = Box<dyn FnOnce() + Send + 'a>;
type Spawner<'a> = Box<dyn Fn(String, Body<'a>) -> Result<()> + Send + 'a>;

/// Dropping it waits until every thread has ended and has let go of what it shared.
pub(super) struct Threads<'a> {
    spawner: Spawner<'a>,
    /// Each thread holds a clone, so `ended` disconnects when the last is done.
    running: Option<Sender<Infallible>>,
    ended: Receiver<Infallible>,
}

impl Threads<'static> {
    pub(super) fn unscoped() -> Self {
        Self::new(Box::new(|name, body| {
            thread::Builder::new().name(name).spawn(body).map(drop).map_err(not_started)
        }))
    }
}

impl<'a> Threads<'a> {
    pub(super) fn scoped(scope: &'a Scope<'a, '_>) -> Self {
        Self::new(Box::new(|name, body| spawn_scoped(scope, name, body).map(drop)))
    }

    fn new(spawner: Spawner<'a>) -> Self {
        let (running, ended) = mpsc::channel();
        Self { spawner, running: Some(running), ended }
    }

    pub(super) fn spawn(&self, name: String, body: impl FnOnce() + Send + 'a) -> Result<()> {
        let running = self.running.clone();
        let body = move || {
            body();
            drop(running);
        };
        (self.spawner)(name, Box::new(body))
    }
}

impl Drop for Threads<'_> {
    fn drop(&mut self) {
        self.running = None;
        let Err(_) = self.ended.recv();
    }
}

pub(crate) fn spawn_scoped<'a, T: Send + 'a>(
    scope: &'a Scope<'a, '_>,
    name: String,
    body: impl FnOnce() -> T + Send + 'a,
) -> Result<ScopedJoinHandle<'a, T>> {
    thread::Builder::new().name(name).spawn_scoped(scope, body).map_err(not_started)
}

fn not_started(error: io::Error) -> Error {
    Error::from(error).at("starting a thread")
}
