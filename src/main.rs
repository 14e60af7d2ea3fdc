//! The `streamlearner` command.

fn main() -> std::process::ExitCode {
    streamlearner::cli::main()
}
