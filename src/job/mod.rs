//! All that the command does, from a plain description of a run.
//!
//! A [`Job`] holds what the command's flags say. A [`Runner`] carries it out, and can
//! take a source and a sink of your own.
//!
//! ```
//! use streamlearner::job::{Job, Record, Runner};
//! use streamlearner::{generate::Factory, sink};
//!
//! let job: Job = serde_json::from_str(r#"{"model": "debs", "tuning": {"window": 30}}"#).unwrap();
//! let mut records: Vec<Record> = Vec::new();
//! Runner::new(&job).source(Factory::builder().rows(300).build()?).sink(&mut records).run()?;
//! assert!(serde_json::to_string(&records[0]).unwrap().contains(r#""probability":"#));
//! # Ok::<(), streamlearner::Error>(())
//! ```

mod alerts;
#[cfg(feature = "_broker")]
mod broker;
mod description;
mod detect;
#[cfg(feature = "_embed")]
#[doc(hidden)]
pub mod embed;
mod evaluation;
mod feed;
mod fleet;
mod input;
mod messages;
mod missing;
mod models;
mod output;
mod overrides;
mod page;
mod paths;
mod record;
mod replay;
mod rules;
mod runner;
mod session;
mod status;
mod supervision;
mod sweep;
pub(crate) mod text;
mod training;
mod tuning;

pub use self::{
    description::{ForecastMethod, Job},
    messages::Message,
    missing::MissingValues,
    record::Record,
    runner::Runner,
    tuning::{ModelKind, Tuning},
};
pub(crate) use self::{
    evaluation::Evaluation,
    messages::{Messages, left_out},
    models::{Models, with_detector},
    output::Rows,
    paths::refuse_overwriting,
    status::Status,
    supervision::{Fleet, Supervision},
    sweep::SweepPlan,
};
