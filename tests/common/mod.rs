//! What the integration tests share. A test that needs reference data or a server belongs in
//! `tests/external`, which can show it as ignored.

// Each binary that includes this module uses only some of it.
#![allow(dead_code, unreachable_pub)]

pub mod fixtures;
pub mod live;
pub mod mirror;
#[cfg(feature = "cli")]
pub mod watch;

use std::{
    io::Write,
    process::{Command, Stdio},
};

/// The outcome of a run of the command.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts the exit status, and that standard error has these words.
    #[track_caller]
    pub fn fails(self, status: i32, words: &str) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self.says(words)
    }

    /// Asserts that standard error has these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "{words:?} is not in: {}", self.stderr);
        self
    }

    /// A column of the CSV on standard output.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<String> {
        column(&self.stdout, name)
    }
}

/// A column of CSV text that has a header.
#[track_caller]
pub fn column(text: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let at = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|row| row.unwrap()[at].to_owned()).collect()
}

/// The command, with `words` split at spaces as its first arguments.
#[cfg(feature = "cli")]
pub fn streamlearner(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_streamlearner"));
    command.args(words.split_whitespace());
    command
}

/// Runs a command to its end.
pub trait Run {
    /// With `input` on standard input.
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran;

    fn run(&mut self) -> Ran {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ran {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            // The command may stop before it has read it all.
            scope.spawn(move || _ = stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}
