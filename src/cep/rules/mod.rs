//! Rules from a TOML file, and the operator that runs them.
//!
//! [`file`](mod@file) makes a [`rule`] of each entry, with its [`formula`]s. The [`book`] holds
//! those in force, and deals each event to its groups. The [`operator`] keeps a [`group`] for each.
//!
//! The design follows Stefanidis et al., "Distributed Complex Event Processing in Multiclouds".

mod book;
mod file;
mod formula;
mod group;
mod operator;
mod rule;

pub(crate) use book::{Book, Input};
pub(crate) use operator::{Counts, Derived, Rules};
