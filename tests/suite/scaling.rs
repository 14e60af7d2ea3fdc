//! The work that tubes take off the splitter and the merger changes no result.

use streamlearner::{
    Detector, Pipeline, Reading, Sample, Sensor, Timestamp, Verdict,
    connector::Writer,
    format::{Cell, Encoder, OutputFormat, Row},
    generate::Factory,
    model::{Debs, Detect, Emit, Parameters},
    source,
};

/// Threads and batch sizes. The first runs each reading by itself, as it comes.
const SIZES: [(usize, usize); 5] = [(1, 1), (1, 300), (1, 5000), (2, 700), (5, 5000)];

#[test]
fn rows_are_the_same_in_series_and_encoded_in_the_tubes() {
    let parameters = Parameters::builder().threshold(0.1).build().unwrap();
    let factory = Factory::builder().machines(3).sensors(8).rows(400).faults(0).build().unwrap();
    let mut readings: Vec<_> = factory.readings().collect();
    // The second half does not repeat its sensors in a fixed order.
    let mut random = fastrand::Rng::with_seed(1);
    let middle = readings[readings.len() / 2].time();
    readings.retain(|it| it.time() < middle || random.u8(..10) > 0);

    for (emit, format) in [
        (Emit::Anomalies, OutputFormat::Csv),
        (Emit::Scores, OutputFormat::Jsonl),
        (Emit::Incidents, OutputFormat::LineProtocol),
    ] {
        let pipeline = |(threads, size)| {
            let detect = Detect::new(|_| Ok(Debs::new(parameters))).emit(emit);
            Pipeline::builder().operator(detect).threads(threads).batch_size(size)
        };
        let (mut findings, mut expected) = (Vec::new(), Vec::new());
        pipeline(SIZES[0]).run(source::iter(readings.clone()), &mut findings).unwrap();
        assert!(findings.len() > 20, "{emit:?}: {}", findings.len());
        let mut encoder = Encoder::new(format, emit.columns());
        encoder.header(&mut expected);
        findings.iter().for_each(|finding| encoder.encode(finding, &mut expected));

        for size in SIZES {
            let mut text = Vec::new();
            let writer = Writer::new("memory", &mut text, Encoder::new(format, emit.columns()));
            let summary = pipeline(size).run(source::iter(readings.clone()), writer).unwrap();
            assert!(text == expected, "{emit:?} {size:?}");
            assert_eq!(summary.results(), findings.len() as u64);
        }
    }
}

/// Ten sensors in turn, whose values number the readings.
fn numbered() -> impl Iterator<Item = Reading> {
    let sensor = |n: u32| Sensor::new("m", &(n % 10).to_string());
    (0..2000).map(move |n| Reading::new(sensor(n), Timestamp::default(), n.into()))
}

#[test]
fn a_round_that_is_run_sensor_by_sensor_fails_at_its_earliest_failure() {
    struct Fragile;

    impl Detector for Fragile {
        fn observe(&mut self, sample: Sample) -> Option<Verdict> {
            // The sensor that is run first fails later in the stream.
            assert!(![1290.0, 1217.0].contains(&sample.value()), "at {}", sample.value());
            Some(Verdict::new(1.0, true))
        }
    }

    for (threads, size) in SIZES {
        let pipeline = Pipeline::builder().operator(Detect::new(|_| Ok(Fragile)));
        let mut found = Vec::new();
        let outcome =
            pipeline.threads(threads).batch_size(size).run(source::iter(numbered()), &mut found);
        assert_eq!(outcome.unwrap_err().to_string(), "sensor m/7: the operator panicked: at 1217");
        assert!(found.iter().map(|it| it.reading().value()).eq((0..1217).map(f64::from)));
    }
}

#[test]
fn a_row_that_cannot_be_encoded_fails_the_run_in_its_place() {
    struct Fragile(f64);

    impl Row for Fragile {
        fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
            assert!(self.0 != 1217.0, "no cells");
            put(Cell::Count(self.0 as u64));
        }
    }

    for (threads, size) in SIZES {
        let mut text = Vec::new();
        let writer = Writer::new("memory", &mut text, Encoder::new(OutputFormat::Csv, &["n"]));
        let pipeline = Pipeline::builder().round_robin(|it| Some(Fragile(it.value())));
        let outcome =
            pipeline.threads(threads).batch_size(size).run(source::iter(numbered()), writer);
        assert_eq!(outcome.unwrap_err().to_string(), "the sink panicked: no cells");
        assert_eq!(String::from_utf8(text).unwrap().lines().last(), Some("1216"));
    }
}

#[test]
fn a_run_on_several_threads_gives_the_bound_on_its_scaling() {
    let summary = |threads| {
        let pipeline = Pipeline::builder().round_robin(|_| Some(())).threads(threads);
        serde_json::json!(pipeline.run(source::iter(numbered()), Vec::new()).unwrap())
    };
    assert!(summary(1)["serial_share"].is_null());
    let summary = summary(2);
    let [share, bound] =
        ["serial_share", "max_speedup"].map(|name| summary[name].as_f64().unwrap());
    assert!(share > 0.0 && share <= 1.0 && (share * bound - 1.0).abs() < 1e-9, "{summary}");
}
