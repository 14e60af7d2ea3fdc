//! `--metrics`, on a pipe.

#![cfg(feature = "cli")]

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::common::{Run, live::Live, streamlearner};

#[test]
fn it_counts_what_a_run_has_seen() {
    let state = tempfile::tempdir().unwrap();
    let mut live = Live::start(streamlearner("detect --metrics 0 --state").arg(state.path()));
    let rows: String =
        [10, 11, 12, 9, 13, 14].map(|second| format!("17000000{second:02},1,2\n")).concat();
    write!(live.stdin(), "time,a,b\n{rows}oops\n1700000015,1,\n").unwrap();

    live.until_metric("latency_seconds_count", 13.0);
    let names = [
        "readings_total",
        "rejects_total",
        "missing_values_total",
        "late_readings_total",
        "sensors",
    ];
    assert_eq!(names.map(|name| live.metric(name)), [13.0, 1.0, 1.0, 2.0, 2.0]);
    assert_eq!(live.metric("latency_seconds_bucket{le=\"+Inf\"}"), 13.0);
    assert!(live.metric("checkpoint_age_seconds") > 0.0);
    assert!(live.address().starts_with("127.0.0.1:"));
}

#[test]
fn silent_and_rude_clients_block_nobody() {
    let live = Live::start(&mut streamlearner("detect --metrics 0"));
    let connect = || TcpStream::connect(live.address()).unwrap();
    let mut silent: Vec<_> = (0..100).map(|_| connect()).collect();
    silent[99].write_all(b"GET /metr").unwrap();
    assert_eq!(live.get("/health?verbose"), (200, "ok\n".into()));
    assert_eq!(live.get("/").0, 404);

    let (mut rude, mut answer) = (connect(), String::new());
    rude.write_all(b"\xff\0\r\n").unwrap();
    rude.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 400"));
    streamlearner(&format!("detect --metrics {}", live.address())).run().fails(1, "in use");
}

#[test]
fn a_report_adds_no_results() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = streamlearner("detect --metrics 0 --report");
    let mut live = Live::start(command.arg(folder.path().join("report.html")));
    write!(live.stdin(), "{}", crate::common::fixtures::rows(0, 399)).unwrap();
    live.until_metric("latency_seconds_count", 3.0 * 399.0);
    let rows = live.stdout().lines().count() - 1;
    assert!(rows > 0);
    assert_eq!(live.metric("results_total"), rows as f64);
}
