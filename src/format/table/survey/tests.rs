//! Tables whose first row misleads, and others that look like them and must stay as they are.

use std::collections::BTreeMap;

use crate::format::{
    Table,
    text::tests::{Outcome, read_with},
};

/// A table of 120 rows. `@n` in a row stands for minute n.
fn read(header: &str, row: impl Fn(usize) -> String) -> Outcome {
    let time = |cell: &str| match cell.strip_prefix('@') {
        Some(minute) => (1_700_000_000 + 60 * minute.parse::<u64>().unwrap()).to_string(),
        None => cell.to_owned(),
    };
    let rows = (0..120).map(|n| row(n).split(',').map(time).collect::<Vec<_>>().join(",") + "\n");
    read_with(Table::new(), format!("{header}\n{}", rows.collect::<String>()))
}

#[track_caller]
fn assert_series(outcome: &Outcome, expected: &str) {
    let mut counts = BTreeMap::<_, usize>::new();
    for reading in &outcome.readings {
        *counts.entry(reading.split(' ').next().unwrap()).or_default() += 1;
    }
    let found: Vec<_> = counts.iter().map(|(name, count)| format!("{name}:{count}")).collect();
    assert_eq!(found.join(" "), expected, "{:?} {:?}", outcome.notes, outcome.error);
}

/// A value near `level`.
fn near(level: usize, n: usize) -> f64 {
    level as f64 + (n * n % 7) as f64 / 8.0 + 0.0625
}

#[test]
fn a_column_that_explains_clashing_times_is_part_of_the_name() {
    let ab = |n: usize| ["a", "b"][n % 2];
    for (outcome, expected) in [
        (
            read("time,room,heat", |n| format!("@{},{},{}", n / 2, ab(n), near(1, n))),
            "a/heat:60 b/heat:60",
        ),
        (
            read("time,node,heat", |n| format!("@{},{},{}", n / 2, n % 2, near(1, n))),
            "0/heat:60 1/heat:60",
        ),
        (
            read("time,room,heat", |n| format!("@{},{},{}", 99 - n / 2, ab(n), near(1, n))),
            "a/heat:60 b/heat:60",
        ),
        (
            read("entity_id,state,when", |n| {
                format!("{},{},@{}", ab(n / 100), near(1, n), n % 100)
            }),
            "machine/a:100 machine/b:20",
        ),
        (
            read("table,_time,_value,_field,room", |n| {
                format!("{},@{},{},{},r{}", n / 30, n % 30, near(1, n), ab(n / 60), n / 30 % 2)
            }),
            "r0/a:30 r0/b:30 r1/a:30 r1/b:30",
        ),
        (
            read("time,boiler,heat,kind", |n| format!("@{},{},{},x", n / 2, n % 2, near(1, n))),
            "0/heat:60 1/heat:60",
        ),
        // The times never clash, but nothing else says what is measured.
        (
            read("entity_id,state,when", |n| format!("{},{},@{n}", ab(n), near(1, n))),
            "machine/a:60 machine/b:60",
        ),
        // The times never clash, but the values zigzag.
        (
            read("time,id,heat,damp", |n| format!("@{n},{},{},1", n % 2, near(n % 2 * 9, n))),
            "0/damp:60 0/heat:60 1/damp:60 1/heat:60",
        ),
    ] {
        assert_series(&outcome, expected);
    }
}

#[test]
fn other_columns_part_no_series() {
    for outcome in [
        read("time,batch_id,heat", |n| format!("@{n},{},{}", n / 30, near(n / 30 * 9, n))),
        read("time,who,heat", |n| format!("@{n},{},{}", ["x", "y"][n % 2], near(1, n))),
        read("time,sample,heat", |n| format!("@{},{},{}", n / 4, n % 4, near(1, n))),
        // The clocks were put back by a few rows.
        read("time,zone,heat", |n| {
            format!("@{},{},{}", n - n / 60 * 4, ["CEST", "CET"][n / 60], near(1, n))
        }),
        read("time,who,heat", |n| {
            format!("@{},{},{}", n * 37 % 120, ["x", "y", "z"][n % 3], near(1, n))
        }),
    ] {
        assert_series(&outcome, "machine/heat:120");
    }
}

#[test]
fn times_that_repeat_for_no_reason_are_mentioned() {
    for (header, rest) in [("time,heat", ""), ("time,heat,kind", ",x")] {
        let says = |per_time: usize| {
            let notes = read(header, |n| format!("@{},{n}.5{rest}", n / per_time)).notes;
            notes.iter().filter(|note| note.contains("read as one series")).count()
        };
        assert_eq!([says(1), says(2)], [0, 1], "{header}");
    }
}

#[test]
fn a_series_that_begins_after_the_sample_is_found() {
    let row =
        |n: u64| format!("{},{},1\n", 1_700_000_000 + n % 21_000, ["a", "b"][n as usize / 21_000]);
    let text = "time,room,heat\n".to_owned() + &(0..21_050).map(row).collect::<String>();
    assert_series(
        &crate::format::text::tests::decode(text.as_bytes(), &Table::new(), usize::MAX, usize::MAX),
        "a/heat:21000 b/heat:50",
    );
}

#[test]
fn an_absurd_result_overturns_its_guess() {
    let outcome = read("when,value", |n| format!("day {n} at noon,{}", near(1, n)));
    assert_series(&outcome, "machine/value:120");
    assert!(outcome.notes[1].starts_with("\"when\" names no sensor"));

    let outcome = read("time,kind,force", |n| format!("{},x,{n}", near(3, n)));
    assert_eq!(outcome.readings[238..], ["machine/time 119 3.0625", "machine/force 119 119"]);
    assert!(outcome.notes[1].starts_with("\"time\" is not taken for the time"));

    let days: String = (1..=30).map(|day| format!(",2024-03-{day:02}")).collect();
    let outcome = read_with(Table::new(), format!("tag{days}\noil{}\n", ",1.5".repeat(30)));
    assert!(outcome.error.unwrap().contains("transpose the table"));
}

#[test]
fn dates_alone_look_for_their_time_of_day() {
    let day = |n| format!("1970-01-{:02}", 1 + n / 24);
    for outcome in [
        read("date,hour,load", |n| format!("{},{},7", day(n), n % 24)),
        read("date,hour,minute,load", |n| format!("{},{},0,7", day(n), n % 24)),
        read("date,time,load", |n| format!("{},{},7", day(n), n % 24 * 100)),
        read("date,time,load", |n| format!("{},{:02}.00.00,7", day(n), n % 24)),
        read("date,time,load", |n| format!("{} 12:00:00 AM,{}:00,7", day(n), n % 24)),
        read("dato,tid,load,kind", |n| format!("{},{:02}.00,7,x", day(n), n % 24)),
    ] {
        assert_eq!(outcome.readings[25], "machine/load 90000 7", "{:?}", outcome.notes);
    }
    // A measurement may look like a time of day, but does not run like one.
    let outcome =
        read("date,load,remarks_1", |n| format!("{},1{}.{},x{n}", day(n), n % 3, 10 + n % 7));
    assert_series(&outcome, "machine/load:120");
    let outcome = read("date,time,load", |n| format!("{},{}h,7", day(n), n % 24));
    assert!(outcome.error.unwrap().contains("every reading would be at midnight"));
}

#[test]
fn a_time_that_the_first_row_hides_is_found() {
    // Hourly from 30 January 1970, so that the rows pass the end of a month.
    let date = |n: usize| [(1, 30), (1, 31), (2, 1), (2, 2), (2, 3)][n / 24];
    let parts = |n| format!("1970,{},{}", date(n).0, date(n).1);
    let compact = |n| format!("1970{:02}{:02}", date(n).0, date(n).1);
    for outcome in [
        read("time,load", |n| format!("{}{:02},7", compact(n), n % 24)),
        read("year,month,day,hour,load", |n| format!("{},{},7", parts(n), n % 24)),
        read("load,minute,hour,year,month,day", |n| format!("7,0,{},{}", n % 24, parts(n))),
        read("Year,Month,Day,Time,load", |n| format!("{},{}:00,7", parts(n), n % 24)),
        read("YYYY,MM,DD,hh,mm,load", |n| format!("{},{},0,7", parts(n), n % 24)),
        read("Jahr,Monat,Tag,Stunde,load", |n| format!("{},{},7", parts(n), n % 24)),
        read("year,month,day,hour,load", |n| {
            format!("{}.0,{}.0,7", parts(n).replace(',', ".0,"), n % 24)
        }),
        read("load,YYYYMMDD,HH", |n| format!("7,{},{}", compact(n), n % 24)),
        read("load,dato,hour", |n| format!("7,{},{}", compact(n), n % 24)),
    ] {
        assert_series(&outcome, "machine/load:120");
        assert_eq!(outcome.readings[49], "machine/load 82000 7", "{:?}", outcome.notes);
    }
    let damaged =
        |n| if n == 0 { "?!".to_owned() } else { format!("1970-01-02 {}:{:02}", n / 60, n % 60) };
    let outcome = read("when,load,heat", |n| format!("{},7,1", damaged(n)));
    assert_eq!(outcome.readings[0], "machine/load 86460 7", "{:?}", outcome.notes);
}

#[test]
fn a_found_time_may_have_fractions_and_gaps() {
    let header = "year,month,day,hour,minute,second,load";
    let outcome = read(header, |n| format!("1970,1,2,0,0,{:.1},7", n as f64 / 2.0));
    assert_series(&outcome, "machine/load:120");
    assert_eq!(outcome.readings[3], "machine/load 86401.5 7", "{:?}", outcome.notes);

    let row = |n| {
        if n == 119 {
            "Total,119,357,1357,833".into()
        } else {
            format!("1970,1,{},{},7", n / 24 + 1, n % 24)
        }
    };
    assert_eq!(read("year,month,day,hour,load", row).readings[1], "machine/load 3600 7");

    let hour =
        |n| if n == 50 { String::new() } else { format!("197001{:02}{:02}", n / 24 + 1, n % 24) };
    let outcome = read("time,load", |n| format!("{},7", hour(n)));
    assert_series(&outcome, "machine/load:119");
    assert_eq!(outcome.readings[1], "machine/load 3600 7");
}

#[test]
fn dates_that_are_no_time_leave_the_rows_as_they_were() {
    let due = |n| if n == 0 { "" } else { "2025-11-02" };
    let outcome = read("load,due", |n| format!("7,{}", due(n)));
    assert_series(&outcome, "machine/load:120");
    assert_eq!(outcome.readings[2], "machine/load 2 7");
    assert!(outcome.notes.iter().any(|note| note.contains("the time is not taken from due")));

    let outcome = read("Time,load,due", |n| format!("{}:{:02}:00,7,{}", n / 60, n % 60, due(n)));
    assert_series(&outcome, "machine/load:120");
    assert_eq!(outcome.readings[2], "machine/load 120 7");
}

#[test]
fn a_time_that_begins_late_is_pointed_out() {
    let time =
        |n| if n < 30 { String::new() } else { format!("1970-01-02 {}:{:02}", n / 60, n % 60) };
    let outcome = read("when,load", |n| format!("{},7", time(n)));
    assert_series(&outcome, "machine/load:120");
    assert!(outcome.notes.iter().any(|note| note.contains("\"when\" has a time on line 32")));
}

#[test]
fn numbers_that_only_begin_like_dates_stay_numbers() {
    let outcome = read("time,load", |n| format!("{},7", 2_024_031_500 + n));
    assert_eq!(outcome.readings[30], "machine/load 31530 7");
    let outcome = read("load,count", |n| format!("7,{}", 20_240_101 + n / 5));
    assert_series(&outcome, "machine/count:120 machine/load:120");
}

#[test]
fn one_reading_for_each_sensor_is_refused_unless_it_is_a_snapshot() {
    let table = |header: &str, row: &dyn Fn(usize) -> String| {
        read_with(Table::new(), header.to_owned() + &(0..600).map(row).collect::<String>())
    };
    for outcome in [
        table("", &|n| format!("{n}.5{}", if n < 599 { ',' } else { '\n' })),
        table("time,what,value\n", &|n| format!("{},job {n},1.5\n", 1_700_000_000 + n / 9)),
    ] {
        assert!(outcome.error.unwrap().contains("each sensor has just one reading"));
    }
    for outcome in [
        table("time,what,value\n", &|n| format!("1700000000,pump {n},1.5\n")),
        table("time,sensor,value\n", &|n| format!("{},s{n},1.5\n", 1_700_000_000 + n)),
    ] {
        assert_eq!((outcome.readings.len(), outcome.error), (600, None));
    }
    let notes = table("time,what,value\n", &|n| format!("1700000000,pump {n},1.5\n")).notes;
    assert!(notes.iter().any(|note| note.contains("just one reading")));
}

#[test]
fn states_have_the_same_numbers_in_any_order() {
    let values = |header, words: [&str; 3]| {
        let outcome = read(header, |n| format!("@{n},{},1.5", words[n / 10 % 3]));
        [0, 20, 40].map(|at| outcome.readings[at].rsplit(' ').next().unwrap().to_owned())
    };
    assert_eq!(values("time,pump,oil", ["RUN", "STOP", "FAULT"]), ["3", "2", "5"]);
    assert_eq!(values("time,pump,oil", ["Purge", "fault", "run"]), ["6065", "5", "3"]);
    assert_eq!(values("time,mode,oil", ["FILL", "PURGE", "OFF"]), ["7564", "6065", "0"]);
    assert_eq!(values("time,pump,oil", ["PURGE", "FILL", "PURGE"]), ["6065", "7564", "6065"]);
}

#[test]
fn a_sensor_with_usual_states_may_have_others() {
    let outcome = read("time,tag,value", |n| format!("@{n},mode,{}", ["RUN", "PURGE"][n / 10 % 2]));
    assert_series(&outcome, "machine/mode:120");
    assert!(outcome.readings[10].ends_with(" 6065"));
}

#[test]
fn one_word_after_many_numbers_is_a_unit() {
    let outcome =
        read("time,ward,haze,speed", |n| format!("@{n},{} East,{n}.5 NTU,{n} 1/min", n / 60));
    assert_series(&outcome, "machine/haze:120 machine/speed:120");
    assert!(outcome.readings[2].ends_with(" 1.5") && outcome.readings[3].ends_with(" 1"));
}

#[test]
fn words_that_are_no_states_stay_text() {
    let outcome = read("time,site,heat", |n| format!("@{},{},1.5", n / 2, ["ON", "QC"][n % 2]));
    assert_series(&outcome, "ON/heat:60 QC/heat:60");
    let outcome =
        read("time,note,status,heat", |n| format!("@{n},{},OK,1.5", ["start", "oiled"][n % 2]));
    assert_series(&outcome, "machine/heat:120");
    let outcome =
        read("time,heat,damp", |n| format!("@{n},{},1", if n % 60 == 0 { "OPEN" } else { "20.5" }));
    assert_series(&outcome, "machine/damp:120 machine/heat:118");
}
