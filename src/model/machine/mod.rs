//! Judges a machine as a whole, and raises one alert for each fault.
//!
//! The [`operator`] gives each reading to its sensor's [`member`], whose own detector sees it too.
//! The [`scan`] says when the readings make a [`row`]. Each [`group`] of sensors has a model, by
//! default of their [`relations`], that says what the row should have been, and a [`judge`] that
//! weighs the errors. A [`review`] joins the groups' evidence and the sensors' own incidents into
//! the machine's score and its [`alert`]. A [`survey`] finds the groups of a large machine.

mod alert;
mod finding;
mod group;
mod judge;
mod learner;
mod member;
mod operator;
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

pub(crate) use self::group::MACHINE_WARM_UP;
pub use self::{
    finding::{Alert, AlertStatus, MachineFinding},
    operator::Alerts,
    relations::Relations,
    row::MachineRow,
    splitter::ByMachine,
    state::MachineState,
    suspect::Suspect,
};
