use super::{
    sample::{Sample, respelled, usual},
    *,
};
use crate::{Batch, Flow, Source, connector::Files};

/// The outcome of reading a file, and how many batches it took.
fn read(path: &std::path::Path, sample: &Sample, threads: usize) -> (Outcome, usize) {
    let mut builder = Files::builder().path(path).threads(threads);
    if let Some(metadata) = &sample.metadata {
        builder = builder.metadata(metadata.clone());
    }
    let mut files = builder.open().unwrap();
    let (mut outcome, mut batch, mut batches) = (Outcome::default(), Batch::new(1), 0);
    let mut flow = Ok(Flow::More);
    while let Ok(Flow::More) = flow {
        flow = files.fill(&mut batch);
        outcome.readings.extend(batch.drain());
        batches += 1;
    }
    let progress = files.progress();
    assert!(flow.is_err() || Some(progress.bytes_read()) == progress.bytes_total());
    (outcome.missing, outcome.unlisted) = (progress.missing(), progress.unlisted());
    outcome.error = flow.err().map(|error| error.to_string());
    (outcome, batches)
}

fn long_sample(random: &mut Rng) -> Sample {
    let mut sample = Sample::new(random);
    sample.rows.iter_mut().for_each(|(_, cells)| cells.truncate(12));
    sample.rows = sample.rows.iter().cycle().take(60).cloned().collect();
    sample
}

#[test]
fn threads_change_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for_seeds(40, |random| {
        let sample = long_sample(random);
        let mut text = if random.u8(..10) == 0 { "\u{feff}".into() } else { Vec::new() };
        for group in sample.groups(false) {
            text.extend(match random.u8(..100) {
                0 => mutate(&usual(&group), random),
                1 => (respelled(&group, random) + "\n").into(),
                2 => usual(&group).replace('\n', "\r\n").into(),
                _ => usual(&group).into(),
            });
        }
        text.truncate(text.len() - random.choice([0, 1, 500]).unwrap());
        std::fs::write(&file, text).unwrap();
        let threads = random.usize(2..8);
        assert_eq!(read(file.path(), &sample, threads).0, read(file.path(), &sample, 1).0);
    });
}

#[test]
fn usual_groups_are_decoded_in_stretches() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut sample = Sample::small();
    sample.rows = vec![(59, vec!["1".to_owned(), "2".to_owned()]); 60];
    std::fs::write(&file, sample.ntriples()).unwrap();
    let (outcome, batches) = read(file.path(), &sample, 2);
    assert_eq!(outcome, sample.expected());
    // On one thread, each of the 60 groups would fill a batch of its own.
    assert!(batches < 30, "{batches}");
}
