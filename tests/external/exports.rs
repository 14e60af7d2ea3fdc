//! Files that others made, and the system's time zones.

use std::{collections::BTreeMap, fs, path::Path};

use crate::{
    common::{Run, column, streamlearner},
    needs::{missing, shared},
};

tests![
    sensors_that_the_metadata_does_not_list_are_counted_and_left_out,
    real_exports_need_no_flags,
    the_exports_of_plant_tools_give_their_series,
    real_exports_raise_no_wild_timestamps,
    the_metadata_is_laid_out_as_the_organisers_is,
    a_named_zone_tells_the_two_halves_of_a_repeated_hour_apart,
];

const SCORES: &str = "detect --model debs --window 4 --transitions 2 --emit scores";

fn sensors_that_the_metadata_does_not_list_are_counted_and_left_out() {
    let metadata = shared("debs2017/published/molding_machine_10M.metadata.nt");
    let text = "time,machine,sensor,value\n1,59,31,1\n1,59,oil,2\n1,7000,31,3\n";
    let ran = streamlearner(&format!("{SCORES} --metadata")).arg(metadata).feed(text).ok();
    assert_eq!(
        ran.says("the first is \"oil\" of machine \"59\"").says("skipped 2 ").column("value"),
        ["1.0"]
    );
}

fn real_exports_need_no_flags() {
    for (file, summary) in [
        ("skab/valve1-0.csv", "8 sensors: Accelerometer1RMS"),
        ("skab/other-5.csv", "left out: anomaly, changepoint (label)"),
        ("nab/data/realTraffic/speed_7578.csv", "a single series; time from timestamp"),
    ] {
        let path = shared(file);
        streamlearner("detect --strict").arg(path).run().ok().says(summary);
    }
}

fn the_exports_of_plant_tools_give_their_series() {
    let folder = shared("cases/exports");
    let expected = fs::read_to_string(folder.join("expected.csv")).unwrap();
    let [files, series, longest, first_time] =
        ["file", "series", "longest", "first_time"].map(|name| column(&expected, name));
    for (at, file) in files.iter().enumerate() {
        let ran = streamlearner(SCORES).arg(folder.join(file)).run().ok();
        let mut lengths = BTreeMap::<_, usize>::new();
        for names in ran.column("machine").into_iter().zip(ran.column("sensor")) {
            *lengths.entry(names).or_default() += 1;
        }
        let long = lengths.values().filter(|&&length| length >= 100).count();
        assert!(long >= series[at].parse().unwrap(), "{file}: {lengths:?}");
        assert_eq!(lengths.values().max().unwrap().to_string(), longest[at], "{file}");
        let earliest = ran.column("timestamp").into_iter().min().unwrap();
        assert!(first_time[at].is_empty() || earliest == first_time[at], "{file}: {earliest}");
    }
}

fn real_exports_raise_no_wild_timestamps() {
    let data = shared("nab/data");
    let mut command = streamlearner("detect --model debs --window 6 --clusters 6");
    for group in fs::read_dir(data).unwrap() {
        command.args(fs::read_dir(group.unwrap().path()).unwrap().map(|file| file.unwrap().path()));
    }
    let ran = command.run().ok();
    assert!(!ran.stderr.contains("wild") && !ran.stderr.contains("jumped"), "{}", ran.stderr);
}

fn the_metadata_is_laid_out_as_the_organisers_is() {
    let theirs = shared("debs2017/published/molding_machine_10M.metadata.nt");
    let folder = tempfile::tempdir().unwrap();
    streamlearner("generate --rows 1 --metadata ours.nt").current_dir(&folder).run().ok();
    let shape =
        |path: &Path| fs::read_to_string(path).unwrap().trim().replace(char::is_numeric, "");
    assert_eq!(shape(&folder.path().join("ours.nt")), shape(&theirs));
}

fn a_named_zone_tells_the_two_halves_of_a_repeated_hour_apart() {
    if jiff::tz::TimeZone::get("Europe/Berlin").is_err() {
        missing("the time zone database");
    }
    let text = "time,a\n2024-10-27 01:30,1\n2024-10-27 02:30,2\n2024-10-27 02:00,3\n";
    let mut detect = streamlearner(&format!("{SCORES} --timezone Europe/Berlin"));
    assert_eq!(
        detect.env("TZ", "Asia/Tokyo").feed(text).ok().column("timestamp"),
        ["2024-10-26T23:30:00Z", "2024-10-27T00:30:00Z", "2024-10-27T01:00:00Z"]
    );
}
