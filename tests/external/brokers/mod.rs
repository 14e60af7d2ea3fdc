//! The command and the library against real brokers: `scripts/brokers run cargo test`.

mod amqp;
mod journal;
mod mqtt;
mod mqtt_limits;
mod outages;
mod queues;
mod server;
mod watch;

use std::{fs, path::Path};

use crate::common::{Run, live::Live, streamlearner};

tests![; amqp, journal, mqtt, mqtt_limits, outages, queues, watch];

/// A row for every reading, with results that any repeated or lost reading would change.
const SCORES: &str = "--model debs --emit scores";

/// Starts `detect` with metrics, and waits until it has subscribed.
#[track_caller]
fn detector(words: &str) -> Live {
    let live = Live::start(&mut streamlearner(&format!("detect --metrics 0 {words}")));
    live.until_it_says("subscribed");
    live
}

/// Writes `count` seeded readings of four sensors to a file, and returns what `detect` makes of it.
fn recording(path: &Path, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let row =
        |n: usize| format!("{},m{},s{},{}\n", 1_700_000_000 + n / 4, n % 2, n % 4, random.u8(..9));
    fs::write(
        path,
        "time,machine,sensor,value\n".to_owned() + &(0..count).map(row).collect::<String>(),
    )
    .unwrap();
    streamlearner(&format!("detect {SCORES}")).arg(path).run().ok().stdout
}
