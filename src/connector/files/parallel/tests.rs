//! Files with all that a decoder may learn from, read on one thread and on several.

use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::{Batch, Flow, Reading, Source, connector::Files, format::Table, metrics::lock};

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    readings: Vec<Reading>,
    notices: Vec<String>,
    counts: [u64; 2],
    error: Option<String>,
}

/// The outcome, and the share of the readings that came in chunks.
fn read(text: &[u8], threads: usize, strict: bool) -> (Outcome, f64) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    std::fs::write(&path, text).unwrap();
    let name = path.display().to_string();
    let notices = Arc::new(Mutex::new(Vec::new()));
    let (heard, own) = (Arc::clone(&notices), name.clone());
    let files = Files::builder().path(&path).threads(threads).strict(strict);
    let files = files.table(Table::new().timezone("Europe/Berlin").unwrap());
    let listen = move |notice: &crate::connector::Notice<'_>| {
        lock(&heard).push(notice.to_string().replace(&own, ""));
    };
    let mut files = files.on_notice(listen).open().unwrap();

    let (mut outcome, mut batch, mut in_chunks) = (Outcome::default(), Batch::new(1), 0);
    let mut flow = Ok(Flow::More);
    while let Ok(Flow::More) = flow {
        flow = files.fill(&mut batch);
        // The ordinary decoder fills such a batch with one row.
        in_chunks += if batch.readings().len() > 4 { batch.readings().len() } else { 0 };
        outcome.readings.extend(batch.drain());
    }
    let progress = files.progress();
    assert!(flow.is_err() || Some(progress.bytes_read()) == progress.bytes_total());
    outcome.counts = [progress.missing(), progress.rejected()];
    outcome.error = flow.err().map(|error| error.to_string().replace(&name, ""));
    outcome.notices = lock(&notices).clone();
    let share = in_chunks as f64 / outcome.readings.len() as f64;
    (outcome, share)
}

/// Each is a header and a row, in which `T` is a time, `C` its time of day, `N` a name and `V` a
/// value.
const LAYOUTS: [(&str, &str); 7] = [
    ("time,sensor,value\n", "T,N,V\n"),
    ("\u{feff}time;machine;oil;flow\r\n", "T;N;V;V\r\n"),
    ("time,oil,flow,comment\n", "T,V,V,N\n"),
    ("", "{\"time\":\"T\",\"sensor\":\"N\",\"value\":\"V\"}\n"),
    ("", "{\"ts\":\"T\",\"machine\":\"N\",\"a\":{\"b\":\"V\"}},\r\n"),
    ("", "59, 20170101, C, 13, V, V, N\n"),
    ("time,oil\n", "C,V\n"),
];

/// So many rows, of which about one part in `rarity` is out of the ordinary.
fn table((header, row): (&str, &str), rows: i64, rarity: u32, random: &mut Rng) -> Vec<u8> {
    let mut text = header.as_bytes().to_vec();
    // The clocks go back during these hours.
    let (mut minute, step) = (60 * 12, if random.u8(..5) == 0 { -1 } else { 1 });
    let is_debs = row.starts_with("59");
    for _ in 0..rows {
        minute += if random.u32(..rarity) == 0 { 0 } else { step };
        let local = jiff::civil::date(2024, 10, 26).at(6, 0, 0, 0)
            + jiff::SignedDuration::from_mins(minute);
        for part in row.chars() {
            let odd = random.u32(..rarity) == 0;
            let mut choose = |options: &[&[u8]]| random.choice(options).unwrap().to_vec();
            text.extend(match part {
                'T' if odd => choose(&[b"", b"13/10/2024 10:00", b"1729938000", b"soon"]),
                'T' => local.to_string().into(),
                'C' => local.time().to_string().into(),
                'N' if odd => {
                    choose(&[b"A", b"", "ü".as_bytes(), b"\xfc", b"\"x\ny\"", b"new", b"7"])
                }
                'N' if is_debs => b"0".into(),
                'N' => choose(&[b"a", b"b", b"c"]),
                'V' if odd => {
                    choose(&[b"", b"NaN", b"1,5", b"RUN", b"2 kW", b"3 W", b"oops", b"1.500"])
                }
                'V' => format!("{}.{}", random.u8(..), random.u8(..10)).into(),
                '\n' if odd => match random.u8(..4) {
                    0 => format!("\n{header}").into(),
                    1 => b"\ntime,flow,oil,comment\n".into(),
                    2 => b"\n\n{\"extra\":1}\n".into(),
                    _ => b"\r".into(),
                },
                other => other.to_string().into(),
            });
        }
    }
    text.truncate(text.len() - random.choice([0, 0, 1, 3]).unwrap());
    text
}

#[test]
fn threads_change_neither_readings_nor_messages() {
    let mut in_chunks = 0.0;
    for seed in 0..140 {
        let random = &mut Rng::with_seed(seed);
        let rarity = random.choice([100, 1000, 3000]).unwrap();
        let text = table(LAYOUTS[seed as usize % LAYOUTS.len()], 700, rarity, random);
        let strict = random.u8(..5) == 0;
        let ((ours, share), (plain, _)) =
            (read(&text, random.usize(2..6), strict), read(&text, 1, strict));
        assert!(ours == plain, "seed {seed}: {:?} against {:?}", ours.notices, plain.notices);
        in_chunks += if share.is_nan() { 0.0 } else { share / 140.0 };
    }
    assert!(in_chunks > 0.3, "{in_chunks}");
}

#[test]
fn ordinary_rows_are_decoded_in_chunks() {
    // A time of day alone depends on the row before, so the last layout is never shared out.
    for layout in &LAYOUTS[..6] {
        let text = table(*layout, 400, u32::MAX, &mut Rng::with_seed(1));
        let (outcome, share) = read(&text, 3, false);
        assert!(share > 0.7, "{layout:?}: {share}, {:?}", outcome.notices);
    }
}
