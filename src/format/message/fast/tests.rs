//! The fast path against the plain one.

use proptest::{prelude::*, sample::select};

use super::*;
use crate::{
    event::Timestamp,
    format::{DecimalMark, MessageDecoder},
};

const KEYS: &[&str] = &["time", "machine", "sensor", "value", "a", "state", "id", "unit", "7"];
#[rustfmt::skip]
const CELLS: &[&str] = &[
    "1", "2", "2.0", "-2.5", "1.234", "1e999", "1700000005", "20240131", "null", "true", "NaN", "1x",
    "[1]", r#"{"value":3}"#, r#""m""#, r#""s""#, r#"" s""#, r#""""#, r#""Öl""#, "\"\u{a0}3\"",
    r#""a\"b""#, r#""on""#, r#""error""#, r#""2,5""#, r#""3 bar""#, r#""n/a""#,
    r#""2024-01-01T00:00:05Z""#, r#""2024-13-01T00:00:05Z""#, r#""03/04/2024 08:00""#,
];

fn tables() -> Vec<Table> {
    let table = Table::new;
    vec![
        table(),
        table().ignore("s").choose("m/*"),
        table().machine_column("a").timezone("Europe/Berlin").unwrap(),
        table().decimal_mark(DecimalMark::Comma).time_format("%Y%m%d"),
    ]
}

/// Messages and their topics. All lines have the same keys, and differ in a cell or two.
fn feed() -> impl Strategy<Value = Vec<(String, &'static str)>> {
    let fields = prop::collection::vec((select(KEYS), select(CELLS)), 1..5);
    let change = (0..5_usize, select(CELLS));
    let message = (prop::collection::vec(change, 1..3), select(&["p7", "p7/oil"][..]));
    (fields, prop::collection::vec(message, 1..20)).prop_map(|(fields, messages)| {
        let line = |(changed, cell)| {
            let members = fields.iter().zip(0..).map(|(&(key, usual), at)| {
                format!("\"{key}\": {}", if at == changed { cell } else { usual })
            });
            format!("{{{}}}", Vec::from_iter(members).join(","))
        };
        let message = |(lines, topic): (Vec<_>, _)| {
            (Vec::from_iter(lines.into_iter().map(line)).join("\n"), topic)
        };
        messages.into_iter().map(message).collect()
    })
}

/// All that comes of each message.
fn read(table: &Table, messages: &[(String, &str)], plainly: bool) -> Vec<String> {
    let context = Context { table: table.clone(), ..Context::default() };
    let mut decoder = MessageDecoder::new(context, None);
    let describe = |(text, topic): &(String, &str)| {
        let (machine, sensor) = topic.split_once('/').unwrap_or(("", topic));
        let [machine, sensor, whole] = [machine, sensor, topic].map(String::from);
        let names = TopicNames { machine, sensor, whole, ..TopicNames::default() };
        let envelope = Envelope { topic, names, arrived: Timestamp::from_secs(99) };
        let mut readings = Vec::new();
        let mut out = Decoded::new(&mut readings, usize::MAX);
        let timed = match plainly {
            true => decoder.decode_rows(text.as_bytes(), &envelope, &mut out).unwrap(),
            false => decoder.decode(text.as_bytes(), &envelope, &mut out),
        };
        format!("{timed} {out:?}")
    };
    messages.iter().map(describe).collect()
}

#[test]
fn it_takes_what_replay_sends() {
    let line = br#"{"timestamp":"2017-01-01T00:00:01Z","machine":"m1","sensor":"t","value":2.5}"#;
    let arrived = Timestamp::default();
    let envelope = &Envelope { topic: "", names: TopicNames::default(), arrived };
    let (context, layouts) = (&Context::default(), &mut LayoutCache::default());
    let (text, mut readings) = ([&line[..], line].join(&b'\n'), Vec::new());
    let out = &mut Decoded::new(&mut readings, usize::MAX);
    let timed = SeriesCache::default().read(&text, Setting { envelope, context, layouts }, out);
    assert_eq!((timed, readings.len()), (Some(true), 2));
}

proptest! {
    #![proptest_config(crate::format::seeded(150))]

    #[test]
    fn it_reads_what_the_plain_path_does(table in select(tables()), messages in feed()) {
        prop_assert_eq!(read(&table, &messages, false), read(&table, &messages, true));
    }
}
