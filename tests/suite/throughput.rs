//! `streamlearner bench throughput`.
#![cfg(feature = "cli")]

use std::fs;

use crate::common::{Ran, Run, column, streamlearner};

const SAMPLE: &str = "datasets/sample.csv --metadata datasets/sample.metadata.nt";

/// The run, its CSV and its SVG.
fn bench(flags: &str) -> (Ran, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("new");
    let mut command = streamlearner(&format!("bench throughput --repeats 2 {flags} -o"));
    let ran = command.arg(&output).current_dir(env!("CARGO_MANIFEST_DIR")).run();
    let read = |name| fs::read_to_string(output.join(name)).unwrap_or_default();
    (ran, read("throughput.csv"), read("throughput.svg"))
}

#[test]
fn it_sweeps_every_setting_and_marks_threads_above_the_cores() {
    let many = std::thread::available_parallelism().unwrap().get() + 1;
    let flags = format!("--windows 20,10 --clusters 3,5 --threads {many},1 --run-time 1ms");
    let (ran, csv, svg) = bench(&format!("{SAMPLE} {flags}"));
    let table = ran.ok().stdout;
    assert!(table.contains("decoding is not included") && table.contains(&format!("*{many} ")));

    assert!(csv.starts_with("model,window,clusters,threads,readings_per_s,"));
    assert_eq!(column(&csv, "window"), [["10"; 4], ["20"; 4]].concat());
    assert_eq!(column(&csv, "clusters"), ["3", "3", "5", "5"].repeat(2));
    assert_eq!(column(&csv, "above_cores"), ["false", "true"].repeat(4));
    let numbers =
        |name| Vec::from_iter(column(&csv, name).iter().map(|n| n.parse::<f64>().unwrap()));
    let [min, median, max] =
        ["min_readings_per_s", "readings_per_s", "max_readings_per_s"].map(numbers);
    assert!((0..8).all(|row| [1.0, min[row], median[row], max[row]].is_sorted()));
    assert!((numbers("speedup")[1] - median[1] / median[0]).abs() < 0.01);

    assert!(table.contains("cores used"));
    assert!(svg.contains("debs on sample.csv") && svg.contains("A chart needs three values"));
    assert!(!svg.contains("K = "), "two points make no chart");
}

#[test]
fn models_share_the_charts() {
    let flags = "--model debs,incremental --windows 8,30,100 --clusters 2,4,8 --threads 1,2";
    let (ran, csv, svg) = bench(&format!("{SAMPLE} {flags} --run-time 1ms"));
    ran.ok().says("there is nothing to cluster").says("cpu.csv");
    assert_eq!(column(&csv, "model"), [["debs"; 18], ["incremental"; 18]].concat());
    for words in [
        "debs and incremental on sample.csv",
        "Throughput, K = 4",
        "incremental, 2 threads",
        "times the rate at window 100",
        "Speed-up, K = 2",
        "Throughput, window 30",
    ] {
        assert!(svg.contains(words), "{words}");
    }
    // Without K = 8, which clusters nothing there, that window has only two points.
    assert!(!svg.contains("Throughput, window 8"));
}

#[test]
fn a_model_of_your_own_gets_the_same_files_and_its_name_stays_text() {
    use streamlearner::{capacity::*, generate::Factory, sink};

    let readings: Vec<_> = Factory::builder().rows(300).build().unwrap().readings().collect();
    let rates = Throughput::new(&readings)
        .threads([3, 1, 2])
        .repeats(1)
        .measure(|it, source| it.round_robin(|_| Some(())).run(source, sink::for_each(drop)));
    let mut sweep = Sweep::new("<in>\x1b");
    sweep.add("=a,<b>", None, None, rates.unwrap());
    assert_eq!(column(&sweep.csv(), "model"), ["'=a,<b>"; 3]);
    assert_eq!(column(&sweep.csv(), "speedup")[0], "1.000");
    let cpu = ["cpu_s", "cores_free"].map(|name| column(&sweep.cpu_csv(), name)).concat();
    assert!(cpu.len() == 6 && cpu.iter().all(|it| it.parse::<f64>().unwrap() > 0.0), "{cpu:?}");
    let svg = sweep.svg().unwrap();
    assert!(svg.contains("Speed-up") && svg.contains("=a,&lt;b&gt; on &lt;in&gt;"));
    assert!(!svg.contains('\x1b') && !sweep.to_string().contains('\x1b'));
}

#[test]
fn only_modelled_readings_with_a_full_window_are_counted() {
    let (ran, csv, _) = bench(&format!("{SAMPLE} --windows 590,600 --threads 1 --run-time 1h"));
    ran.ok().says("too short to time a full window of 600");
    assert_eq!(column(&csv, "readings"), [(3 * 8 * 10).to_string()]);
    assert_eq!(column(&csv, "clusters"), [""]);
    bench(&format!("{SAMPLE} --window 10m")).0.fails(1, "too short");
}

#[test]
fn it_measures_any_model_on_generated_data() {
    let (ran, csv, svg) =
        bench("--model adaptive --threads 1,2,3 --run-time 1ms --max-readings 60000");
    assert!(ran.ok().stdout.contains("adaptive on generated data") && svg.contains("Speed-up"));
    assert!(csv.lines().nth(1).unwrap().starts_with("adaptive,,,1,"));
}

#[test]
fn impossible_settings_are_refused_before_measuring() {
    for (flags, words) in [
        ("--windows 10,5", "window"),
        ("--windows 10,5s", "--windows"),
        ("--clusters 3,0", "clusters"),
        ("--threads 0", "--threads"),
        ("--metadata datasets/sample.metadata.nt", "INPUT"),
    ] {
        bench(flags).0.fails(2, words);
    }
}
