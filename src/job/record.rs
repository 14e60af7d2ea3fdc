//! A job's results, whatever it runs.

use serde::Serialize;

use crate::{
    cep::RuleResult,
    model::{Finding, MachineFinding},
};

/// One result of a job. It serialises as its row does, with the command's columns.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Record {
    /// A detector's row.
    Finding(Finding),
    /// A rule's result.
    Rule(RuleResult),
    /// A machine's score or alert.
    Machine(MachineFinding),
}

impl From<Finding> for Record {
    fn from(finding: Finding) -> Self {
        Self::Finding(finding)
    }
}

impl From<MachineFinding> for Record {
    fn from(finding: MachineFinding) -> Self {
        Self::Machine(finding)
    }
}

impl From<RuleResult> for Record {
    fn from(result: RuleResult) -> Self {
        Self::Rule(result)
    }
}
