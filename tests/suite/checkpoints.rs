//! Checkpoints of users' own models, through the library's public API.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use streamlearner::{
    Batch, ErrorKind, Flow, Pipeline, Reading, Result, Sensor, Source, Timestamp, source,
    state::{Checkpoints, Event},
};

fn readings(seconds: std::ops::Range<i64>) -> impl Source {
    let sensor = |second| Sensor::new("m", ["a", "b", "c"][second as usize % 3]);
    source::iter(seconds.map(move |second| {
        Reading::new(sensor(second), Timestamp::from_secs(second * second), second as f64)
    }))
}

/// A pipeline in which splitter, models, clocks and merger all have state.
fn run(source: impl Source, threads: usize, state: Checkpoints<u8>) -> Result<Vec<(u32, f64)>> {
    let mut results = Vec::new();
    Pipeline::builder()
        .split_by(0_u8, |turn, _| std::mem::replace(turn, (*turn + 1) % 5))
        .model(|_| 0.0)
        .train(|sum, reading| *sum += reading.value())
        .predict(|&sum, _| Some(sum))
        .merge(0_u32, |count, sum| Some((std::mem::replace(count, *count + 1), sum)))
        .evict_after(Duration::from_secs(300))
        .threads(threads)
        .run_with_state(source, &mut results, state)?;
    Ok(results)
}

fn open(folder: impl AsRef<Path>) -> Checkpoints<u8> {
    Checkpoints::open(folder, "sums").unwrap()
}

fn checkpoints(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = (paths.filter(|path| !path.ends_with("lock")))
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect();
    files.sort();
    files
}

#[test]
fn a_run_in_pieces_equals_a_run_in_one_with_any_threads() {
    let [whole, pieces] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let expected = run(readings(0..60), 1, open(&whole)).unwrap();
    assert_eq!((expected[20].1, expected[59].1), (50.0, 59.0), "the later models are evicted");
    let results: Vec<_> = [(0..7, 3), (7..7, 1), (7..31, 1), (31..60, 7)]
        .into_iter()
        .flat_map(|(seconds, threads)| run(readings(seconds), threads, open(&pieces)).unwrap())
        .collect();
    assert_eq!(results, expected);
    assert_eq!(checkpoints(&pieces).len(), 2);
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_one_before_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    run(readings(0..5), 1, open(&folder)).unwrap();
    let expected = run(readings(5..10), 1, open(&folder)).unwrap();
    let (latest, bytes) = checkpoints(&folder).pop().unwrap();
    fs::write(&latest, &bytes[..bytes.len() - 1]).unwrap();

    let (tell, told) = mpsc::channel();
    let state = open(&folder).on_event(move |event| tell.send(event.to_string()).unwrap());
    assert_eq!(run(readings(5..10), 1, state).unwrap(), expected);
    assert!(told.recv().unwrap().starts_with(&format!("{} is damaged", latest.display())));
}

#[test]
fn state_that_does_not_fit_is_refused_and_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    run(readings(0..5), 1, open(&folder)).unwrap();
    let refused = |words: &str, attempt: &dyn Fn() -> Result<()>| {
        let before = checkpoints(&folder);
        let error = attempt().unwrap_err();
        assert!(error.kind() == ErrorKind::State && error.to_string().contains(words), "{error}");
        assert_eq!(checkpoints(&folder), before);
    };
    let run_as = |model| run(readings(5..9), 2, Checkpoints::open(&folder, model)?).map(drop);

    refused(r#"saved with "sums", but this run has "means""#, &|| run_as("means"));
    refused("other types", &|| {
        let pipeline = Pipeline::builder().split_by((), |(), _| 0).model(|_| true);
        let pipeline = pipeline.train(|_, _| ()).predict(|_, _| Some(()));
        pipeline.run_with_state(readings(5..9), Vec::new(), open(&folder)).map(drop)
    });
    let held = open(&folder);
    refused("another process", &|| run_as("sums"));
    drop(held);

    let (latest, mut bytes) = checkpoints(&folder).pop().unwrap();
    bytes["streamlearner state\n".len()] = 3;
    fs::write(latest, bytes).unwrap();
    refused("format 3", &|| run_as("sums"));
    checkpoints(&folder).iter().for_each(|(path, _)| fs::write(path, "").unwrap());
    refused("every checkpoint is damaged", &|| run_as("sums"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_keeps_the_last_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    run(readings(0..5), 1, open(&folder)).unwrap();
    let before = checkpoints(&folder);
    std::os::unix::fs::symlink("/dev/full", folder.path().join("draft")).unwrap();
    let error = run(readings(5..9), 1, open(&folder)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::StorageFull));
    assert_eq!(checkpoints(&folder), before);
}

#[test]
fn a_reset_starts_the_chosen_models_afresh() {
    let folder = tempfile::tempdir().unwrap();
    run(readings(0..5), 1, open(&folder)).unwrap();
    let results = run(readings(5..8), 2, open(&folder).reset("one", |&key| key == 1)).unwrap();
    assert_eq!(results, [(5, 5.0), (6, 6.0), (7, 9.0)]);
}

#[test]
fn a_source_is_committed_only_once_its_checkpoint_is_saved() {
    struct Broker(mpsc::Sender<&'static str>, Vec<Flow>);

    impl Source for Broker {
        fn fill(&mut self, _: &mut Batch) -> Result<Flow> {
            self.0.send("fill").unwrap();
            Ok(self.1.remove(0))
        }

        fn commit(&mut self) -> Result<()> {
            assert!(self.0.send("commit").is_ok());
            Ok(())
        }
    }

    let (folder, (log, steps)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let broker = Broker(log.clone(), vec![Flow::More, Flow::Commit, Flow::End]);
    let path = folder.path().to_owned();
    let state = open(&folder).every(Duration::MAX).on_event(move |event| {
        assert!(matches!(event, Event::Saved(_)) && !checkpoints(&path).is_empty());
        log.send("saved").unwrap();
    });
    run(broker, 1, state).unwrap();
    let steps: Vec<_> = steps.iter().collect();
    assert_eq!(steps.join(" "), "saved commit fill fill saved commit fill saved commit");
}
