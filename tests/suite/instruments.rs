//! What a run says about itself. Lower bounds only: a busy machine may slow anything down.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use streamlearner::{
    Batch, Flow, Pipeline, Reading, Result, Source, Timestamp,
    metrics::{Monitor, Part, Role},
    sink, source,
};

fn readings(count: u32) -> impl Iterator<Item = Reading<u32, ()>> {
    (0..count).map(|n| Reading::new(n % 50, Timestamp::default(), ()))
}

#[test]
fn every_part_is_named_and_every_reading_is_accounted_for() {
    for (threads, names) in [(1, "splitter,tube 1,merger"), (2, "splitter,tube 1,tube 2,merger")] {
        let monitor = Monitor::new();
        assert_eq!(monitor.summary().readings(), 0);
        let summary = Pipeline::builder_for()
            .model(|_| ())
            .train(|(), _| ())
            .predict(|(), reading| (*reading.sensor() == 0).then_some(()))
            .threads(threads)
            .batch_size(64)
            .monitor(&monitor)
            .run(source::iter(readings(1000)), Vec::new())
            .unwrap();
        let parts = summary.parts();
        assert_eq!(parts.iter().map(Part::to_string).collect::<Vec<_>>().join(","), names);
        for role in [Role::Splitter, Role::Tube, Role::Merger] {
            let parts = parts.iter().filter(|part| part.role() == role);
            assert_eq!((parts.map(Part::readings).sum(), summary.queued(role)), (1000_u64, 0));
        }
        assert!(parts.iter().all(|part| part.busy() <= part.alive()));
        assert_eq!((summary.latency().count(), summary.results()), (1000, 20));
        assert_eq!(summary.threads(), threads);
        assert_eq!(monitor.summary().elapsed(), summary.elapsed());
    }
}

#[test]
fn latency_counts_from_when_a_reading_was_due() {
    struct Behind;

    impl Source<u32, ()> for Behind {
        fn fill(&mut self, batch: &mut Batch<u32, ()>) -> Result<Flow> {
            batch.set_due(Instant::now() - Duration::from_secs(3));
            batch.extend(readings(10));
            Ok(Flow::End)
        }
    }

    for threads in [1, 2] {
        let pipeline = Pipeline::builder_for().model(|_| ()).train(|(), _| ());
        let pipeline = pipeline.predict(|(), _| None::<()>).threads(threads);
        let summary = pipeline.run(Behind, Vec::new()).unwrap();
        assert!(summary.latency().mean() >= Duration::from_secs(3));
        assert_eq!(summary.latency().within(Duration::from_secs(2)), 0);
        assert!(summary.parts()[0].queue_length() > 0.0);
    }
}

#[test]
fn a_monitor_shows_what_queues_behind_a_stuck_sink() {
    let (monitor, (release, released)) = (Monitor::new(), mpsc::channel::<()>());
    let pipeline = Pipeline::builder_for().model(|_| ()).train(|(), _| ());
    let pipeline = pipeline.predict(|(), _| Some(())).threads(2).monitor(&monitor);
    let stuck = sink::for_each(move |()| _ = released.recv());
    let run = thread::spawn(|| pipeline.run(source::iter(readings(100)), stuck));
    let deadline = Instant::now() + Duration::from_secs(60);
    while monitor.summary().queued(Role::Merger) < 100 {
        assert!(Instant::now() < deadline, "{:?}", monitor.summary());
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!((monitor.summary().sensors(), monitor.summary().results()), (50, 0));
    drop(release);
    assert_eq!(run.join().unwrap().unwrap().results(), 100);
}
