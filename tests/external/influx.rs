//! Line protocol against a real InfluxDB: `scripts/brokers run cargo test`.

use std::{
    collections::BTreeSet,
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use crate::{
    common::{Run, streamlearner},
    needs,
};

tests![influxdb_keeps_what_is_written_and_its_answer_is_read_back];

/// Sends a request, and returns the body of its answer, which must be a success.
fn post(port: u16, target: &str, body: &str) -> String {
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(server, "POST {target} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    let mut answer = String::new();
    server.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.0 20"), "{answer}");
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

fn influxdb_keeps_what_is_written_and_its_answer_is_read_back() {
    let folder = needs::brokers().join("influxdb");
    let script = |words: &[&str]| {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/brokers"));
        script.args(words).arg(&folder).run().ok().stdout
    };
    let port = script(&["start", "influxdb"]).trim().parse().unwrap();
    let query = |database: &str, text: &str| {
        post(port, &format!("/query?db={database}&q={}", text.replace(' ', "+")), "")
    };
    let store = |database: &str, lines: &str| {
        query("", &format!("CREATE DATABASE {database}"));
        post(port, &format!("/write?db={database}"), lines);
    };

    let names = ["\"a b,c=d\",\"e\\\"\"f\"", "Öl,°C", "m,x\\ y", "m,\"x\\,y\""];
    let rows =
        (0..40).map(|n| format!("{}.5,{},{}\n", 1_700_000_000 + n, names[n % 4], n as f64 / 7.0));
    let table = "time,machine,sensor,value\n".to_owned() + &rows.collect::<String>();
    let replay = |format: &str, text: &str| {
        streamlearner(&format!("replay --strict --output-format {format}")).feed(text).ok().stdout
    };
    store("readings", &replay("line-protocol", &table));
    let answer = query("readings", "SELECT * FROM streamlearner");
    let lines = |text: String| text.lines().map(str::to_owned).collect::<BTreeSet<_>>();
    assert_eq!(lines(replay("jsonl", &answer)), lines(replay("jsonl", &table)));
    // These two cannot be spelled, and must not spoil the line.
    store("odd", &replay("line-protocol", "time,machine,sensor,value\n1,\"a\nb\",c\\,1\n"));

    let plant = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/plant.csv")).unwrap();
    for rows in ["incidents", "scores", "alerts", "machine-scores"] {
        let mut detect =
            streamlearner(&format!("detect --emit {rows} --output-format line-protocol"));
        let points = detect.feed(&plant).ok().stdout;
        let rows = &rows.replace('-', "_");
        store(rows, &points);
        let count = query(rows, "SELECT count(id) FROM streamlearner");
        assert!(count.contains(&format!("Z\",{}]", points.lines().count())), "{rows}: {count}");
    }
    script(&["stop"]);
}
