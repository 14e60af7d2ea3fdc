//! Alerts: one for each fault of a machine.

mod command;
mod faults;
mod library;
mod plant;
mod report;
mod rig;
mod sensors;
