//! Does what `streamlearner detect FILE --state DIR -o OUT --report PAGE` does.
//!
//! Give it those four, or nothing for the sample. A second run goes on from the first one's state.

use std::{env, path::PathBuf};

use streamlearner::job::{Job, Runner};

fn main() -> streamlearner::Result<()> {
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let mut next_or = |default: PathBuf| arguments.next().unwrap_or(default);
    let scratch = |name| env::temp_dir().join(format!("streamlearner-example.{name}"));

    let mut job = Job::default();
    job.inputs.push(next_or(concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/plant.csv").into()));
    job.state = Some(next_or(scratch("state")));
    job.outputs.push(next_or(scratch("csv")));
    job.report = Some(next_or(scratch("html")));

    Runner::new(&job).on_message(|message| eprintln!("{message}")).run()?;
    Ok(())
}
