//! Splitter, tubes and merger. Knows no model and no format.
//!
//! A [`run`] has its [`front`] take batches from the source. The [`router`] turns each key into
//! a dense slot, and lets event time pass on the [`clocks`]. A slot's state lives in a [`shard`].
//! With one thread there is one shard, run [`inline`]. With more, the [`dealer`] cuts each
//! batch into one job for each shard, which makes a [`round`]; the [`tubes`] run the jobs; and
//! the [`merger`] puts each round's results back in order. Under a latency budget, the
//! [`sizer`] says how many tubes there are. A [`chain`] joins runs, each to the next by a [`link`].

mod batch;
mod builder;
mod chain;
mod clocks;
mod dealer;
mod front;
mod inline;
mod inspect;
mod link;
mod merger;
pub(crate) mod pace;
mod pipeline;
mod round;
mod round_robin;
mod router;
mod run;
mod shard;
pub mod sink;
mod sizer;
pub mod source;
mod splitter;
mod tubes;

pub use batch::Batch;
pub(crate) use batch::Origin;
pub use chain::Chain;
pub(crate) use inspect::inspect;
pub use merger::Merger;
pub use pipeline::Pipeline;
pub(crate) use pipeline::{MAX_THREADS, shards};
#[cfg(feature = "kafka")]
pub(crate) use run::Run;
pub use sink::Sink;
pub use source::{Flow, Source};
pub(crate) use {
    clocks::Clocks,
    merger::PassOn,
    router::Entry,
    run::Paused,
    shard::blame,
    splitter::{BySensor, Splitter, Stateful},
};

use crate::metrics::lock;
