//! Each text is decoded whole and a line at a time, which must give the same.

use proptest::prelude::*;

use super::TextDecoder;
use crate::format::{Context, DateOrder, DecimalMark, Decoded, Decoder, Layout, Note, Table};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    /// `machine/sensor second value`
    pub(crate) readings: Vec<String>,
    rejects: Vec<(u64, String)>,
    pub(crate) notes: Vec<String>,
    missing: u64,
    pub(crate) error: Option<String>,
}

/// Offers `lines` more line ends at a time, and takes at most `limit` readings.
pub(crate) fn decode(text: &[u8], table: &Table, lines: usize, limit: usize) -> Outcome {
    let mut decoder = TextDecoder::new(&Context { table: table.clone(), ..Context::default() });
    let ends = (1..text.len()).filter(|&at| matches!(text[at - 1], b'\n' | b'\r'));
    let (mut outcome, mut start) = (Outcome::default(), 0);
    for end in ends.skip(lines - 1).step_by(lines).chain([text.len()]) {
        loop {
            let mut readings = Vec::new();
            let mut out = Decoded::new(&mut readings, limit);
            let used = decoder.decode(&text[start..end], end == text.len(), &mut out);
            let rejected = !out.rejects.is_empty();
            outcome.missing += out.missing;
            outcome
                .rejects
                .extend(out.rejects.into_iter().map(|reject| (reject.line, reject.cause)));
            let notes =
                out.notes.into_iter().map(|(Note::Understood(note) | Note::Warning(note))| note);
            outcome.notes.extend(notes.filter(|note| !note.contains("rows are held")));
            outcome.readings.extend(readings.iter().map(|reading| {
                assert!(reading.value().is_finite());
                let second = reading.time().as_nanos() as f64 / 1e9;
                format!("{} {} {}", reading.sensor(), second % 1e5, reading.value())
            }));
            match used {
                Ok(0) if readings.is_empty() && !rejected => break,
                Ok(used) => start += used,
                Err(error) => return Outcome { error: Some(error.to_string()), ..outcome },
            }
        }
    }
    outcome
}

pub(crate) fn read_with(table: Table, text: impl AsRef<[u8]>) -> Outcome {
    let text = text.as_ref();
    let whole = decode(text, &table, usize::MAX, usize::MAX);
    assert_eq!(decode(text, &table, 1, 1), whole, "{}", text.escape_ascii());
    whole
}

/// `@1` is short for a time whose second ends in 00001.
fn read(text: &str) -> Outcome {
    read_with(Table::new(), text.replace('@', "2023-11-14T22:13:2"))
}

#[track_caller]
fn assert_reads(text: &str, expected: &[&str]) {
    let outcome = read(text);
    assert_eq!(outcome.readings, expected, "{text}\n{outcome:#?}");
    assert_eq!((outcome.rejects, outcome.error), (vec![], None), "{text}");
}

#[test]
fn long_tables() {
    for text in [
        "timestamp,machine,sensor,value\n@1,7,t,1.5\n@2,8,p,2",
        "Quality;Unit;Wert;TagName;Device ID;Zeit\n192;m3;1,5;t;7;@1\n0;bar;2;p;8;@2\n",
        "row,when,host,metric,v\n0,@1,7,t,1.5\n1,@2,8,p,2\n",
        "date,time,machine,sensor_id,reading\n14.11.2023,22:13:21,7,t,1.5\n14.11.2023,22:13:22,8,p,2\n",
        r#"{"ts":1700000001000,"tags":{"machine":7},"name":"t","value":"1.5"}
           {"value":2,"name":"p","tags":{"machine":"8"},"ts":"@2"}"#,
        "[\n {\n  \"time\": \"@1\", \"asset\": 7,\n  \"tag\": \"t\", \"v\": 1.5\n },\n{\"time\":\"@2\",\"asset\":8,\"tag\":\"p\",\"v\":2}]",
    ] {
        assert_reads(text, &["7/t 1 1.5", "8/p 2 2"]);
    }
    assert_reads("@1,m,t,1.5\n@2,n,p,2\n", &["m/t 1 1.5", "n/p 2 2"]);
    assert_reads("time,id,value\n@1,4,1.5\n", &["machine/4 1 1.5"]);
    assert_reads("time,sensor_id,metric,value\n@1,4,t,1.5\n", &["4/t 1 1.5"]);
    assert_reads("time,machine,sensor,metric,value\n@1,m,4,t,1.5\n", &["m/4.t 1 1.5"]);
}

#[test]
fn wide_tables() {
    for text in [
        "time,a,b\n@1,1.5,true\n@2,2,FALSE\n",
        "\r\n Report,,\r\nExported:,@0,\r\nInterval,10\r\n,,\r\n,Values,\r\nTime , a , b\r\n,°C,-\r\n@1,1.5,1\r\n  \r\n@2,2,0\r\n,,\r\n",
        "sep=;\rwhen;a;b;\r[s];bar;V;\r@1;1,5;1;\r@2;2;0\r",
        ",id,a,label,b,Remarks,logged\n0,7,1.5,0,1,fine,@1\n1,8,2,1,0,\"a,\nb\",@2\n",
        "# time\ta\tb\n1700000001\t1.5\t1\n1700000002\t2\t0",
        "time_ms,a,b\n1000,1.5,1\n2000,2,0\n",
        "{\"t\":1,\"a\":1.5,\"b\":true}\n{\"t\":2,\"a\":2,\"b\":false,\"note\":\"x\"}\n",
    ] {
        assert_reads(text, &["machine/a 1 1.5", "machine/b 1 1", "machine/a 2 2", "machine/b 2 0"]);
    }
    assert_reads("@1,m,1,2\n", &["m/column_3 1 1", "m/column_4 1 2"]);
    assert_reads("time,sensor_id,a,b\n@1,s,1,2\n", &["s/a 1 1", "s/b 1 2"]);
    assert_reads("time,unit,101,102\n@1,3,1,2\n", &["3/101 1 1", "3/102 1 2"]);
    assert_reads("time,sensor,b\n@1,0.5,2\n", &["machine/sensor 1 0.5", "machine/b 1 2"]);
    assert_reads(
        "time,a,a,,A\n@1,1,2,3,4\n",
        &["machine/a 1 1", "machine/a_3 1 2", "machine/column_4 1 3", "machine/A 1 4"],
    );
    assert_reads(
        r#"{"time":"@1","oil":{"value":1},"v":[2]}"#,
        &["machine/oil.value 1 1", "machine/v[0] 1 2"],
    );
}

#[test]
fn single_series() {
    for text in [
        "value\n1.5\n2\n",
        "value\n1,5\n2\n",
        "1.5\n2",
        "@0,1.5\n@1,2\n",
        "id,value,quality\n5,1.5,192\n6,2,192",
    ] {
        assert_reads(text, &["machine/value 0 1.5", "machine/value 1 2"]);
    }
    assert_reads("time,sensor\n1,20\n", &["machine/sensor 1 20"]);
    assert_reads("T,P\n20,3\n", &["machine/T 0 20", "machine/P 0 3"]);
    assert_reads("machine,heat\npress,3\n", &["press/heat 0 3"]);
}

#[test]
fn the_summary_is_one_line() {
    let outcome =
        read("Date;Time;a;b c;who;anomaly;e\n;;V;V;;;\n14/11/2023;22:13:21;1,5;2;me;0;\n");
    let expected = "semicolon-separated with decimal commas, wide layout; time from Date, Time (day first); \
        machine \"machine\"; 2 sensors: a, \"b c\"; left out: who (text), anomaly (label), e (empty so far), line 2 (units)";
    assert_eq!(outcome.notes, [expected]);
}

#[test]
fn a_bad_first_row_does_not_spoil_the_summary() {
    let good = read("time,a,b\n@1,1,2\n");
    assert_eq!(read("time,a,b\nsoon,1,2\n@1,1,2\n").notes, good.notes);
    let all_bad = read(&format!("time,a,b\n{}", "soon,1,2\n".repeat(9)));
    assert!(all_bad.notes[0].contains("time from time"));
}

#[test]
fn a_sensor_may_begin_late() {
    let outcome = read("time,a,b,c\n@1,1,,offline\n@2,,2,3\n");
    assert_eq!(outcome.readings, ["machine/a 1 1", "machine/b 2 2", "machine/c 2 3"]);
    assert_eq!(outcome.missing, 3);
    assert!(outcome.notes[1].starts_with("\"c\" has a number on line 3"));

    assert_reads("{\"ts\":1,\"a\":1}\n{\"ts\":2,\"b\":2}\n", &["machine/a 1 1", "machine/b 2 2"]);
    assert_reads(
        "{\"ts\":1,\"tag\":\"a\",\"value\":1}\n{\"ts\":2,\"tag\":\"a\",\"value\":2,\"machine\":\"m\"}\n",
        &["machine/a 1 1", "m/a 2 2"],
    );
}

#[test]
fn a_table_of_details_gives_way_to_the_real_one() {
    for details in ["Serial,Model,Site\n7,X,Bonn\n", "@0,7\n"] {
        let outcome = read(&format!("{details}\ntime,a,b\n@1,1,2\n"));
        assert_eq!(outcome.readings[1..], ["machine/a 1 1", "machine/b 1 2"], "{outcome:?}");
    }
}

#[test]
fn a_time_whose_first_cell_is_missing_is_found() {
    let outcome = read("when,a,b\n?,1,2\n@1,3,4\n");
    assert_eq!(outcome.readings, ["machine/a 1 3", "machine/b 1 4"]);
    assert_eq!(outcome.rejects.len(), 1);
}

#[test]
fn what_may_be_a_misreading_is_said() {
    for (text, warning) in [
        (
            "time,tag,value\n1,Oil,1\n2,oil,2\n",
            "\"machine/oil\" on line 3 is spelled almost as \"machine/Oil\"",
        ),
        ("time,press,a,b\n1,x,1,2\n1,y,1,2\n", "1 of 2 rows at the start repeat a time"),
        (
            "{\"tag\":\"a\",\"value\":1}\n{\"tag\":\"a\",\"max\":1}\n",
            "\"max\", first seen on line 2, is left out",
        ),
    ] {
        let notes = read(text).notes;
        assert!(notes[1..].concat().contains(warning), "{notes:?}");
    }
}

#[test]
fn a_name_too_long_to_keep_is_a_bad_row() {
    let outcome = read(&format!("time,tag,value\n1,{},1\n", "x".repeat(513)));
    assert!(outcome.rejects[0].1.starts_with("expected a name of 1 to 512 bytes in \"tag\""));
}

#[test]
fn an_ignored_sensor_may_hold_anything() {
    let outcome = read_with(Table::new().ignore("state"), "time,tag,value\n1,state,RUN\n1,a,2\n");
    assert_eq!((outcome.readings.len(), outcome.rejects.len()), (1, 0));
}

#[test]
fn a_broken_object_after_half_a_crlf_is_rejected() {
    let lines: Vec<_> =
        read("x\r\n{,\n{\"a\":1}\r\n").rejects.iter().map(|reject| reject.0).collect();
    assert_eq!(lines, [1, 2]);
}

#[test]
fn a_repeated_header_may_reorder_the_columns() {
    assert_reads(
        "time,a,b\n@1,1,2\n\u{feff}\"B\",Time,c\nV,,V\n3,@2,4\n",
        &["machine/a 1 1", "machine/b 1 2", "machine/b 2 3", "machine/c 2 4"],
    );
}

#[test]
fn bad_rows_are_skipped_and_missing_values_counted() {
    let outcome = read(
        "time,tag,value\n@1,a\n@1,a,1\nnever,a,2\n@2,,3\n@3,a,NaN\n@4,a,x\n@5,\"a,5\n@6,a,6,7\n@7,a,7\n",
    );
    assert_eq!(outcome.readings, ["machine/a 1 1", "machine/a 7 7"]);
    assert_eq!(
        outcome.rejects.iter().map(|reject| reject.0).collect::<Vec<_>>(),
        [2, 4, 5, 7, 8, 9]
    );
    assert_eq!(outcome.missing, 1);

    let outcome = read("time,a,b\n@1,1,2\n@2,x,3\n");
    assert_eq!(outcome.readings.len(), 3);
    assert_eq!(
        outcome.rejects,
        [(3, "expected a number in \"a\", found \"x\"; the row's other values are kept".into())]
    );

    let outcome = read("{\"ts\":1,\"a\":1}\n{\"ts\":2,\"a\":\n{\"ts\":3,\"a\":3}\n7\n{\"a\":4}\n");
    assert_eq!(outcome.readings, ["machine/a 1 1", "machine/a 3 3"]);
    assert_eq!(outcome.rejects.iter().map(|reject| reject.0).collect::<Vec<_>>(), [2, 4, 5]);
}

#[test]
fn later_rows_settle_what_is_ambiguous_or_else_it_is_refused() {
    assert_reads("time;a\n1;1,234\n2;0,5\n", &["machine/a 1 1.234", "machine/a 2 0.5"]);
    assert_reads("time,a\n1,\"1,234\"\n2,0.5\n", &["machine/a 1 1234", "machine/a 2 0.5"]);
    assert_reads("time;a;b\n1;1.234;0,5\n", &["machine/a 1 1234", "machine/b 1 0.5"]);
    assert_reads("time;a\n1;1.234\n", &["machine/a 1 1.234"]);
    assert_reads(
        "time,a\n02/01/1970,1\n13/01/1970,2\n",
        &["machine/a 86400 1", "machine/a 36800 2"],
    );

    let (number, date) = ("time;a\n1;1,234\n2;7\n", "time,a\n01/02/1970,1\n");
    assert!(read(number).error.unwrap().starts_with("line 2: the number \"1,234\" is ambiguous"));
    assert!(read(date).error.unwrap().contains("--date-order"));
    assert_eq!(
        read_with(Table::new().decimal_mark(DecimalMark::Point), number).readings[0],
        "machine/a 1 1234"
    );
    assert_eq!(
        read_with(Table::new().date_order(DateOrder::MonthFirst), date).readings,
        ["machine/a 86400 1"]
    );
}

#[test]
fn settings_overrule_guesses() {
    let text = "time,n,tag,value,anomaly\n1,2,x,4,5\n";
    for (table, expected) in [
        (Table::new().time_column("N").machine("m"), &["m/x 2 4"][..]),
        (Table::new().no_time_column().machine_column("2"), &["2/x 0 4"]),
        (Table::new().sensor_column("n").value_column("anomaly").ignore("tag"), &["machine/2 1 5"]),
        (Table::new().layout(Layout::Wide), &["x/n 1 2", "x/value 1 4"]),
        (
            Table::new().ignore("tag").choose("*").choose("anomaly").ignore("v*"),
            &["machine/n 1 2", "machine/anomaly 1 5"],
        ),
        (Table::new().choose("anomaly"), &["machine/x 1 4", "machine/x.anomaly 1 5"]),
        (Table::new().choose("y?"), &[]),
    ] {
        assert_eq!(read_with(table, text).readings, expected);
    }
    assert_eq!(
        read_with(Table::new().header_row(2), "9,9\n7,8\n1,2\n").readings,
        ["machine/7 0 1", "machine/8 0 2"]
    );
    assert_eq!(
        read_with(Table::new().delimiter(' ').unwrap(), "time  a\n 1 2\n").readings,
        ["machine/a 1 2"]
    );
    let error = read_with(Table::new().time_column("when"), text).error.unwrap();
    assert!(error.ends_with(
        "--time-column names \"when\", but the columns are time, n, tag, value, anomaly"
    ));
}

#[test]
fn a_row_on_a_live_feed_comes_out_at_once() {
    for text in
        ["time,a\n1,2\n", "a;b\n1.234;2\n", "1.5\n", "when,tag,v\r2024-01-01,a,1\r", "{\"a\":1}\n"]
    {
        let mut readings = Vec::new();
        let mut out = Decoded::new(&mut readings, 9);
        let used = TextDecoder::new(&Context::default()).decode(text.as_bytes(), false, &mut out);
        assert_eq!((used.unwrap(), readings.is_empty()), (text.len(), false), "{text}");
    }
}

#[test]
fn ordinary_spellings() {
    for text in [
        "time,a,b\n@1,1.5 °C,ON\n@2,2 °C,off\n",
        "time;a;b\n@1;1,5 W;open\n@2;0,002 kW;closed\n",
        "Rig 3 log\n# time  a b\n  1  1.5 yes\n  2  2   no \n",
        "time a b\n2023-11-14 22:13:21 1.5 1\n2023-11-14 22:13:22 2 0\n",
        "\"time\",\"a\",\"b\"\n\"7\",@1,1.5,1\n\"8\",@2,2,0\n",
        "time a b\n\"7\" 2023-11-14 22:13:21 1.5 1\n\"8\" 2023-11-14 22:13:22 2 0\n",
        "Date,Time,a,b\n45244,22:13:21,1.5,1\n45244,22:13:22,2,0\n",
        "time_jst,a,b\n2023-11-15 07:13:21,1.5,1\n2023-11-15 07:13:22,2,0\n",
        "time,a,b,Comment\n@1,1.5,1\n#restarted\n@2,2,0,fine\n",
        ",X,X\n,a,b\n,Analog,Analog\nhh:mm,[V],[W]\n@1,1.5,1\n@2,2,0\n",
        "Axis,Time,Time\nStep,0.1,0.1\nEnd\ntime,a,b\n@1,1.5,1\n@2,2,0\n",
        "\"Time, GMT+01:00\",a,b\n2023-11-14 23:13:21,1.5,1\n2023-11-14 23:13:22,2,0\n",
    ] {
        assert_reads(text, &["machine/a 1 1.5", "machine/b 1 1", "machine/a 2 2", "machine/b 2 0"]);
    }
    assert_reads("time,T,T\n@1,1,2\n", &["machine/T 1 1", "machine/T_3 1 2"]);
    assert_reads("time,height,value\n@1,10 m,2\n", &["machine/10 m 1 2"]);
    assert_reads("time,line,a,b\n@1,1A,2,unavailable\n", &["1A/a 1 2"]);
    let outcome = read("time,a\n@1,20 °C\n@2,68 °F\n");
    assert!(outcome.rejects[0].1.starts_with("expected the unit of the sensor's first value"));
}

const DOCUMENTS: [&str; 9] = [
    r#"[[{"host":"m","ts":1700000001,"a":1.5}],[{"host":"m","ts":1700000002,"a":2}]]"#,
    r#"{"host":"m","labels":["time","a"],"data":[[1700000001,1.5],[1700000002,2]]}"#,
    r#"{"n":2,"data":{"rows":[{"ts":1700000001,"a":1.5},{"ts":1700000002,"a":2}]},"machine":"m"}"#,
    "{\"result\":[{\"metric\":{\"__name__\":\"a\",\"instance\":\"m\"},\n\"values\":[[1700000001,\"1.5\"],\n[1700000002,\"2\"]]}]}\n",
    r#"[{"datapoints":[[1.5,1700000001],[2,1700000002]],"name":"a","host":"m"}]"#,
    r#"{"host":"m","columns":["time","a"],"values":[[1700000001,1.5],[1700000002,2]]}"#,
    r#"{"host":"m","height":7,"hourly":{"a":[1.5,2],"time":[1700000001,1700000002]}}"#,
    r#"{"host":"m","series":{"1700000001":{"a":1.5},"1700000002":{"a":2}}}"#,
    "{\"host\":\"m\",\"r\":[{\"ts\":1700000001,\"a\":1.5}]}\n{\"host\":\"m\",\"r\":[{\"ts\":1700000002,\"a\":2}]}\n",
];

#[test]
fn json_may_hold_its_rows_under_a_key() {
    for text in DOCUMENTS {
        assert_reads(text, &["m/a 1 1.5", "m/a 2 2"]);
    }
    assert_reads(
        r#"{"a":[{"ts":"@1","value":1}],"b":[{"ts":"@1","value":2}]}"#,
        &["machine/a 1 1", "machine/b 1 2"],
    );
    assert_reads(
        r#"{"ts":"@1","axes":[{"x":1},{"x":2}]}"#,
        &["machine/axes[0].x 1 1", "machine/axes[1].x 1 2"],
    );
    let (times, rows) = (Vec::from_iter(1_700_000_000..1_700_000_040), [[1.5]; 40]);
    let frame = read(&format!(r#"{{"columns":["a"],"index":{times:?},"data":{rows:?}}}"#));
    assert_eq!(frame.readings[39], "machine/a 39 1.5");
    let outcome = read("{\"r\":[\n{\"ts\":\"@1\",\"a\":1},\n{\"ts\":\"soon\",\"a\":2}\n]}");
    assert_eq!((outcome.readings.len(), outcome.rejects[0].0), (1, 3));
}

#[test]
fn later_dates_overrule_the_usual_order() {
    let order = |dates: &[&str]| {
        let rows: String = dates.iter().map(|date| format!("{date},1\n")).collect();
        let summary = read(&format!("time,a\n{rows}")).notes.remove(0);
        ["month first", "year first"]
            .into_iter()
            .find(|it| summary.contains(it))
            .unwrap_or("day first")
    };
    assert_eq!(order(&["03.12.24", "03.13.24"]), "month first");
    assert_eq!(order(&["03.04.2024 22:00", "03.04.2024 23:00", "03.05.2024 00:00"]), "month first");
    assert_eq!(order(&["24/03/14 22:00", "24/03/14 23:00", "24/03/15 00:00"]), "year first");
    assert_eq!(order(&["24-03-29", "24-03-30", "24-03-31", "24-04-01"]), "year first");
    assert_eq!(order(&["01.01.24", "01.02.24", "01.03.24"]), "day first");
    assert_eq!(order(&["01.01.21", "01.01.22", "01.01.23"]), "day first");
}

#[test]
fn patterns_may_name_the_machine() {
    let (wide, long) =
        ("time,host,a,m3/h\n1,p,1,2\n1,q,3,4\n", "time,host,tag,value\n1,p,a,1\n1,q,a,3\n");
    assert_eq!(read_with(Table::new().choose("q/a").choose("m3/h"), wide).readings.len(), 3);
    assert_eq!(read_with(Table::new().ignore("p/*").ignore("*/h"), wide).readings, ["q/a 1 3"]);
    assert_eq!(read_with(Table::new().choose("q/*"), long).readings, ["q/a 1 3"]);
    assert_eq!(read_with(Table::new().ignore("p/a"), long).readings, ["q/a 1 3"]);
}

const SEEDS: [&str; 10] = [
    "# Rig\n\"time\" \"a\" b\n\"1\" 1.5 \"2 kW\" ON\n\"2\" 2.5 3W RUN\n",
    "Date,Time (UTC+1),pump,oil\n03.10.24,08.00.00,OFF,60 °C\n03.13.24,9.00.00,PURGE,\"1,5 k°C\"\n",
    "date,hour,room,state\n20240101,1,a,1\n20240101,1,b,on\n20240101,2,a,2\n20240101,2,b,off\n20240101,3,a,1\n20240101,3,b,on\n",
    "24-03-14 23:00|1\n24-03-14 23:30|2\n24-03-15 00:00|3\n",
    "timestamp,machine,sensor,value\n2024-01-31T08:00:00Z,m,\"t\",1.5\n2024-01-31 08:00:01+01:00,m,p,NaN\n",
    "Report\r\n\r\nDate;Time;a;b\r\n;;°C;V\r\n03/04/2024;8:00 PM;1,234;x\r\n13/04/2024;23:59:60;1.234,5;true\r\n",
    "{\"ts\":1706688000.5,\"tags\":{\"host\":\"\\u00e9\"},\"v\":[1,null]}\n{\"ts\":\"31 Jan 2024\",\"value\":\"1,5\"}\n",
    "[\n{\"a\":1e3,\n\"b\":-Infinity},\n{\"a\":{}}\n]",
    "1.234\t20240131\n2\t20240201083000\n",
    ",time_ms,a,a\n0,1,2,3\ntime_ms,a\n4,5\n",
];

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.iter().chain(&DOCUMENTS).map(|seed| seed.as_bytes().to_vec()).collect()
}

proptest! {
    #![proptest_config(crate::format::seeded(1500))]

    #[test]
    fn damage_causes_no_panic_and_cuts_change_nothing(text in crate::format::damaged(seeds())) {
        let outcome = read_with(Table::new(), &text);
        let causes = outcome.rejects.iter().map(|reject| &reject.1);
        for message in outcome.notes.iter().chain(causes).chain(&outcome.error) {
            prop_assert!(!message.contains(char::is_control), "{message:?}");
        }
    }
}
