//! A run that its caller steps, and the builder's refusal to drop a stage.

use std::{thread, time::Duration};

use streamlearner::{
    BySensor, Chain, Detector, Emitter, Error, ErrorKind, Operator, Order, Pipeline, Reading,
    Result, Sensor, Sink, Timestamp,
    generate::Factory,
    model::{Adaptive, Debs, Detect, Emit, Finding, Parameters, Reason},
    sink::{self, Tee},
    source,
    state::Checkpoints,
};

fn sensor(name: &str) -> Sensor {
    Sensor::new("press", name)
}

fn readings(name: &str, seconds: std::ops::Range<i64>) -> Vec<Reading> {
    seconds.map(|at| Reading::new(sensor(name), Timestamp::from_secs(at), 1.0)).collect()
}

/// The return type is written down, which is what this is here to show.
fn totals()
-> Pipeline<Sensor, f64, BySensor, impl Operator<State = f64, Output = f64> + Send + Sync> {
    Pipeline::builder()
        .model(|_| 0.0)
        .train(|total, reading| *total += reading.value())
        .predict(|&total, _| Some(total))
}

#[test]
fn pushes_queries_and_resets_take_effect_at_their_place_on_any_number_of_threads() {
    for threads in [1, 3] {
        let mut results = Vec::new();
        thread::scope(|scope| {
            let pipeline = totals().threads(threads).batch_size(2);
            let mut run = pipeline.start_scoped(scope, &mut results).unwrap();
            run.push([readings("a", 0..3), readings("b", 0..1)].concat()).unwrap();
            assert_eq!(run.query(&sensor("a"), |total| *total).unwrap(), Some(3.0));
            assert_eq!(run.query(&sensor("c"), |total| *total).unwrap(), None);
            assert_eq!(run.keys(), [sensor("a"), sensor("b")]);

            run.query(&sensor("b"), |total| *total = 100.0).unwrap();
            assert_eq!(run.reset(|key| key.name() == "a").unwrap(), 1);
            run.push([readings("a", 3..4), readings("b", 1..2)].concat()).unwrap();
            assert_eq!(run.stop().unwrap().results(), 6);
        });
        assert_eq!(results, [1.0, 2.0, 3.0, 1.0, 1.0, 101.0]);
    }
}

#[test]
fn a_tick_opens_a_silence_which_finishing_closes_and_stopping_does_not() {
    for (finish, expected) in [(true, &[None, Some(Reason::InputEnded)][..]), (false, &[None])] {
        let (sender, rows) = std::sync::mpsc::channel();
        let detect = Detect::new(|_| Ok(Adaptive::default()))
            .emit(Emit::Incidents)
            .silence(|_| Some(Duration::from_secs(60)));
        let pipeline =
            Pipeline::builder().operator(detect).tick(Duration::from_secs(10)).threads(2);
        let mut run = pipeline.start(sink::for_each(move |row| sender.send(row).unwrap())).unwrap();
        run.push(readings("a", 0..3)).unwrap();
        assert_eq!(run.query(&sensor("a"), |it| it.detector().is_learning()).unwrap(), Some(true));
        run.tick(Duration::from_secs(30)).unwrap();
        run.flush().unwrap();
        assert_eq!(run.summary().results(), 0);

        // A run can move to another thread between two calls.
        let rest = move || {
            run.tick(Duration::from_secs(40))?;
            if finish { run.finish() } else { run.stop() }
        };
        thread::spawn(rest).join().unwrap().unwrap();
        let reasons = rows.iter().map(|row: Finding| row.incident().unwrap().reason());
        assert_eq!(reasons.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_pushed_run_and_a_driven_one_go_on_from_each_others_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Checkpoints::open(&folder, "totals").unwrap();
    let mut results = Vec::new();
    totals().run_with_state(source::iter(readings("a", 0..2)), &mut results, open()).unwrap();

    let (mut run, mut checkpoints) = (totals().threads(2).start(Vec::new()).unwrap(), open());
    run.restore(&mut checkpoints).unwrap();
    run.push(readings("a", 2..5)).unwrap();
    run.checkpoint(&mut checkpoints).unwrap();
    run.push(readings("a", 5..50)).unwrap();
    drop((run, checkpoints));

    totals().run_with_state(source::iter(readings("a", 5..6)), &mut results, open()).unwrap();
    assert_eq!(results, [1.0, 2.0, 6.0]);
}

#[test]
fn a_pushed_run_cannot_replace_state_that_it_has_not_restored() {
    let folder = tempfile::tempdir().unwrap();
    let (open, start) =
        (|name| Checkpoints::open(&folder, name).unwrap(), || totals().start(Vec::new()).unwrap());
    totals().run_with_state(source::iter(readings("a", 0..2)), Vec::new(), open("totals")).unwrap();

    let mut run = start();
    run.push(readings("a", 2..3)).unwrap();
    assert!(run.restore(&mut open("totals")).is_err());
    assert!(run.checkpoint(&mut open("totals")).is_err());
    let (mut run, mut other) = (start(), open("other"));
    assert!(run.restore(&mut other).is_err() && run.checkpoint(&mut other).is_err());
    drop(other);

    let mut run = start();
    run.restore(&mut open("totals")).unwrap();
    assert_eq!(run.query(&sensor("a"), |total| *total).unwrap(), Some(2.0));
}

#[test]
fn after_a_failure_every_call_fails() {
    for threads in [1, 2] {
        let pipeline = Pipeline::builder().round_robin(|_| -> Option<()> { panic!("oops") });
        let mut run = pipeline.threads(threads).start(Vec::new()).unwrap();
        let error = run.push(readings("a", 0..1)).and_then(|()| run.flush()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert!(run.push([]).is_err() && run.flush().is_err() && run.finish().is_err());
    }
}

/// An operator for the keys of `round_robin`.
struct ByLane;

impl Operator<Sensor, f64, usize> for ByLane {
    type State = ();
    type Output = ();

    fn init(&self, _: &usize) -> Result<()> {
        Ok(())
    }

    fn process(&self, (): &mut (), _: &Reading, _: &mut Emitter<'_, ()>) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_stage_that_would_be_dropped_is_refused_by_name() {
    fn refusal<'a, T: Send>(pipeline: impl Into<Chain<'a, Sensor, f64, T>>) -> String {
        let error = pipeline.into().run(source::iter([]), Vec::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Parameter);
        error.to_string().split('`').skip(1).step_by(2).take(2).collect::<Vec<_>>().join(" after ")
    }
    let detect = || Detect::new(|_| Ok(Adaptive::default()));
    let (builder, model) = (Pipeline::builder, || Pipeline::builder().model(|_| ()));
    let value = |reading: &Reading| Some(reading.value());
    let refusals = [
        refusal(totals().merge((), |(), it| Some(it)).merge((), |(), it| Some(it))),
        refusal(model().train(|(), _| ()).train(|(), _| ()).predict(|(), _| Some(()))),
        refusal(model().train(|(), _| ()).predict(|(), _| Some(())).predict(|(), _| Some(()))),
        refusal(
            (model().shape_training(value).shape_training(value))
                .train(|(), _| ())
                .predict(|(), _| Some(())),
        ),
        refusal(builder().shape_prediction(value).operator(detect())),
        refusal(builder().order(Order::PredictThenTrain).operator(detect())),
        refusal(builder().split_by((), |(), _| 1).round_robin(value)),
        refusal(totals().operator(detect())),
        refusal(builder().round_robin(value).operator(ByLane)),
    ];
    let expected = [
        ".merge(…) after .merge(…)",
        ".train(…) after .train(…)",
        ".predict(…) after .predict(…)",
        ".shape_training(…) after .shape_training(…)",
        ".operator(…) after .shape_prediction(…)",
        ".operator(…) after .order(…)",
        ".round_robin(…) after .split_by(…)",
        ".operator(…) after .model(…)",
        ".operator(…) after .round_robin(…)",
    ];
    assert_eq!(refusals, expected);
}

#[test]
fn main_prints_an_errors_text() {
    let error = Error::input("expected a number").at("plant.csv").on_line(3);
    assert_eq!(format!("{error:?}"), "plant.csv, line 3: expected a number");
}

#[test]
fn boxed_detectors_differ_by_sensor_and_every_sink_gets_every_row() {
    let detect = Detect::new(|sensor| -> Result<Box<dyn Detector + Send>> {
        Ok(match sensor.name() {
            "a" => Box::new(Debs::new(Parameters::default())),
            _ => Box::new(Adaptive::default()),
        })
    });
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let source = source::iter([readings("a", 0..20), readings("b", 0..20)].concat());
    let sinks = Tee::new().and(&mut first).and(&mut second);
    Pipeline::builder().operator(detect.emit(Emit::Scores)).run(source, sinks).unwrap();
    let judged = |rows: &[Finding]| rows.iter().filter(|row| row.verdict().is_some()).count();
    assert_eq!((judged(&first[..20]), judged(&first[20..])), (11, 0));
    assert_eq!(first, second);
}

#[test]
fn a_chain_goes_on_from_a_checkpoint_as_if_it_had_not_stopped() {
    let stage = |threads| {
        Pipeline::builder()
            .model(|_| 0.0)
            .train(|mean, reading| *mean += (reading.value() - *mean) / 8.0)
            .predict(|&mean, reading| Some(reading.with_value(mean)))
            .merge(0_u64, |count, reading| {
                *count += 1;
                (*count % 5 > 0).then_some(reading)
            })
            .threads(threads)
            .batch_size(16)
    };
    let chain = || stage(2).savable().then(stage(1).savable()).then(stage(3).savable());
    let mut all = Vec::new();
    let copy = Pipeline::builder().round_robin(|reading| Some(reading.clone()));
    copy.run(Factory::builder().rows(120).faults(0).build().unwrap(), &mut all).unwrap();
    let (mut whole, mut pieces) = (Vec::new(), Vec::new());
    chain().run(source::iter(all.clone()), &mut whole).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let open = || Checkpoints::open(&folder, "means").unwrap().every(Duration::from_micros(200));
    for piece in all.chunks(all.len() / 3 + 1) {
        chain().run_with_state(source::iter(piece.to_vec()), &mut pieces, open()).unwrap();
    }
    assert!(whole.len() > 100 && pieces == whole);

    let refusal = |chain: Chain<'_, Sensor, f64, Reading>| {
        chain.run_with_state(source::iter([]), Untouched, open()).unwrap_err().to_string()
    };
    assert!(refusal(stage(1).savable().then(stage(1))).starts_with("stage 2: its state cannot be"));
    assert!(refusal(stage(1).savable().then(stage(1).savable())).contains("number of stages 3"));
    let checkpoints = Checkpoints::open(&folder, "means").unwrap();
    let alone = stage(1).run_with_state(source::iter([]), Untouched, checkpoints);
    assert!(alone.unwrap_err().to_string().contains("number of stages 3"));
}

/// The sink of a run that is refused, which must leave it alone: a file would be emptied.
struct Untouched;

impl Sink<Reading> for Untouched {
    fn write(&mut self, _: Reading) -> Result<()> {
        panic!("a row was written")
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        panic!("the sink was saved")
    }
}
