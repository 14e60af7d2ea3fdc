//! Splitter, tubes and merger. Knows no model and no format.
//!
//! A [`pipeline`] is started as a [`run`], which its caller steps or the [`driver`] takes through a
//! source. For each [`batch`], [`ingest`] has the [`router`] turn every key into a dense slot, a
//! row at a time if the batch has an [`outline`], and let event time pass on the [`clocks`], by which the [`schedule`] ticks and evicts keys.
//! A slot's state lives in a [`shard`], which an
//! [`executor`] runs. With one thread, that is done [`inline`]. With more, the [`dispatcher`] sends
//! the batch off as a [`round`]. The [`tubes`] [`deal`] it out, run each shard's [`work`], and
//! [`gather`] the results in stream order for the [`output`]. Under a latency budget, the [`autoscaler`] says
//! how many tubes there are.

mod autoscaler;
mod batch;
mod builder;
mod calls;
mod clocks;
mod deal;
mod dispatcher;
mod driver;
mod encoded;
mod executor;
mod fan_out;
mod gather;
mod ingest;
mod inline;
mod inspect;
mod journal;
mod keys;
mod merger;
mod outline;
mod output;
pub(crate) mod pace;
mod pipeline;
mod prefetch;
mod round;
mod round_robin;
mod route;
mod router;
mod run;
mod saving;
mod schedule;
mod settings;
mod shard;
pub mod sink;
mod snapshot;
mod sources;
mod splitter;
mod threads;
mod timer;
mod tubes;
mod work;

/// Where readings come from.
pub mod source {
    pub(crate) use super::sources::{POLL_TIMEOUT, refuse_partitions};
    pub use super::{
        journal::Journal,
        pace::{Arrivals, paced},
        sources::{Flow, Partitions, Rebalance, Source, channel, iter},
    };
}

pub use self::{
    batch::Batch,
    merger::{Merger, PassOn},
    pipeline::Pipeline,
    run::Run,
    sink::Sink,
    sources::{Flow, Source},
    splitter::{BySensor, Splitter},
};
pub(crate) use self::{
    batch::Origin,
    clocks::{Clocks, ClocksV2},
    driver::{Attendant, Checkpointer, NoCheckpoints},
    fan_out::FanOut,
    inspect::inspect,
    journal::{Journaling, OnSafe, Recording},
    keys::KeyEntry,
    outline::Outline,
    saving::Tally,
    settings::{MAX_THREADS, shards},
    shard::blame,
    sources::Rebalance,
    splitter::Stateful,
    threads::spawn_scoped,
};
