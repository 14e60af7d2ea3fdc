//! The release's flags, columns, metrics, routes and features are all still there.
//!
//! Flags, values and metrics may be added. A kind of row keeps exactly its columns.

#![cfg(feature = "cli")]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use serde_json::Value;

use crate::common::{Run, live::Live, streamlearner};

/// Each flag in the short help of `command`, with the kind of value that it takes and those listed.
fn flags(command: &str) -> BTreeMap<String, Vec<String>> {
    let help = streamlearner(&format!("{command} -h")).run().ok().stdout;
    let mut entries = Vec::<String>::new();
    for line in help.lines() {
        match entries.last_mut() {
            Some(entry) if line.starts_with("        ") => *entry += &format!(" {}", line.trim()),
            _ => entries.push(line.trim().to_owned()),
        }
    }
    let mut flags = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.starts_with('-')) {
        let usage = entry.split("  ").next().unwrap();
        let kind = match (usage.contains("[="), usage.contains('<')) {
            (true, _) => "optional",
            (false, true) => "value",
            (false, false) => "switch",
        };
        let mut words = vec![kind.to_owned()];
        if let Some((_, listed)) = entry.split_once("[possible values: ") {
            words.extend(listed.split(']').next().unwrap().split(", ").map(String::from));
        }
        for name in usage.split([' ', ',', '[']).filter(|word| word.starts_with('-')) {
            flags.insert(name.to_owned(), words.clone());
        }
    }
    flags
}

#[test]
fn every_flag_and_listed_value_is_kept() {
    let mut gone = Vec::new();
    for section in include_str!("../../fixtures/surface/flags.txt").split("\n\n") {
        let (heading, lines) = section.split_once('\n').unwrap();
        let command = heading.trim_matches(['[', ']']);
        let offered = flags(command);
        for (flag, words) in lines.lines().map(|line| line.split_once(' ').unwrap()) {
            let is_kept = |word| offered.get(flag).is_some_and(|it| it.iter().any(|it| it == word));
            let lost = words.split(' ').filter(|&word| !is_kept(word));
            gone.extend(lost.map(|word| format!("{command} {flag}: {word}")));
        }
    }
    assert_eq!(gone, [""; 0]);
}

#[test]
fn aliases_and_values_that_no_help_lists_are_kept() {
    let run = |words: &str| streamlearner(words).feed("time a\n1700000000 2\n").ok().stdout;
    for (alias, plain) in [
        ("generate --rows 2 --sensors 3", "generate --rows 2 --dimensions 3"),
        ("generate --rows 2 --format long", "generate --rows 2 --output-format long"),
        ("generate --rows 2 --output-format csv", "generate --rows 2 --output-format debs"),
    ] {
        assert_eq!(run(alias), run(plain));
    }
    run("bench throughput --window 10 -h");
    run("detect --threads auto --max-lateness all --delimiter space --stats table");
    streamlearner("detect --delimiter tab").feed("time\ta\n1700000000\t2\n").ok();
    for format in ["csv", "jsonl"] {
        run(&format!("replay --delimiter space --output-format {format}"));
    }
}

/// The keys of a JSON object, sorted.
fn keys(object: &Value) -> Vec<&str> {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}

const FINDING: &str = "timestamp,machine,sensor,index,value,score,probability,start_time,start_index,id,status,incident";
const INCIDENT: &str =
    "reason,duration,count,peak,peak_value,cause,seen,expected_min,expected_max,rarity,explanation";

#[test]
fn each_kind_of_row_keeps_its_columns_as_csv_and_as_json() {
    for (words, columns) in [
        ("detect --emit anomalies", FINDING),
        ("detect --emit scores", FINDING),
        ("detect --emit incidents", &format!("{FINDING},{INCIDENT}")),
        ("rules examples/plant.rules.toml", "timestamp,machine,sensor,value,rule,id"),
        ("replay", "timestamp,machine,sensor,value"),
        // `vus_pr` came after the release. It is last, so that no column has moved.
        (
            "evaluate --labels datasets/plant.labels.csv",
            "file,readings,labels,found,alarms,false_alarms,nab_standard,nab_low_fp,nab_low_fn,\
             precision,recall,false_per_10000,delay_readings,delay_s,vus_pr",
        ),
    ] {
        let [header, object] = ["csv", "jsonl"].map(|format| {
            let words = format!("{words} datasets/plant.csv --output-format {format}");
            streamlearner(&words).run().ok().stdout.lines().next().unwrap().to_owned()
        });
        assert_eq!(header, columns, "{words}");
        let names = Vec::from_iter(BTreeSet::from_iter(columns.split(',')));
        assert_eq!(keys(&object.parse().unwrap()), names, "{words}");
    }
}

#[test]
fn each_written_table_keeps_its_columns() {
    let folder = tempfile::tempdir().unwrap();
    for (words, file, columns) in [
        (
            "generate --rows 200 --dimensions 2 --output-format wide -o wide.csv",
            "wide.csv",
            "timestamp,machine,temp_1,press_1",
        ),
        (
            "generate --rows 1 --output-format long -o long.csv",
            "long.csv",
            "timestamp,machine,sensor,value",
        ),
        ("generate --rows 1 --labels labels.csv", "labels.csv", "machine,sensor,start,end,kind"),
        (
            "bench latency --events 2 --service-time 1ms -o .",
            "latency.csv",
            "workers,stages,interval_ms,measured_ms,predicted_ms,error_percent,ideal_ms,utilisation,\
             model,p99_ms,stability_ms,predicted_stability_ms,service_ms,events",
        ),
        (
            "bench throughput wide.csv --windows 10 --threads 1 --repeats 1 --run-time 1ms -o .",
            "throughput.csv",
            "model,window,clusters,threads,readings_per_s,min_readings_per_s,max_readings_per_s,\
             speedup,readings,repeats,cores,above_cores,decoding",
        ),
    ] {
        streamlearner(words).current_dir(&folder).run().ok();
        let text = fs::read_to_string(folder.path().join(file)).unwrap();
        assert_eq!(text.lines().next(), Some(columns));
    }
}

#[test]
fn stats_keep_their_keys() {
    for command in ["detect", "rules examples/plant.rules.toml"] {
        let ran = streamlearner(&format!("{command} --stats json")).feed("time,a\n1,2\n").ok();
        let stats: Value = ran.stderr.lines().last().unwrap().parse().unwrap();
        for (object, names) in [
            (
                &stats,
                "bottleneck cpu_s elapsed_s latency_ms max_speedup parts readings readings_per_s \
                 resizes results sensors serial_share skew thread_s threads",
            ),
            (&stats["latency_ms"], "max mean p50 p99 p99.9"),
            (
                &stats["parts"][0],
                "busy_s name ns_per_reading queue_length readings role utilisation",
            ),
        ] {
            assert_eq!(keys(object).join(" "), names);
        }
    }
}

#[cfg(feature = "mqtt")]
#[test]
fn every_metric_keeps_its_name_type_and_labels() {
    // A broker's metrics are there while the run waits for it, so this one need not answer.
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let broker = format!("mqtt://{}", mute.local_addr().unwrap());
    for (command, released) in [
        ("detect", include_str!("../../fixtures/surface/detect-metrics.txt")),
        (
            "rules examples/plant.rules.toml",
            include_str!("../../fixtures/surface/rules-metrics.txt"),
        ),
    ] {
        let state = tempfile::tempdir().unwrap();
        let words = format!("{command} {broker}/in -o {broker}/out --metrics 0 --state");
        let live = Live::start(streamlearner(&words).arg(state.path()));
        live.until("a checkpoint", |it| it.get("/metrics").1.contains("checkpoint_age_seconds"));
        let page = live.get("/metrics").1;
        let is_kept =
            |name| page.lines().any(|it| it == name || it.starts_with(&format!("{name} ")));
        let gone: Vec<_> = released.lines().filter(|&name| !is_kept(name)).collect();
        assert_eq!(gone, [""; 0], "{command}");
    }
}

#[test]
fn both_routes_answer() {
    for command in ["detect", "rules examples/plant.rules.toml"] {
        let live = Live::start(&mut streamlearner(&format!("{command} --metrics 0")));
        assert_eq!(live.get("/health"), (200, "ok\n".into()));
        assert_eq!((live.get("/metrics").0, live.metric("readings_total")), (200, 0.0));
    }
}

#[test]
fn every_cargo_feature_is_kept() {
    let manifest: toml::Table = include_str!("../../../Cargo.toml").parse().unwrap();
    let features = &manifest["features"];
    for name in ["cli", "mqtt", "amqp", "kafka"] {
        assert!(features.get(name).is_some(), "{name}");
        let is_default = features["default"].as_array().unwrap().contains(&name.into());
        assert_eq!(is_default, name != "kafka", "{name}");
    }
}
