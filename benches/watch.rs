//! `watch` on 1,000 machines of 50 sensors, fed at full speed for a simulated month: its memory, the
//! time that the first page takes, and what ten open pages cost.
//!
//! `cargo bench --bench watch`. It needs Linux and `chromedriver`.

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/external/needs.rs"]
#[allow(dead_code)]
mod needs;
#[path = "../tests/external/webdriver.rs"]
#[allow(dead_code)]
mod webdriver;

use std::{
    io::{BufWriter, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use common::{Run, streamlearner, watch::Watching};
use webdriver::Browser;

const MACHINES: usize = 1_000;
/// Each machine has a row every ten minutes, and repeats itself after this many.
const ROWS_A_DAY: usize = 144;
const CYCLE: usize = 720;
/// By then the sensors' detectors have their full history, so each day is as much work as the next.
const SETTLED: usize = 16;
const DAYS: usize = 30;

/// Fetches the view at `url` as often as an open page does, while `is_open`.
fn keep_open(url: &str, is_open: &AtomicBool) {
    while is_open.load(Relaxed) {
        assert_eq!(common::watch::request("GET", url, &[], "").status(), 200);
        thread::sleep(Duration::from_millis(800));
    }
}

fn main() {
    let words =
        format!("generate --pumps --machines {MACHINES} --sensors 50 --rows {CYCLE} --faults 40");
    let table = streamlearner(&words).run().ok().stdout;
    let (header, rows) = table.split_once('\n').unwrap();
    let rows: Vec<_> = rows.lines().map(|row| row.split_once(',').unwrap().1).collect();
    let mut watch = Watching::start(&mut streamlearner("watch --listen 0"));
    writeln!(watch.live.stdin(), "{header}").unwrap();
    // The pipe holds little, so the time that a day takes to write is the time that it takes to read.
    let feed = |watch: &mut Watching, rows_of_day: std::ops::Range<usize>| {
        let (mut input, began) = (BufWriter::new(watch.live.stdin()), Instant::now());
        for row in rows_of_day {
            for cells in &rows[row % CYCLE * MACHINES..][..MACHINES] {
                writeln!(input, "{},{cells}", 1_700_000_000 + 600 * row).unwrap();
            }
        }
        input.flush().unwrap();
        began.elapsed().as_secs_f64()
    };

    let mut seconds = [0.0; 2];
    for day in 0..DAYS {
        // Pages are open on every other day, so that a busy moment affects both kinds alike.
        let has_pages = day >= SETTLED && day % 2 == 1;
        let is_open = AtomicBool::new(has_pages);
        let alert = watch.get("alerts?limit=1")[0]["url"].as_str().map(String::from);
        let [plant, alerts, machine] =
            ["/", "/alerts", "/machine?name=m1"].map(|it| watch.url.clone() + it);
        let alert = alert.unwrap_or(alerts.clone());
        let pages =
            [&plant, &plant, &plant, &plant, &alerts, &alerts, &machine, &machine, &alert, &alert];
        let taken = thread::scope(|scope| {
            pages.iter().for_each(|url| _ = scope.spawn(|| keep_open(url, &is_open)));
            let taken = feed(&mut watch, day * ROWS_A_DAY..(day + 1) * ROWS_A_DAY);
            is_open.store(false, Relaxed);
            taken
        });
        seconds[usize::from(has_pages)] += if day >= SETTLED { taken } else { 0.0 };
        let (megabytes, open) =
            (watch.live.resident_bytes() / 1_000_000, watch.list("alerts?status=open").len());
        println!("day {:2}: {taken:.2} s, {megabytes} MB, {open} alerts open", day + 1);
    }
    let rate = ((DAYS - SETTLED) / 2 * ROWS_A_DAY * MACHINES * 50) as f64 / seconds[0];
    println!("{rate:.0} readings/s; with ten pages open, {:.3} of that", seconds[0] / seconds[1]);

    let (browser, url) = (Browser::start(), watch.url.clone());
    thread::scope(|scope| {
        scope.spawn(|| feed(&mut watch, DAYS * ROWS_A_DAY..(DAYS + 1) * ROWS_A_DAY));
        browser.open(&url);
        let loaded = browser.value("performance.getEntriesByType('navigation')[0].loadEventEnd");
        println!(
            "at full speed, Chromium loads the first page in {:.0} ms",
            loaded.as_f64().unwrap()
        );
    });
}
