//! A job's results, whatever it runs.

use serde::Serialize;

use crate::{
    cep::RuleResult,
    event::{Sensor, Timestamp},
    format::{Cell, Row},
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

impl Row for Record {
    fn cells(&self, put: impl FnMut(Cell<'_>)) {
        match self {
            Self::Finding(row) => row.cells(put),
            Self::Rule(row) => row.cells(put),
            Self::Machine(row) => row.cells(put),
        }
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        match self {
            Self::Finding(row) => row.about(),
            Self::Rule(row) => row.about(),
            Self::Machine(row) => row.about(),
        }
    }

    fn finding(&self) -> Option<&Finding> {
        if let Self::Finding(finding) = self { Some(finding) } else { None }
    }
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
