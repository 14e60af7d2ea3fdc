//! Learns a model for every sensor in a stream, online, and reports when a machine behaves oddly.
//!
//! ```text
//! source → splitter ─┬─ tube: shaper → trainer → predictor ─┬─ merger → sink
//!                    └─ tube: …                             ┘
//! ```
//!
//! A [`Pipeline`] keeps one model for each [`Sensor`], spreads the models over threads, and gives
//! their results in the order of the stream. They are the same for any number of threads.
//!
//! ```
//! use streamlearner::model::{Adaptive, Detect, Emit, Finding};
//! use streamlearner::{Pipeline, generate::Factory, sink};
//!
//! let readings = Factory::builder().machines(2).rows(1000).faults(4).build()?;
//! let summary = Pipeline::builder()
//!     .operator(Detect::new(|_sensor| Ok(Adaptive::default())).emit(Emit::Incidents))
//!     .threads(2)
//!     .run(readings, sink::for_each(|row: Finding| {
//!         if let Some(incident) = row.incident().filter(|incident| incident.is_open()) {
//!             println!("{}: {}", row.sensor(), incident.explanation());
//!         }
//!     }))?;
//! assert!(summary.results() > 0);
//! # Ok::<(), streamlearner::Error>(())
//! ```
//!
//! # Where to look
//!
//! | to | see |
//! |---|---|
//! | do all that the command does | [`job`] |
//! | plug in a model of your own | [`Pipeline`] for closures; [`Learner`], [`Detector`] and [`Operator`] |
//! | use a built-in detector, with or without a pipeline | [`model`] |
//! | judge a machine as a whole, by the built-in model or your own | [`model::Alerts`] |
//! | write rules over windows and patterns | [`cep`] |
//! | read files or brokers | [`connector`], [`format`](mod@format); [`source`] and [`sink`] for memory |
//! | push readings in, and look at the models meanwhile | [`Run`] |
//! | go on after a restart | [`state`] |
//! | score a model against labels | [`evaluate`], [`generate`] |
//! | see where time goes, and size a deployment | [`Summary`], [`metrics`], [`capacity`] |
//!
//! # Features
//!
//! `cli` (the command), `mqtt`, `amqp`, `parquet` and `excel` are on by default, and `kafka` is off.
//!
//! The design is that of C. Mayer, R. Mayer and M. Abdo, "StreamLearner: Distributed Incremental
//! Machine Learning on Event Streams", DEBS 2017.

// Some crate-private items serve only the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod chain;
mod codec;
mod error;
mod event;
mod learner;
mod runtime;

pub mod capacity;
pub mod cep;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod connector;
pub mod evaluate;
pub mod format;
pub mod generate;
pub mod job;
pub mod metrics;
pub mod model;
pub mod report;
#[cfg(feature = "cli")]
mod serve;
pub mod state;
#[cfg(feature = "cli")]
mod watch;

pub use chain::Chain;
pub use error::{Error, ErrorKind, Result};
pub use event::{Reading, Sample, Sensor, Timestamp};
pub use learner::{
    Cause, Detector, Emitter, Ending, Explanation, Learner, Operator, Order, Ticks, Verdict,
};
pub use metrics::Summary;
pub use runtime::{
    Batch, BySensor, Flow, Merger, PassOn, Pipeline, Run, Sink, Source, Splitter, sink, source,
};
