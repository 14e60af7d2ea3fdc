//! The command line: flags that fill in a job, and messages. Not part of the library's API.

mod bench;
mod config;
mod console;
mod debs_sample;
mod detect;
mod evaluate;
mod generate;
mod input;
mod metrics;
mod model;
mod output;
mod plan;
mod replay;
mod rules;
mod run;
mod signals;
mod stats;
mod table;
mod values;
mod watch;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::error::ErrorKind;

const FIRST_STEPS: &str = "\
To try it:
  streamlearner generate --output-format wide -o plant.csv
  streamlearner detect plant.csv --report plant.html
  streamlearner watch --demo
  streamlearner debs-sample";

/// Learns a model for every sensor in a stream, and reports when a machine behaves oddly.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100, after_help = FIRST_STEPS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Detect(Box<detect::Args>),
    Watch(Box<watch::Args>),
    Rules(Box<rules::Args>),
    Evaluate(Box<evaluate::Args>),
    Generate(generate::Args),
    Replay(Box<replay::Args>),
    DebsSample(debs_sample::Args),
    Bench(bench::Args),
    Plan(Box<plan::Args>),
}

/// Runs the command. The status is 0 when done, 1 on failure and 2 for wrong usage.
pub fn main() -> ExitCode {
    let words: Vec<_> = stats::join_form(std::env::args_os()).collect();
    // A flag that another one needs may be in the file, so the file is read first.
    let is_watch = words.get(1).is_some_and(|word| word == "watch");
    let words =
        if is_watch { config::expand::<watch::Args>(words, watch::check) } else { Ok(words) };
    let outcome = words.and_then(|words| match Cli::parse_from(words).command {
        Command::Detect(args) => detect::run(*args),
        Command::Watch(args) => watch::run(&args),
        Command::Rules(args) => rules::run(*args),
        Command::Evaluate(args) => evaluate::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::DebsSample(args) => debs_sample::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Plan(args) => plan::run(&args),
    });
    console::clear_bar();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            console::say(format_args!("error: {error}"));
            ExitCode::from(if error.kind() == ErrorKind::Parameter { 2 } else { 1 })
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn flags_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
