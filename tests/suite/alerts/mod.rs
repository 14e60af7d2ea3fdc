//! Alerts: one for each fault of a machine.

mod command;
