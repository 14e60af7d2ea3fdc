//! Reading the challenge's formats, and tables, from files: `cargo bench --bench decoders`.
//!
//! Each group has a yardstick that only reads the same bytes and counts their lines.

use std::{fs, hint::black_box, io::Read, path::Path, process::Command};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use streamlearner::{
    Batch, Flow, Source,
    connector::{Files, FilesBuilder},
    format::debs::Metadata,
};

fn run(folder: &Path, flags: &[&str]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_streamlearner"));
    let run = command.args(["generate", "--faults", "0"]).args(flags).current_dir(folder).output();
    assert!(run.as_ref().unwrap().status.success(), "{run:?}");
}

/// Writes `data` and `metadata.nt` into `folder`, and returns the latter.
fn generate(folder: &Path, data: &str, machines: &str, rows: &str) -> Metadata {
    run(folder, &["--machines", machines, "--rows", rows, "-o", data, "--metadata", "metadata.nt"]);
    Metadata::open(folder.join("metadata.nt")).unwrap()
}

fn count_lines(path: &Path) -> usize {
    let (mut file, mut buffer, mut lines) = (fs::File::open(path).unwrap(), vec![0; 1 << 17], 0);
    while let length @ 1.. = file.read(&mut buffer).unwrap() {
        lines += memchr::memchr_iter(b'\n', &buffer[..length]).count();
    }
    lines
}

fn count_readings(path: &Path, metadata: &Metadata, threads: usize) -> usize {
    drain(Files::builder().path(path).metadata(metadata.clone()).threads(threads))
}

fn drain(files: FilesBuilder) -> usize {
    let (mut files, mut batch) = (files.strict(true).open().unwrap(), Batch::new(4096));
    let (mut flow, mut readings) = (Flow::More, 0);
    while flow != Flow::End {
        flow = files.fill(&mut batch).unwrap();
        readings += batch.drain().count();
    }
    readings
}

/// Measures `cases` on the file at `path`, beside the yardstick.
fn compare(c: &mut Criterion, name: &str, path: &Path, cases: &[(&str, &dyn Fn() -> usize)]) {
    let mut group = c.benchmark_group(name);
    group.sample_size(20).throughput(Throughput::Bytes(path.metadata().unwrap().len()));
    group.bench_function("count lines", |b| b.iter(|| count_lines(path)));
    for (name, case) in cases {
        group.bench_function(*name, |b| b.iter(case));
    }
    group.finish();
}

fn decoders(c: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();

    let (metadata, path) = (generate(folder, "a.csv", "10", "1000"), folder.join("a.csv"));
    compare(c, "csv", &path, &[("decode", &|| count_readings(&path, &metadata, 1))]);

    let (metadata, path) = (generate(folder, "a.nt", "10", "100"), folder.join("a.nt"));
    let read = |threads| count_readings(&path, &metadata, threads);
    compare(c, "ntriples", &path, &[("1 thread", &|| read(1)), ("2 threads", &|| read(2))]);

    // With a tab before each full stop, no line matches the fast path's template.
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(" .\n", "\t.\n")).unwrap();
    compare(c, "respelled", &path, &[("decode", &|| read(1))]);

    generate(folder, "a.csv", "1000", "1");
    let path = folder.join("metadata.nt");
    let read = || Metadata::open(&path).unwrap().sensors().count();
    compare(c, "metadata", &path, &[("1000 machines", &read)]);
}

/// What a plain program would do with the same table, guessing nothing and naming no sensor.
fn parse_plainly(path: &Path, first_value: usize) -> usize {
    let (mut reader, mut row) = (csv::Reader::from_path(path).unwrap(), csv::StringRecord::new());
    let mut readings = 0;
    while reader.read_record(&mut row).unwrap() {
        black_box(row[0].parse::<jiff::Timestamp>().unwrap());
        for cell in row.iter().skip(first_value) {
            black_box(cell.parse::<f64>().unwrap());
            readings += 1;
        }
    }
    readings
}

/// A row of a table whose first cell is a time.
#[cfg(feature = "parquet")]
struct TypedRow(csv::StringRecord);

#[cfg(feature = "parquet")]
impl streamlearner::format::Row for TypedRow {
    fn cells(&self, mut put: impl FnMut(streamlearner::format::Cell<'_>)) {
        use streamlearner::format::Cell;
        put(Cell::Time(self.0[0].parse().unwrap()));
        self.0
            .iter()
            .skip(1)
            .for_each(|cell| put(cell.parse().map_or(Cell::Text(cell), Cell::Number)));
    }
}

/// Writes the table at `path` again as pandas would: with dictionaries, and packed with Snappy.
#[cfg(feature = "parquet")]
fn as_parquet(path: &Path) -> std::path::PathBuf {
    use streamlearner::format::{Encoder, OutputFormat};
    let (mut table, mut bytes) = (csv::Reader::from_path(path).unwrap(), Vec::new());
    let mut encoder =
        Encoder::new(OutputFormat::Parquet, &Vec::from_iter(table.headers().unwrap()));
    table.records().for_each(|row| encoder.encode(&TypedRow(row.unwrap()), &mut bytes));
    encoder.finish(&mut bytes).unwrap();
    let path = path.with_extension("parquet");
    fs::write(&path, bytes).unwrap();
    path
}

fn tables(c: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    for (layout, first_value) in [("long", 3), ("wide", 2)] {
        run(
            folder.path(),
            &["--output-format", layout, "--machines", "10", "--rows", "12500", "-o", "a.csv"],
        );
        let decode = || drain(Files::builder().path(&path));
        let plain = || parse_plainly(&path, first_value);
        assert_eq!(decode(), plain());
        #[cfg(feature = "parquet")]
        let parquet = as_parquet(&path);
        #[cfg(feature = "parquet")]
        assert_eq!(drain(Files::builder().path(&parquet)), plain());
        compare(
            c,
            &format!("table {layout}"),
            &path,
            &[
                ("csv crate", &plain),
                ("decode", &decode),
                #[cfg(feature = "parquet")]
                ("parquet", &|| drain(Files::builder().path(&parquet))),
            ],
        );
    }
}

criterion_group!(benches, decoders, tables);
criterion_main!(benches);
