//! Logs and exports that grow, are rotated and packed, and runs that are killed, in any order.

use std::{
    fs,
    io::Write,
    ops::Range,
    path::{Path, PathBuf},
};

use fastrand::Rng;
use streamlearner::{
    Batch, Flow, Source,
    connector::{Files, InOrder},
    format::Table,
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Is written a few bytes at a time, with this line end.
    Csv(&'static str),
    JsonLines,
    /// Is written anew each time, newest first, below a title that changes.
    Export,
}

/// One machine's file and its rotated forms. Each row has `a` and `b`, and a number of its own.
struct Log {
    path: PathBuf,
    kind: Kind,
    /// The numbers of the rows in the current file, and how many of its bytes have been written.
    rows: Range<u64>,
    written: usize,
    rotated: Vec<PathBuf>,
}

impl Log {
    fn text(&self) -> String {
        let (time, rows) = (|row| 1_700_000_000 + row, self.rows.clone());
        let csv = |row, end| format!("{},{row}.25,{row}.75{end}", time(row));
        let json = |row| format!("{{\"time\":{},\"a\":{row}.25,\"b\":{row}.75}}\n", time(row));
        match self.kind {
            Kind::Csv(end) => {
                format!("time,a,b{end}") + &String::from_iter(rows.map(|it| csv(it, end)))
            }
            Kind::JsonLines => rows.map(json).collect(),
            Kind::Export => {
                let title = format!("# {} rows\ntime,a,b\n", rows.end - rows.start);
                title + &String::from_iter(rows.rev().map(|row| csv(row, "\n")))
            }
        }
    }

    /// Adds rows, of which the last bytes may be `held_back`.
    fn grow(&mut self, rows: u64, held_back: usize) {
        self.rows.end += rows;
        let text = self.text();
        // A cut can be told from a finished line only by enough lines before it.
        let may_cut = self.kind != Kind::Export && self.rows.end - self.rows.start > 20;
        self.written = self.written.max(text.len() - if may_cut { held_back } else { 0 });
        fs::write(&self.path, &text[..self.written.min(text.len())]).unwrap();
    }

    fn rotate(&mut self) {
        self.grow(0, 0);
        let name = format!("{}.{}", self.path.display(), self.rotated.len() + 1);
        fs::rename(&self.path, &name).unwrap();
        self.rotated.push(name.into());
        (self.rows.start, self.written) = (self.rows.end, 0);
        self.grow(0, 0);
    }

    fn pack(&mut self, random: &mut Rng) {
        let is_plain =
            |path: &&mut PathBuf| path.extension().is_some_and(|it| it != "gz" && it != "zst");
        let Some(path) = self.rotated.iter_mut().find(is_plain) else { return };
        let text = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        let (end, bytes) = if random.bool() {
            (".zst", zstd::encode_all(&text[..], 1).unwrap())
        } else {
            (".gz", gzip(&text))
        };
        path.as_mut_os_string().push(end);
        fs::write(path, bytes).unwrap();
    }
}

pub(super) fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// What the checkpoints have made safe: the source's state, and each reading's machine and value.
#[derive(Default)]
struct Safe {
    state: Option<Vec<u8>>,
    learnt: Vec<(String, f64)>,
}

impl Safe {
    /// Runs until the input ends, or for so many `batches`. What follows the last checkpoint is lost.
    fn run(&mut self, paths: &[&Path], batches: usize, random: &mut Rng) {
        let table = if random.bool() { Table::default().ignore("b") } else { Table::default() };
        let files = Files::builder().paths(paths).table(table).threads(random.usize(1..3));
        let mut source = InOrder::new(files.open().unwrap());
        match &self.state {
            Some(state) => source.restore(state).unwrap(),
            None => self.state = Some(source.save().unwrap()),
        }
        let (mut batch, mut unsaved) = (Batch::new(random.usize(1..30)), Vec::new());
        for _ in 0..batches {
            let flow = source.fill(&mut batch).unwrap();
            unsaved.extend(batch.drain().map(|it| (it.sensor().machine().to_owned(), it.value())));
            if flow == Flow::End || random.u8(..3) == 0 {
                self.state = Some(source.save().unwrap());
                self.learnt.append(&mut unsaved);
            }
            if flow == Flow::End {
                break;
            }
        }
    }
}

/// The rows of a machine are numbered from a multiple of this.
const MACHINE_ROWS: u64 = 100_000;

fn try_seed(seed: u64) {
    let (folder, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed));
    let kinds = [Kind::Csv("\n"), Kind::Csv("\r\n"), Kind::JsonLines, Kind::Export];
    let (mut logs, mut safe) = (Vec::<Log>::new(), Safe::default());
    for step in 0..=30 {
        if logs.is_empty() || logs.len() < 3 && random.u8(..8) == 0 {
            let (first, path) = (
                logs.len() as u64 * MACHINE_ROWS,
                folder.path().join(format!("m{}.log", logs.len())),
            );
            let kind = random.choice(kinds).unwrap();
            logs.push(Log { path, kind, rows: first..first, written: 0, rotated: Vec::new() });
            logs.last_mut().unwrap().grow(2, 0);
            // A first run to its end gives the new machine its name.
            safe.run(&paths(&logs), usize::MAX, random);
        }
        let at = random.usize(..logs.len());
        match random.u8(..8) {
            _ if step == 30 => logs.iter_mut().for_each(|log| log.grow(0, 0)),
            0..3 => logs[at].grow(random.u64(1..40), random.usize(..2) * random.usize(..24)),
            3 => logs[at].rotate(),
            4 => logs[at].pack(random),
            5 => safe.run(&paths(&logs), usize::MAX, random),
            _ => safe.run(&paths(&logs), random.usize(..12), random),
        }
    }
    safe.run(&paths(&logs), usize::MAX, random);

    safe.learnt.sort_by(|a, b| a.1.total_cmp(&b.1));
    assert!(safe.learnt.windows(2).all(|pair| pair[0].1 < pair[1].1), "seed {seed}: learnt twice");
    safe.learnt.retain(|(_, value)| value.fract() != 0.75);
    let expected = (0..).zip(&logs).flat_map(|(number, log)| {
        let machine = if number == 0 { "machine".to_owned() } else { format!("m{number}") };
        (number * MACHINE_ROWS..log.rows.end).map(move |row| (machine.clone(), row as f64 + 0.25))
    });
    assert_eq!(safe.learnt, Vec::from_iter(expected), "seed {seed}");
}

fn paths(logs: &[Log]) -> Vec<&Path> {
    logs.iter()
        .flat_map(|log| [&log.path].into_iter().chain(&log.rotated))
        .map(|it| &**it)
        .collect()
}

#[test]
fn every_row_is_learnt_exactly_once() {
    let cases = std::env::var("PROPTEST_CASES").map_or(60, |cases| cases.parse().unwrap());
    (0..cases).for_each(try_seed);
}

#[test]
fn json_on_one_line_is_resumed_at_any_row() {
    let rows = |first: u32| {
        let row = |row| format!("{{\"time\":{},\"a\":{row}}}", 1_700_000_000 + row);
        Vec::from_iter((first..first + 50).map(row)).join(",")
    };
    let documents = format!("{{\"data\":[{}]}}\n{{\"data\":[{}]}}", rows(0), rows(50));
    for text in [format!("[{},{}]", rows(0), rows(50)), documents] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let (mut safe, random) = (Safe::default(), &mut Rng::with_seed(1));
        for batches in [2; 10].into_iter().chain([usize::MAX]) {
            safe.run(&[file.path()], batches, random);
        }
        assert!(safe.learnt.iter().map(|it| it.1).eq((0..100).map(f64::from)));
    }
}
