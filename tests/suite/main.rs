//! The tests that need nothing but this checkout, a module for each topic.
//!
//! They share one binary, since each further one would compile and link the library's generics again.

#[path = "../common/mod.rs"]
mod common;

mod adaptive;
mod aggregates;
mod alerts;
mod capacity;
mod chain;
mod checkpoints;
mod debs_sample;
mod evaluate;
mod event_time;
mod files;
mod formats;
mod generate;
mod harness;
mod incidents;
mod input;
mod instruments;
mod job;
mod latency;
mod metrics;
mod models;
mod order;
mod output;
mod partitions;
mod patterns;
mod pipeline;
mod release;
mod replay;
mod report;
mod results;
mod resume;
mod rules;
mod run;
mod scaling;
mod scripts;
mod selections;
mod source_state;
mod state;
mod stored_forms;
mod throughput;
mod tuning;
mod watch;
