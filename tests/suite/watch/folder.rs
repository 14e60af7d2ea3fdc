//! A folder with a file that grows, and the state of the watches on it.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    process::Command,
};

use tempfile::TempDir;

use crate::common::{
    streamlearner,
    watch::{HEADER, Watching},
};

pub(super) struct Folder(pub(super) TempDir);

impl Folder {
    pub(super) fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.csv", HEADER);
        folder
    }

    /// With the fixture's state, which has seen 2,100 rows of the pump `m`.
    pub(super) fn stored() -> Self {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/parts/watch");
        let folder = Self::new();
        let state = folder.0.path().join("state");
        fs::create_dir(&state).unwrap();
        fs::copy(fixture.join("checkpoint"), state.join("checkpoint-0000000001")).unwrap();
        fs::copy(fixture.join("watch"), state.join("watch")).unwrap();
        folder
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub(super) fn add(&self, rows: &str) {
        let mut file = File::options().append(true).open(self.0.path().join("in.csv")).unwrap();
        file.write_all(rows.as_bytes()).unwrap();
    }

    pub(super) fn command(&self, words: &str) -> Command {
        let mut command = streamlearner(words);
        command.current_dir(&self.0).env_remove("STREAMLEARNER_TOKEN");
        command
    }

    /// Adds `rows`, and has a watch with these `flags` read them.
    #[track_caller]
    pub(super) fn watch_with(&self, flags: &str, rows: &str) -> Watching {
        self.add(rows);
        let words = format!("watch in.csv --listen 0 --state state --history 0 {flags}");
        Watching::start(&mut self.command(&words)).ended()
    }

    #[track_caller]
    pub(super) fn watch(&self, rows: &str) -> Watching {
        self.watch_with("", rows)
    }
}
