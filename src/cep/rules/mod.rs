//! Rules from a TOML file, and the operator that runs them.
//!
//! [`file`](mod@file) makes a [`rule`] of each entry, with its [`formula`]s. The [`rule_set`] holds
//! those in force, and routes each event to its groups. The [`operator`] keeps a [`group`] for each.
//!
//! The design follows Stefanidis et al., "Distributed Complex Event Processing in Multiclouds".

mod file;
mod formula;
mod group;
mod operator;
mod rule;
mod rule_set;
mod stored;

pub use self::operator::RuleResult;
pub(crate) use self::{
    operator::{Counts, Rules},
    rule_set::{GroupInput, RuleSet},
};
