//! Chained stages, and tubes that come and go.

use std::{
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use streamlearner::{
    Batch, Chain, Emitter, ErrorKind, Flow, Merger, Pipeline, Reading, Result, Source, Timestamp,
    metrics::Monitor, sink, source,
};

type Number = Reading<u64, u64>;
type Stage<'a> = Chain<'a, u64, u64, Number>;

fn numbers(count: u64) -> impl Iterator<Item = Number> {
    (0..count).map(|n| Reading::new(n % 7, Timestamp::default(), n))
}

fn check<'a>(threads: usize, test: impl Fn(u64) + Send + Sync + 'a) -> Stage<'a> {
    let work = move |reading: &Number| {
        test(reading.value());
        Some(reading.clone())
    };
    Pipeline::builder_for().round_robin(work).threads(threads).batch_size(32).into()
}

/// Passes everything on, and adds one last result at the end of the input.
struct Closing;

impl Merger<Number> for Closing {
    type Output = Number;

    fn merge(&mut self, result: Number, out: &mut Emitter<'_, Number>) -> Result<()> {
        out.emit(result);
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<'_, Number>) -> Result<()> {
        out.emit(Reading::new(0, Timestamp::default(), u64::MAX));
        Ok(())
    }
}

fn closing<'a>() -> Stage<'a> {
    Pipeline::builder_for().round_robin(|r: &Number| Some(r.clone())).merger(Closing).into()
}

#[test]
fn results_equal_a_plain_loop_for_any_workers_and_batches() {
    let copies = |reading: &Number| vec![reading.clone(); reading.value() as usize % 3];
    let mut sums = [0; 7];
    let plain: Vec<_> = (numbers(2000).flat_map(|reading| copies(&reading)))
        .map(|reading| {
            sums[*reading.sensor() as usize] += reading.value();
            format!("{}:{}", reading.sensor(), sums[*reading.sensor() as usize])
        })
        .collect();

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let [a, b, c] = [(); 3].map(|()| {
            Pipeline::builder_for::<u64, u64>()
                .threads(random.usize(1..5))
                .batch_size(random.usize(1..300))
        });
        let sum = b
            .model(|_| 0)
            .train(|sum, reading| *sum += reading.value())
            .predict(|&sum, reading| Some(reading.with_value(sum)));
        let print = c.round_robin(|reading| [format!("{}:{}", reading.sensor(), reading.value())]);
        let mut results = Vec::new();
        let chain = a.round_robin(copies).then(sum).then(print);
        let summary = chain.run(source::iter(numbers(2000)), &mut results).unwrap();
        assert_eq!(results, plain);
        assert_eq!((summary.readings(), summary.results()), (2000, plain.len() as u64));
        assert_eq!(summary.parts().len(), summary.threads() + 6);
        assert_eq!(summary.parts().last().unwrap().to_string(), "stage 3 merger");
    }
}

#[test]
fn a_panic_in_any_stage_ends_all_and_keeps_earlier_results() {
    for (bad, threads) in [1, 2, 3].into_iter().flat_map(|bad| [(bad, 1), (bad, 3)]) {
        // The first stage would fail later in the stream, which must not hide the first failure.
        let stage = |n| check(threads, move |v| assert!((n, v) != (bad, 500) && v < 520, "no"));
        let mut results = Vec::new();
        let chain = stage(1).then(stage(2).then(stage(3))).then(closing());
        let error = chain.run(source::iter(numbers(u64::MAX)), &mut results).unwrap_err();
        let place = if bad == 1 { String::new() } else { format!("stage {bad}: ") };
        assert_eq!(error.to_string(), format!("{place}sensor 3: the operator panicked: no"));
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(results.into_iter().eq(numbers(500)));
    }
}

#[test]
fn a_late_stage_ends_the_chain_while_the_stream_is_quiet() {
    let (feed, readings) = mpsc::channel();
    numbers(1).for_each(|reading| feed.send(reading).unwrap());
    let chain = check(1, drop).then(check(2, drop)).then(check(1, |_| panic!("no")));
    assert!(chain.run(source::channel(readings), Vec::new()).is_err());
}

#[test]
fn a_slow_last_stage_holds_the_source_back() {
    let (taken, lead) = (AtomicU64::new(0), AtomicU64::new(0));
    let readings = numbers(20_000).inspect(|_| _ = taken.fetch_add(1, Ordering::Relaxed));
    let slow = check(1, |value| {
        thread::sleep(Duration::from_millis(if value == 0 { 100 } else { 0 }));
        lead.fetch_max(taken.load(Ordering::Relaxed) - value, Ordering::Relaxed);
    });
    check(1, drop).then(slow).run(source::iter(readings), Vec::new()).unwrap();
    assert!(lead.into_inner() <= 35 * 32);
}

#[test]
fn the_source_is_committed_only_once_the_last_sink_has_everything() {
    struct Counting<'a>(&'a AtomicU64, Vec<u64>);

    impl Source<u64, u64> for Counting<'_> {
        fn fill(&mut self, batch: &mut Batch<u64, u64>) -> Result<Flow> {
            batch.set_due(Instant::now() - Duration::from_secs(3));
            batch.extend(numbers(10));
            Ok(if self.1.len() < 2 { Flow::Commit } else { Flow::End })
        }

        fn commit(&mut self) -> Result<()> {
            self.1.push(self.0.load(Ordering::Relaxed));
            Ok(())
        }
    }

    let written = AtomicU64::new(0);
    let mut source = Counting(&written, Vec::new());
    let sink = sink::for_each(|_| _ = written.fetch_add(1, Ordering::Relaxed));
    let chain = check(2, drop).then(check(3, drop)).then(closing());
    let summary = chain.run(&mut source, sink).unwrap();
    assert_eq!(source.1, [10, 20, 31]);
    assert_eq!(summary.latency().count(), 30);
    assert_eq!(summary.latency().within(Duration::from_secs(2)), 0);
}

#[test]
fn tubes_come_and_go_under_a_budget_and_results_stay_the_same() {
    let ((feed, readings), monitor) = (mpsc::channel(), Monitor::new());
    let sums = || {
        let pipeline = Pipeline::builder_for::<u64, u64>().model(|_| 0).train(|sum, reading| {
            thread::sleep(Duration::from_micros(200));
            *sum += reading.value();
        });
        pipeline.predict(|&sum, _| Some(sum)).threads(6)
    };
    let elastic = sums().latency_budget(Duration::from_millis(5)).monitor(&monitor);
    let (mut results, mut expected, mut input) = (Vec::new(), Vec::new(), numbers(u64::MAX));
    let mut sent = 0;
    thread::scope(|scope| {
        let run = scope.spawn(|| elastic.run(source::channel(readings), &mut results));
        let (feed, deadline) = (feed, Instant::now() + Duration::from_secs(60));
        // A burst, silence until one tube is left, and bursts until all are back.
        for (burst, threads) in [(100, 6), (0, 1), (300, 6)] {
            loop {
                input.by_ref().take(burst).for_each(|reading| feed.send(reading).unwrap());
                sent += burst as u64;
                thread::sleep(Duration::from_millis(20));
                if monitor.summary().threads() == threads {
                    break;
                }
                assert!(Instant::now() < deadline, "{:?}", monitor.summary());
            }
        }
        drop(feed);
        assert!(run.join().unwrap().unwrap().resizes() >= 2);
    });
    sums().run(source::iter(numbers(sent)), &mut expected).unwrap();
    assert_eq!(results, expected);
}
