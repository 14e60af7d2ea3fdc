//! `streamlearner bench`.

mod latency;
mod outputs;
mod sweep;
mod throughput;

use crate::error::Result;

/// Measure speed on this machine
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Throughput(Box<throughput::Args>),
    Latency(latency::Args),
}

pub(super) fn run(args: &Args) -> Result<()> {
    match &args.command {
        Command::Throughput(args) => throughput::run(args),
        Command::Latency(args) => latency::run(args),
    }
}
