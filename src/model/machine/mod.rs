//! Judges a machine as a whole, and raises one alert for each fault.
//!
//! The [`operator`] gives each reading to its sensor's [`member`], whose own detector sees it too.
//! The [`scan`] says when the readings make a [`row`]. Each [`group`] of sensors has a model, by
//! default of their [`relations`], that says what the row should have been, and a [`judge`] that
//! weighs the errors. A [`review`] joins the groups' evidence and the sensors' own incidents into
//! the machine's score and its [`alert`], and gives the [`blame`]. A [`survey`] finds the groups of a large machine.
//!
//! Whoever watches a machine gets an [`overview`] of it, and their [`commands`] set its
//! [`controls`]. An event that they have called normal is known again by its [`symptoms`].

mod alert;
mod blame;
mod commands;
mod controls;
mod finding;
mod group;
mod judge;
mod learner;
mod member;
mod operator;
mod overview;
mod relations;
mod review;
mod row;
mod scan;
mod signal;
mod splitter;
mod state;
mod stored;
mod survey;
mod suspect;
mod symptoms;

pub(crate) use self::{
    controls::{Control, Mute},
    finding::Comparison,
    group::MACHINE_WARM_UP,
    overview::{Knowledge, Overview, SensorKnowledge},
    suspect::rounded,
    symptoms::Symptoms,
};
pub use self::{
    finding::{Alert, AlertStatus, MachineFinding},
    operator::Alerts,
    relations::Relations,
    row::MachineRow,
    splitter::ByMachine,
    state::MachineState,
    suspect::Suspect,
};
