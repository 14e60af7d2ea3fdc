//! Files and pipes as a source: packing, limits, bad rows and waiting.

use std::{
    fs,
    io::{self, Cursor, Write},
    sync::mpsc,
};

use flate2::{Compression, write::GzEncoder};
use streamlearner::{
    Batch, Error, ErrorKind, Flow, Source,
    connector::{Files, FilesBuilder, NoticeKind},
};

fn row(value: impl std::fmt::Display) -> String {
    format!("7, 20170101, 01:00:01, 1, {value}\n")
}

fn rows(values: std::ops::Range<u32>) -> String {
    values.map(row).collect()
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &[u8]) -> Vec<u8> {
    zstd::encode_all(text, 1).unwrap()
}

/// The values up to the end or the error.
fn drain(files: &mut Files) -> (Vec<f64>, Option<Error>) {
    let (mut values, mut batch) = (Vec::new(), Batch::new(100));
    loop {
        let flow = files.fill(&mut batch);
        values.extend(batch.drain().map(|reading| reading.value()));
        if !matches!(flow, Ok(Flow::More)) {
            return (values, flow.err());
        }
    }
}

/// Reads `bytes` as a file, on one thread and on three, and as a pipe, which must all agree.
fn read(bytes: &[u8], settings: impl Fn(FilesBuilder) -> FilesBuilder) -> (Vec<f64>, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    fs::write(&path, bytes).unwrap();
    let name = path.to_str().unwrap();
    let [first, others @ ..] = [
        Files::builder().path(&path),
        Files::builder().path(&path).threads(3),
        Files::builder().reader(name, Cursor::new(bytes.to_vec())),
    ]
    .map(|builder| {
        let (values, error) = drain(&mut settings(builder).open().unwrap());
        (values, error.map_or(String::new(), |error| error.to_string().replace(name, "data")))
    });
    assert!(others.iter().all(|other| *other == first), "{:?} or {:?}", first.1, others[1].1);
    first
}

fn counting(values: std::ops::Range<u32>) -> Vec<f64> {
    values.map(f64::from).collect()
}

#[test]
fn packing_is_told_by_content() {
    let text = rows(0..20_000);
    let (front, back) = text.as_bytes().split_at(1001);
    let marked = format!("\u{feff}{text}");
    for bytes in [
        text.clone().into_bytes(),
        marked.clone().into_bytes(),
        gzip(marked.as_bytes()),
        [gzip(front), gzip(back)].concat(),
        [zstd(front), zstd(back)].concat(),
    ] {
        assert_eq!(read(&bytes, |it| it), (counting(0..20_000), String::new()));
    }
}

#[test]
fn truncated_packing_is_an_error_that_keeps_earlier_readings() {
    let text = rows(0..20_000);
    for (name, bytes) in [("gzip", gzip(text.as_bytes())), ("zstd", zstd(text.as_bytes()))] {
        let (values, error) = read(&bytes[..bytes.len() * 3 / 4], |it| it);
        assert!(values.len() > 5_000 && values == counting(0..values.len() as u32));
        assert_eq!(error, format!("data, line {}: the {name} data is truncated", values.len() + 1));
    }
}

#[test]
fn damaged_packing_is_an_error() {
    let mut bytes = gzip(rows(0..10).as_bytes());
    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    assert!(read(&bytes, |it| it).1.contains("the gzip data is damaged"));
}

#[test]
fn what_is_not_text_is_named() {
    let mut random = fastrand::Rng::with_seed(1);
    let junk: Vec<_> = (0..100_000).map(|_| random.u8(..)).collect();
    assert!(read(&junk, |it| it).1.contains("found binary data"));
    assert!(read(b"\xfd7zXZ\0\0\x04", |it| it).1.contains("compressed with xz"));
}

#[test]
fn inputs_are_checked_before_any_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let (good, absent) = (folder.path().join("good"), folder.path().join("absent"));
    fs::write(&good, row(1)).unwrap();
    let error = Files::builder().paths([&good, &absent]).open().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::NotFound));
    assert!(error.to_string().starts_with(absent.to_str().unwrap()));
    assert!(Files::open(folder.path()).unwrap_err().to_string().contains("is a folder"));
    assert_eq!(Files::builder().open().unwrap_err().kind(), ErrorKind::Parameter);
}

#[test]
fn inputs_follow_each_other_and_progress_reaches_their_size() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [folder.path().join("a"), folder.path().join("b")];
    let contents = [rows(0..50_000).into_bytes(), gzip(rows(50_000..50_100).as_bytes())];
    paths.iter().zip(&contents).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    let size = contents.concat().len() as u64;
    for threads in [1, 2] {
        let mut files = Files::builder().paths(&paths).threads(threads).open().unwrap();
        assert_eq!(drain(&mut files).0, counting(0..50_100));
        let progress = files.progress();
        assert_eq!((progress.bytes_read(), progress.bytes_total()), (size, Some(size)));
    }
}

#[test]
fn the_line_limit_is_exact() {
    let long = row(format_args!("{:>100}", 3));
    let text = [rows(0..3), long.clone(), rows(4..6)].concat();
    let length = long.trim_end().len();
    assert_eq!(read(text.as_bytes(), |it| it.max_line_bytes(length)).0, counting(0..6));
    let (values, error) = read(text.as_bytes(), |it| it.max_line_bytes(length - 1));
    assert_eq!(values, counting(0..3));
    assert!(error.starts_with("data, line 4: ") && error.contains("--max-line-bytes"), "{error}");
}

#[test]
fn an_endless_line_is_refused() {
    let mut files = Files::builder().reader("endless", io::repeat(b'7')).open().unwrap();
    let error = drain(&mut files).1.unwrap().to_string();
    assert!(error.starts_with("endless, line 1: ") && error.contains("--max-line-bytes"));
    // Ten gigabytes, unpacked.
    let bomb = zstd(&[b'7'; 1 << 20]).repeat(10_000);
    assert!(read(&bomb, |it| it).1.contains("--max-line-bytes"));
}

#[test]
fn a_bad_row_is_reported_and_skipped_unless_strict() {
    let text = [rows(0..2), row("oops"), rows(2..4)].concat();
    let cause = r#"expected a number for dimension 4, found "oops""#;
    let strict = read(text.as_bytes(), |it| it.strict(true));
    assert_eq!(strict, (counting(0..2), format!("data, line 3: {cause}")));

    let (send, notices) = mpsc::channel();
    let mut files = Files::builder()
        .reader("data", Cursor::new(text))
        .on_notice(move |it| {
            send.send((it.kind(), it.to_string(), it.text().map(<[u8]>::to_vec))).unwrap();
        })
        .open()
        .unwrap();
    assert_eq!(drain(&mut files).0, counting(0..4));
    assert_eq!(files.progress().rejected(), 1);
    let notices: Vec<_> = notices.try_iter().collect();
    assert_eq!(notices[0].0, NoticeKind::Understood);
    let text = row("oops").trim_end().into();
    assert_eq!(
        notices[1..],
        [(NoticeKind::Rejected, format!("data, line 3: {cause}"), Some(text))]
    );
}

#[test]
fn an_input_with_no_usable_reading_says_why() {
    for (text, why) in [
        (String::new(), "it has no rows"),
        ("\n \n".to_owned(), "it has no rows"),
        (row("NaN"), "every value is empty, NaN or infinite"),
        (row("oops"), "first on line 1: expected a number"),
    ] {
        let (_, error) = read(text.as_bytes(), |it| it);
        assert!(error.starts_with("data: no usable reading: ") && error.contains(why), "{error}");
    }
}

#[test]
fn a_quiet_pipe_holds_nothing_back_and_blocks_nobody() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut files = Files::builder().reader("pipe", reader).open().unwrap();
    let mut batch = Batch::new(100);
    for value in 0..3 {
        let row = row(value);
        let (front, back) = row.as_bytes().split_at(10);
        assert_eq!(files.fill(&mut batch).unwrap(), Flow::More);
        writer.write_all(front).unwrap();
        assert_eq!(files.fill(&mut batch).unwrap(), Flow::More);
        assert!(batch.readings().is_empty());
        writer.write_all(back).unwrap();
        let arrived = (0..200).any(|_| {
            files.fill(&mut batch).unwrap();
            !batch.readings().is_empty()
        });
        assert!(arrived);
        assert_eq!(batch.drain().map(|it| it.value()).collect::<Vec<_>>(), [f64::from(value)]);
    }
    drop(writer);
    assert!(matches!(drain(&mut files), (values, None) if values.is_empty()));
}
