//! How long a checkpoint of 55,000 `debs` sensors at window 10 pauses the stream.

use std::{sync::mpsc, time::Duration};

use streamlearner::{
    Pipeline, Result,
    generate::Factory,
    model::{Debs, Detect, Parameters},
    sink,
    state::{Checkpoints, Event},
};

fn main() -> Result<()> {
    for threads in [1, 2] {
        // In the target folder, since the system's temporary one may not be on a disk.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let (report, pauses) = mpsc::channel();
        let checkpoints = Checkpoints::open(&folder, "debs")?.every(Duration::from_millis(200));
        let checkpoints = checkpoints.on_event(move |event| {
            if let Event::Saved(pause) = event {
                let _ = report.send(pause);
            }
        });
        let factory = Factory::builder().machines(1000).sensors(55).rows(300).faults(0).build()?;
        Pipeline::builder()
            .operator(Detect::new(|_| Ok(Debs::new(Parameters::default()))))
            .threads(threads)
            .run_with_state(factory, sink::for_each(drop), checkpoints)?;

        // The first checkpoint comes before any reading, so it holds no model.
        let mut pauses: Vec<_> = pauses.iter().skip(1).collect();
        pauses.sort();
        let (count, median, longest) =
            (pauses.len(), pauses[pauses.len() / 2], pauses[pauses.len() - 1]);
        println!(
            "{threads} threads: {count} checkpoints, median {median:.0?}, longest {longest:.0?}"
        );
    }
    Ok(())
}
