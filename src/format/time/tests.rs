use jiff::tz::TimeZone;
use proptest::prelude::*;

use super::{parts::TimeParts, zone::parse_zone, *};
use crate::event::Timestamp;

fn parse_all(style: TimeStyle, cells: &[&str]) -> Vec<Result<String, TimeError>> {
    let mut parser = TimeParser::new(style);
    cells.iter().map(|cell| Ok(parser.parse(cell.as_bytes())?.to_string())).collect()
}

fn parse(cell: &str) -> Result<String, TimeError> {
    parse_all(TimeStyle::default(), &[cell]).remove(0)
}

#[test]
fn each_spelling_gives_the_instant() {
    for cell in [
        "2024-01-31T20:30:00Z",
        "2024-01-31 20:30",
        "2024-02-01t02:00:00+0530",
        "2024-01-31 21:30:00 +01",
        "2024-01-31T21:30:00+01:00[Europe/Berlin]",
        "2024-01-31 20:30:00 +0000 UTC",
        "2024/1/31 20:30:00,000 UTC",
        "20240131T203000Z",
        "20240131203000",
        "31.01.24 20:30:00:000",
        "31/01/2024 20.30.00",
        "1/31/2024, 8:30:00\u{202f}PM",
        "31-JAN-24 08:30 p.m.",
        "January 31, 2024 20:30",
        "Wed, 31 Jan 2024 15:30:00 GMT-5",
        "1706733000",
        "1706733000,0",
        "1.706733e12",
        "1706733000000000",
        "1706733000000000000",
    ] {
        assert_eq!(parse(cell).as_deref(), Ok("2024-01-31T20:30:00Z"), "{cell}");
    }
    assert_eq!(parse("1/31/2024 12:05 AM").unwrap(), "2024-01-31T00:05:00Z");
    assert_eq!(parse("2024-01-31 24:00").unwrap(), "2024-02-01T00:00:00Z");
    assert_eq!(parse("03.04.2024").unwrap(), "2024-04-03T00:00:00Z");
    assert_eq!(parse("1706733000.123456789").unwrap(), "2024-01-31T20:30:00.123456789Z");
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused() {
    for cell in [
        "",
        "2024-02-30",
        "2024-01-31 25:00",
        "13/13/2024",
        "2024-01-31 13:00 PM",
        "2024-01-31 10:00 EST",
        "1.2.3",
        "nan",
    ] {
        assert_eq!(parse(cell), Err(TimeError::Malformed), "{cell}");
    }
    assert_eq!(parse("9999-12-31 00:00:00"), Err(TimeError::OutOfRange));
    assert_eq!(parse("03/04/2024"), Err(TimeError::DayOrMonth));
    assert_eq!(parse("24-01-31"), Err(TimeError::DayOrYear));
    assert_eq!(parse("45322.5"), Err(TimeError::SerialOrSeconds));
}

#[test]
fn the_first_date_that_proves_an_order_settles_it() {
    let times =
        parse_all(TimeStyle::default(), &["03/03/2024", "03/13/2024", "04/03/2024", "13/04/2024"]);
    assert_eq!(times[2].as_deref(), Ok("2024-04-03T00:00:00Z"));
    assert_eq!(times[3], Err(TimeError::OtherOrder));
}

#[test]
fn damage_among_good_times_is_no_time_and_no_question() {
    let times = parse_all(TimeStyle::default(), &["2024-01-31", "2024", "03/04/2024", "24-01-31"]);
    assert_eq!(times[1..], [TimeError::Malformed, TimeError::Stray, TimeError::Stray].map(Err));
}

#[test]
fn settings_overrule_guesses() {
    let base = TimeStyle::default;
    for (style, cell) in [
        (TimeStyle { unit: Some(EpochUnit::Spreadsheet), ..base() }, "45322.3333333333"),
        (TimeStyle { unit: Some(EpochUnit::Hours), ..base() }, "474080"),
        (TimeStyle { order: Some(DateOrder::YearFirst), ..base() }, "24-01-31 08:00"),
        (TimeStyle { format: Some("%Hh day %j of %Y".into()), ..base() }, "08h day 031 of 2024"),
        (TimeStyle { format: Some("@%s".into()), ..base() }, "@1706688000"),
        (TimeStyle { zone: parse_zone("-03:30"), ..base() }, "2024-01-31 04:30"),
    ] {
        assert_eq!(parse_all(style, &[cell])[0].as_deref(), Ok("2024-01-31T08:00:00Z"), "{cell}");
    }
}

#[test]
fn times_of_day_run_on_across_midnight() {
    let times = parse_all(TimeStyle::default(), &["23:59:59", "0:00:01"]);
    assert_eq!(times[1].as_deref(), Ok("1970-01-02T00:00:01Z"));
    let newest_first = parse_all(TimeStyle::default(), &["0:00:01", "0:00:00", "23:59:59"]);
    assert_eq!(newest_first[2].as_deref(), Ok("1969-12-31T23:59:59Z"));
}

#[test]
fn local_times_keep_their_pace_through_both_changes_of_the_clocks() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    for (start, step) in [
        ("2024-03-30T23:00Z", 600),
        ("2024-10-26T23:00Z", 1800),
        ("2024-10-27T03:00Z", -600),
        ("2024-10-27T03:00Z", -1800),
    ] {
        let mut parser =
            TimeParser::new(TimeStyle { zone: Some(zone.clone()), ..Default::default() });
        let start: jiff::Timestamp = start.parse().unwrap();
        for second in (0..24).map(|row| start.as_second() + row * step) {
            let local = zone.to_datetime(jiff::Timestamp::from_second(second).unwrap()).to_string();
            assert_eq!(parser.parse(local.as_bytes()), Ok(Timestamp::from_secs(second)), "{local}");
        }
    }
}

proptest! {
    #![proptest_config(crate::format::seeded(2000))]

    #[test]
    fn iso_times_agree_with_jiff(
        cell in r"(1[6-9]|2[0-2])[0-9]{2}-[01][0-9]-[0-3][0-9][T ]([01][0-9]|2[0-35]):[0-6][0-9]:[0-6][0-9]([.,][0-9]{1,9})?(Z|[+-][01][0-9](:?[0-5][0-9])?)",
    ) {
        let expected = cell.parse::<Timestamp>().ok().map(|time| time.to_string());
        prop_assert_eq!(parse(&cell).ok(), expected);
        prop_assert_eq!(TimeParts::parse_iso(cell.as_bytes()), TimeParts::parse_any(cell.as_bytes()));
    }

    #[test]
    fn what_jiff_writes_is_read_back(
        second in 1_000_000_000..3_000_000_000_i64,
        format in prop::sample::select(&[
            "%d.%m.%Y %T", "%-d/%-m/%y %-I:%M:%S %p", "%b %-d, %Y %T", "%a, %d %B %Y %T %z",
            "%Y%m%d%H%M%S", "%s", "%s000", "%s.000000",
        ][..]),
    ) {
        let instant = jiff::Timestamp::from_second(second).unwrap();
        let style = TimeStyle { order: Some(DateOrder::DayFirst), ..Default::default() };
        let cell = instant.strftime(format).to_string();
        prop_assert_eq!(parse_all(style, &[&cell]).remove(0), Ok(instant.to_string()), "{}", cell);
    }
}
