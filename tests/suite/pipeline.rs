//! The runtime, through the library's public API.

use std::{
    collections::HashMap,
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use streamlearner::{
    Batch, Emitter, Error, ErrorKind, Flow, Learner, Merger, Order, Pipeline, Reading, Result,
    Sensor, Sink, Source, Timestamp, sink, source,
};

const THREADS: [usize; 3] = [1, 2, 7];

fn reading(sensor: &str, second: i64, value: f64) -> Reading {
    Reading::new(Sensor::new("m", sensor), Timestamp::from_secs(second), value)
}

fn ramp(length: i64) -> impl Iterator<Item = Reading> {
    (0..length).map(|n| reading(["a", "b", "c"][n as usize % 3], n, n as f64))
}

#[test]
fn results_equal_a_plain_loop_for_any_threads_and_batches() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let sensors = random.u32(1..200);
        let readings: Vec<_> = (0..random.i64(0..3000))
            .map(|n| Reading::new(random.u32(..sensors), Timestamp::from_secs(n), random.u64(..9)))
            .collect();
        let mut sums = HashMap::new();
        let plain: Vec<_> = (readings.iter())
            .filter_map(|reading| {
                let sum = sums.entry(reading.sensor()).or_insert(0);
                *sum += reading.value();
                (*sum % 3 == 0).then_some((reading.time(), *sum))
            })
            .collect();

        for threads in THREADS {
            let mut results = Vec::new();
            let summary = Pipeline::builder_for::<u32, u64>()
                .model(|_| 0)
                .train(|sum, reading| *sum += reading.value())
                .predict(|&sum, reading| (sum % 3 == 0).then_some((reading.time(), sum)))
                .threads(threads)
                .batch_size(random.usize(1..700))
                .run(source::iter(readings.clone()), &mut results)
                .unwrap();
            assert_eq!(results, plain);
            let counts = [summary.readings(), summary.sensors(), summary.results()];
            assert_eq!(counts, [readings.len(), sums.len(), plain.len()].map(|n| n as u64));
        }
    }
}

#[derive(Default)]
struct Sum(i64);

impl Learner<i64, String> for Sum {
    type Output = String;

    fn train(&mut self, value: &i64) {
        self.0 += value;
    }

    fn predict(&self, label: &String) -> Option<String> {
        Some(format!("{label}:{}", self.0))
    }
}

#[test]
fn shapers_feed_trainer_and_predictor_apart_in_either_order() {
    for (order, expected) in [
        (Order::TrainThenPredict, ["2:2", "3:2", "4:6"]),
        (Order::PredictThenTrain, ["2:0", "3:2", "4:2"]),
    ] {
        let mut results = Vec::new();
        Pipeline::builder()
            .shape_training(|r| Some(r.value() as i64).filter(|value| value % 2 == 0))
            .shape_prediction(|r| (r.value() > 1.0).then(|| r.value().to_string()))
            .learner(|_| Sum::default())
            .order(order)
            .run(source::iter((1..5).map(|n| reading("a", n, n as f64))), &mut results)
            .unwrap();
        assert_eq!(results, expected);
    }
}

/// Sums results in pairs, and holds an odd one back until the end.
struct Pairs(Option<f64>);

impl Merger<f64> for Pairs {
    type Output = f64;

    fn merge(&mut self, result: f64, out: &mut Emitter<'_, f64>) -> Result<()> {
        match self.0.take() {
            Some(first) => out.emit(first + result),
            None => self.0 = Some(result),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Emitter<'_, f64>) -> Result<()> {
        self.0.into_iter().for_each(|last| out.emit(last));
        Ok(())
    }
}

#[test]
fn splitter_and_merger_keep_their_state() {
    for threads in THREADS {
        let sums = || {
            Pipeline::builder()
                .split_by(false, |odd, _| std::mem::replace(odd, !*odd))
                .model(|_| 0.0)
                .train(|sum, reading| *sum += reading.value())
                .predict(|&sum, _| Some(sum))
                .threads(threads)
                .batch_size(2)
        };
        let (mut pairs, mut steps) = (Vec::new(), Vec::new());
        sums().merger(Pairs(None)).run(source::iter(ramp(5)), &mut pairs).unwrap();
        assert_eq!(pairs, [1.0, 6.0, 6.0]);
        sums()
            .merge(0.0, |last, sum| Some(sum - std::mem::replace(last, sum)).filter(|&s| s > 0.0))
            .run(source::iter(ramp(5)), &mut steps)
            .unwrap();
        assert_eq!(steps, [1.0, 1.0, 2.0, 2.0]);
    }
}

#[test]
fn a_panic_names_its_stage_and_sensor_and_keeps_earlier_results() {
    for (stage, threads) in ["splitter", "shaper", "trainer", "predictor", "merger", "sink"]
        .into_iter()
        .flat_map(|stage| THREADS.map(|threads| (stage, threads)))
    {
        let check = |here: &str, value: f64| assert!(here != stage || value < 1000.0, "too high");
        let mut results = Vec::new();
        let error = Pipeline::builder()
            .split_by((), |(), reading| {
                check("splitter", reading.value());
                reading.sensor().clone()
            })
            .model(|_| ())
            .shape_training(|reading| {
                check("shaper", reading.value());
                Some(reading.value())
            })
            .train(|(), &value| check("trainer", value))
            .predict(|(), reading| {
                check("predictor", reading.value());
                Some(reading.value())
            })
            .merge((), |(), value| {
                check("merger", value);
                Some(value)
            })
            .threads(threads)
            .batch_size(64)
            .run(
                source::iter(ramp(i64::MAX)),
                sink::for_each(|value| {
                    check("sink", value);
                    results.push(value);
                }),
            )
            .unwrap_err();
        let place = if matches!(stage, "merger" | "sink") { "" } else { "sensor m/b: " };
        assert_eq!(error.to_string(), format!("{place}the {stage} panicked: too high"));
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(results.iter().copied().eq((0..1000).map(f64::from)), "{stage}, {threads}");
    }
}

fn echo(source: impl Source, threads: usize, sink: impl Sink<f64> + Send) -> Result<()> {
    let pipeline = Pipeline::builder().model(|_| ()).train(|(), _| ());
    let pipeline = pipeline.predict(|(), reading| Some(reading.value()));
    pipeline.threads(threads).batch_size(32).run(source, sink).map(drop)
}

#[test]
fn readings_from_before_a_source_fails_are_kept() {
    struct Failing;

    impl Source for Failing {
        fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
            batch.extend(ramp(2));
            Err(Error::other("cable cut"))
        }
    }

    for threads in THREADS {
        let mut results = Vec::new();
        assert_eq!(echo(Failing, threads, &mut results).unwrap_err().to_string(), "cable cut");
        assert_eq!(results, [0.0, 1.0]);
    }
}

#[test]
fn a_slow_sink_holds_the_source_back() {
    for threads in THREADS {
        let taken = AtomicU64::new(0);
        let readings = ramp(3000).inspect(|_| _ = taken.fetch_add(1, Ordering::Relaxed));
        let mut lead = 0;
        let slow = sink::for_each(|value: f64| {
            if value == 0.0 {
                thread::sleep(Duration::from_millis(50));
            }
            lead = lead.max(taken.load(Ordering::Relaxed) - value as u64);
        });
        echo(source::iter(readings), threads, slow).unwrap();
        assert!(lead <= 32 * (threads as u64 + 3), "{lead} readings ahead on {threads} threads");
    }
}

#[test]
fn a_reading_on_a_quiet_stream_comes_out_before_the_next_goes_in() {
    for threads in THREADS {
        let ((feed, readings), (report, results)) = (mpsc::channel(), mpsc::channel());
        let sink = sink::for_each(move |value| report.send(value).unwrap());
        let run = thread::spawn(move || echo(source::channel(readings), threads, sink));
        for reading in ramp(20) {
            let value = reading.value();
            feed.send(reading).unwrap();
            assert_eq!(results.recv_timeout(Duration::from_secs(60)), Ok(value));
        }
        drop(feed);
        run.join().unwrap().unwrap();
    }
}

#[test]
fn a_failure_ends_the_run_while_the_stream_is_quiet() {
    for threads in THREADS {
        let (feed, readings) = mpsc::channel();
        feed.send(reading("a", 0, 0.0)).unwrap();
        let error = echo(source::channel(readings), threads, sink::for_each(|_| panic!("full")));
        assert_eq!(error.unwrap_err().to_string(), "the sink panicked: full");
    }
}

#[test]
fn impossible_settings_are_refused_by_name() {
    let error = echo(source::iter([]), 0, Vec::new()).unwrap_err();
    assert_eq!(error.to_string(), "threads must be from 1 to 1024, found 0");
}
