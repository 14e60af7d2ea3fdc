//! A job that runs rules. The [`stage`] sends each event to its rules' groups, and takes new rules
//! from [`reload`].

mod reload;
mod run;
mod stage;

pub(super) use run::run;
