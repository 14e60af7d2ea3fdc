//! `--stats`, `--latency-budget`, `bench latency` and `plan`. No test asserts on speed.

#![cfg(feature = "cli")]

use std::fs;

use crate::common::{Run, column, streamlearner};

fn readings() -> String {
    streamlearner("generate --machines 2 --rows 300").run().ok().stdout
}

#[test]
fn stats_and_a_budget_leave_the_results_alone() {
    let (input, folder) = (readings(), tempfile::tempdir().unwrap());
    let file = folder.path().join("readings.csv");
    fs::write(&file, &input).unwrap();
    let detect =
        |flags| streamlearner(&format!("detect --model debs {flags}")).arg(&file).run().ok();
    let plain = detect("--threads 1");
    assert!(plain.stdout.lines().count() > 1 && !plain.stderr.contains("bottleneck"));

    let table = detect("--threads 3 --stats").says("tube 3").says("p99.9").says("bottleneck: ");
    let sized = detect("--latency-budget 1h --forecast average").says("100.0% of readings within");
    let json = detect("--threads 2 --stats json");
    assert!([&table, &sized, &json].iter().all(|ran| ran.stdout == plain.stdout));

    let stats: serde_json::Value = json.stderr.lines().last().unwrap().parse().unwrap();
    let names = stats["parts"].as_array().unwrap().iter().map(|part| &part["name"]);
    assert!(names.eq(["splitter", "tube 1", "tube 2", "merger"]));
    assert_eq!(stats["readings"], stats["parts"][3]["readings"]);
    assert!(
        stats["latency_ms"]["p50"].as_f64().unwrap()
            <= stats["latency_ms"]["max"].as_f64().unwrap()
    );
}

#[test]
fn bench_latency_sweeps_and_writes_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--service-time 12ms --interval 1ms,8ms --events 5 --workers 1,2 --stages 1,3";
    let ran = streamlearner(&format!("bench latency {flags} --parallel 8 -o"))
        .arg(folder.path())
        .run()
        .ok();
    assert!(["MAE", "MSE", "MAPE", "stability point"].iter().all(|word| ran.stdout.contains(word)));

    let csv = fs::read_to_string(folder.path().join("latency.csv")).unwrap();
    assert!(csv.starts_with("workers,stages,interval_ms,measured_ms,predicted_ms,"));
    let numbers =
        |name| column(&csv, name).iter().map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
    let predicted = [34.0, 20.0, 20.0, 12.0, 18.0, 12.0, 13.6, 12.0];
    assert_eq!(numbers("predicted_ms"), predicted);
    // A sleep can be long, but is never much too short.
    assert!(
        numbers("measured_ms").iter().zip(predicted).all(|(measured, it)| *measured > it - 1.0)
    );
    assert!(
        fs::read_to_string(folder.path().join("latency.svg")).unwrap().contains("D/D/2, 3 stages")
    );

    let random = "bench latency --arrivals poisson --service exponential --queue each";
    let ran =
        streamlearner(&format!("{random} --service-time 1ms --interval 0 --events 9")).run().ok();
    assert!(ran.stdout.contains("3xE3/M/1"));
    streamlearner("bench latency --workers 0").run().fails(2, "--workers");
    streamlearner("bench latency --workers 99 --stages 99").run().fails(2, "at most 4096");
}

#[test]
fn plan_gives_a_count_or_says_why_not() {
    let plan =
        |flags, input: &str| streamlearner(&format!("plan --model debs {flags}")).feed(input);
    let easy = plan("--rate 1 --latency-budget 1h", &readings()).ok().stdout;
    assert!(easy.contains("at 1.00 readings/s: 1\n") && easy.contains("one more thread"), "{easy}");

    let one_sensor: String = (0..2000).map(|n| format!("{}\n", n * 7919 % 101)).collect();
    let hot =
        plan("--window 200 --rate 1e9 --latency-budget 1h", &format!("level\n{one_sensor}")).ok();
    assert!(
        hot.stdout.contains("no number of threads") && hot.stdout.contains("100.0% of the tubes'")
    );

    plan("--rate 1 --latency-budget 1s", "level\n1\n2\n").ok().says("warm-up");
    plan("--rate 0 --latency-budget 1s", "").fails(2, "--rate");
}
