use proptest::prelude::*;

use super::LineProtocol;
use crate::{
    event::{Reading, Sensor, Timestamp},
    format::{Context, Decoded, Decoder, Encoder, OutputFormat, READING_COLUMNS, Table, printable},
};

/// The readings, and the lines of the rejects.
fn decode(table: Table, mut text: &[u8]) -> (Vec<Reading>, Vec<u64>) {
    let mut decoder = LineProtocol::new(&Context { table, ..Context::default() });
    let (mut readings, mut rejects) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut out = Decoded::new(&mut readings, usize::MAX);
        text = &text[decoder.decode(text, true, &mut out).unwrap()..];
        assert!(out.rejects.iter().all(|it| !it.cause.contains(char::is_control)));
        rejects.extend(out.rejects.iter().map(|reject| reject.line));
    }
    (readings, rejects)
}

fn read(table: Table, line: &str) -> String {
    let (readings, rejects) = decode(table, line.as_bytes());
    let found = readings.iter().map(|it| format!("{}={}", it.sensor(), it.value()));
    found.chain(rejects.iter().map(|_| "!".to_owned())).collect::<Vec<_>>().join(" ")
}

const LINES: [(&str, &str); 14] = [
    (
        "pumps,pump=P1 oil=60.5,n=-3i,u=4u,on=T 1",
        "P1/pumps.oil=60.5 P1/pumps.n=-3 P1/pumps.u=4 P1/pumps.on=1",
    ),
    ("cpu,host=a,cpu=0 idle=9e1", "a/cpu.0.idle=90"),
    ("env,room=b,floor=2 value=1", "2.b/env=1"),
    ("env,sensor=s value=1", "machine/env.s=1"),
    (r"a\ b,host=c\,d e\=f=1", "c,d/a b.e=f=1"),
    (r#"m note="a \"b\", c=1\\",mode="RUN",x=NaN,y=2 1"#, "machine/m.mode=3 machine/m.y=2"),
    ("# a comment\nCREATE DATABASE plant", ""),
    ("m", "!"),
    ("m,tag a=1", "!"),
    ("m a=1,b", "!"),
    ("m a=one", "!"),
    ("m a=\"open", "!"),
    ("m a=1 soon", "!"),
    ("m a=1 99999999999999999999", "!"),
];

#[test]
fn each_line_gives_its_readings() {
    for (line, expected) in LINES {
        assert_eq!(read(Table::new(), line), expected, "{line}");
    }
}

#[test]
fn settings_apply_to_tags_and_fields() {
    let line = "plc,host=h,cell=7 a=1,b=2";
    assert_eq!(
        read(Table::new().machine_column("cell").ignore("host").ignore("b"), line),
        "7/plc.a=1"
    );
    assert_eq!(read(Table::new().choose("h/*.b"), line), "h/plc.7.b=2");
}

#[test]
fn the_precision_follows_from_a_recent_time() {
    let seconds = |time| {
        let (readings, _) = decode(Table::new(), format!("m a=1 {time}").as_bytes());
        readings[0].time().as_nanos() as f64 / 1e9
    };
    let times = ["1700000000", "1700000000000", "1700000000000000000", "5000000"];
    assert_eq!(times.map(seconds), [1.7e9, 1.7e9, 1.7e9, 0.005]);
}

#[test]
fn tables_are_not_taken_for_it() {
    let recognises = |text: &str| LineProtocol::recognises(text.as_bytes(), &Context::default());
    assert!(recognises("# DML\nm a=1\ngarbage\nm a=2\n"));
    assert!(!recognises("2024-03-14T08:00:00Z oil=60.2\n"));
    assert!(!recognises("Setup gain=2\ntime,a\n1,2\n") && !recognises("sep=;\na;b\n"));
}

proptest! {
    #![proptest_config(crate::format::seeded(500))]

    #[test]
    fn what_is_written_is_read_back(
        names in prop::array::uniform2("[aé ,=\"\\\\\n#]{0,6}[a, =]"),
        nanos in any::<i64>(),
        value in any::<f64>().prop_filter("finite", |it| it.is_finite()),
    ) {
        let reading = Reading::new(Sensor::new(&names[0], &names[1]), Timestamp::from_nanos(nanos), value);
        let mut text = Vec::new();
        Encoder::new(OutputFormat::LineProtocol, READING_COLUMNS).encode(&reading, &mut text);
        let (found, _) = decode(Table::new(), &text);
        let sensor = Sensor::new(&printable(&names[0]), &printable(&names[1]));
        prop_assert_eq!((found[0].sensor(), found[0].time(), found[0].value()), (&sensor, reading.time(), value));
    }

    #[test]
    fn damage_causes_no_panic_and_costs_only_its_line(
        text in crate::format::damaged(LINES.map(|it| it.0.as_bytes().to_vec()).to_vec()),
    ) {
        let (readings, _) = decode(Table::new(), &[&text, &b"\nlast a=7"[..]].concat());
        prop_assert!(readings.iter().all(|it| it.value().is_finite()));
        prop_assert_eq!(readings.last().unwrap().sensor().name(), "last.a");
    }
}
