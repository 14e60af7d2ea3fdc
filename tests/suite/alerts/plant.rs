//! A folder of generated pumps, in which to run the command.

#![cfg(feature = "cli")]

use std::{fs, process::Command};

use itertools::Itertools;
use tempfile::TempDir;

use crate::common::{Ran, Run, streamlearner};

pub(super) struct Plant(pub(super) TempDir);

impl Plant {
    /// A folder with the pumps of these flags in `in.csv`, and their faults in `faults.csv`.
    pub(super) fn new(flags: &str) -> Self {
        let plant = Self(TempDir::new().unwrap());
        plant.run(&format!("generate --pumps {flags} -o in.csv --labels faults.csv")).ok();
        plant
    }

    pub(super) fn command(&self, words: &str) -> Command {
        let mut command = streamlearner(words);
        command.current_dir(&self.0);
        command
    }

    pub(super) fn run(&self, words: &str) -> Ran {
        self.command(words).run()
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Writes the header of `in.csv` and these of its rows.
    pub(super) fn cut(&self, name: &str, rows: std::ops::Range<usize>) {
        let text = self.read("in.csv");
        let lines = text.split_inclusive('\n').collect_vec();
        self.write(name, &(lines[0].to_owned() + &lines[1..][rows].concat()));
    }
}
