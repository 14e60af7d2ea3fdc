//! Stored state in each format, and the readings that it has seen. See tests/fixtures/README.md.

use std::{
    fs,
    panic::{self, RefUnwindSafe},
    path::{Path, PathBuf},
};

use super::Ran;

/// The number of [`rows`] that the fixtures have seen. The incident of sensor `c` is open by then.
pub const SEEN: u64 = 399;

/// A version of the state's format, which has a folder of fixtures.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    V1 = 1,
    V2 = 2,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::V1, Self::V2];

    pub fn fixture(self, name: &str) -> PathBuf {
        let folder = format!("tests/fixtures/state-v{}", self as u8);
        Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join(name)
    }

    /// Makes a state `folder` whose only checkpoint is the fixture `name`.
    pub fn restore(self, name: &str, folder: impl AsRef<Path>) {
        fs::create_dir(&folder).unwrap();
        fs::copy(self.fixture(name), folder.as_ref().join("checkpoint-0000000001")).unwrap();
    }
}

/// Runs `test` on every format, and names the one on which it fails.
pub fn in_each_format(test: impl Fn(Format) + RefUnwindSafe) {
    for format in Format::ALL {
        let Err(cause) = panic::catch_unwind(|| test(format)) else { continue };
        // A test that lacks its broker unwinds too, with no message, and has not failed.
        if cause.is::<String>() || cause.is::<&str>() {
            eprintln!("failed in format {format:?}");
        }
        panic::resume_unwind(cause);
    }
}

/// Rows `from..to` of three noisy sensors. `a` spikes every 300 rows, and `c` shifts at row 395.
/// Every seventh row comes one place late. The fixtures depend on these very values.
pub fn rows(from: u64, to: u64) -> String {
    let row = |place: u64| {
        let second = match place % 7 {
            3 => place + 1,
            4 => place - 1,
            _ => place,
        };
        let mut random = fastrand::Rng::with_seed(second.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let [a, b, c] = [second % 300 == 299, false, (395..800).contains(&second)]
            .map(|odd| random.u8(..20) + 200 * u8::from(odd));
        format!("{},{a},{b},{c}\n", 1_700_000_000 + second)
    };
    "time,a,b,c\n".to_owned() + &(from..to).map(row).collect::<String>()
}

/// Asserts that the first row on sensor `c` closes the incident that the fixture has open as `id`.
#[track_caller]
pub fn assert_incident_closes(incidents: &Ran, id: &str) {
    let row = incidents.column("sensor").iter().position(|sensor| sensor == "c").unwrap();
    let cells = ["status", "incident", "start_index"].map(|it| incidents.column(it).remove(row));
    assert_eq!(cells, ["closed", id, "395"]);
}

/// Asserts that each sensor's `scores` are numbered on from the fixture's, with no warming up.
#[track_caller]
pub fn assert_warm(scores: &Ran) {
    for name in ["a", "b", "c"] {
        let row = scores.column("sensor").iter().position(|sensor| sensor == name).unwrap();
        assert_eq!(scores.column("index")[row], SEEN.to_string(), "{name}");
        // A model that is warming up gives no verdict, and only a verdict has a start.
        assert_ne!(scores.column("start_index")[row], "", "{name}");
    }
}
