//! Damages files of each format at random, and reads them.
//!
//! By default each test tries the same few cases. `FUZZ_SECONDS=600` searches for that long, from a
//! new seed or from `FUZZ_SEED`. The case that was read last stays in `target/tmp/fuzz-FORMAT`.

use std::{
    env, fs,
    path::Path,
    time::{Duration, Instant},
};

use fastrand::Rng;
use streamlearner::{Batch, ErrorKind, Flow, Source, connector::Files};

const CASES: u64 = 150;

#[rustfmt::skip]
const TOKENS: [&[u8]; 32] = [
    b"\"", b"\n", b"\r", b",", b";", b"\t", b" ", b"{", b"}", b"[", b"]", b":", b"=", b"\\", b"#",
    b"-", b".", b"/", b"0", b"9", b"e999", b"99999999999999999999", b"NaN", b"null", b"OFF", b" kW",
    b"time", b"\0", b"\x1b", b"\xc3\xa9", b"\xff", b"\xff\xff\xff\x7f",
];

/// Changes a few places, with tokens, random bytes and pieces of any of the `seeds`.
fn mutate(bytes: &mut Vec<u8>, seeds: &[Vec<u8>], random: &mut Rng) {
    // A binary file's offsets survive only changes that keep its length.
    let keeps_length = random.bool();
    for _ in 0..[1, 1, 2, 3, 6][random.usize(..5)] {
        let other = &seeds[random.usize(..seeds.len())];
        let piece = match random.u8(..4) {
            0 => vec![random.u8(..)],
            1 => other[random.usize(..other.len())..]
                .iter()
                .take(random.usize(..60))
                .copied()
                .collect(),
            _ => TOKENS[random.usize(..TOKENS.len())].to_vec(),
        };
        // Most guesses are made from the first lines.
        let reach = if random.u8(..3) == 0 { bytes.len().min(200) } else { bytes.len() };
        let at = random.usize(..=reach);
        let length = if keeps_length { piece.len() } else { random.usize(..8) };
        bytes.splice(at..bytes.len().min(at + length), piece);
    }
}

/// Reads the file at `path` until it ends or is refused, and counts its readings.
fn read(path: &Path) -> usize {
    let is_printable = |text: String| assert!(!text.contains(char::is_control), "{text:?}");
    let files = Files::builder().path(path).on_notice(move |it| is_printable(it.to_string()));
    let (mut files, mut batch, mut count) = (files.open().unwrap(), Batch::new(256), 0);
    loop {
        let flow = files.fill(&mut batch);
        count += batch.drain().inspect(|reading| assert!(reading.value().is_finite())).count();
        match flow {
            Ok(Flow::End) => return count,
            Ok(_) => {}
            Err(error) => {
                assert_ne!(error.kind(), ErrorKind::Panic, "{error}");
                assert!(error.to_string().contains("fuzz-"), "it must name the file: {error}");
                is_printable(error.to_string());
                return count;
            }
        }
    }
}

/// Reads files that `damage` makes of the `seeds`, each of which must be sound itself.
fn fuzz(format: &str, seeds: &[Vec<u8>], damage: impl Fn(&mut Vec<u8>, &mut Rng)) {
    let setting = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let length = setting("FUZZ_SECONDS").map(Duration::from_secs);
    let seed = setting("FUZZ_SEED").unwrap_or(length.map_or(1, |_| fastrand::u64(..)));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{format}"));
    println!("{format}: seed {seed}, in {}", path.display());
    for bytes in seeds {
        fs::write(&path, bytes).unwrap();
        assert!(read(&path) > 0, "{}", bytes.escape_ascii());
    }
    let (mut random, start, mut cases, mut usable) = (Rng::with_seed(seed), Instant::now(), 0, 0);
    while length.map_or(cases < CASES, |length| start.elapsed() < length) {
        let mut bytes = seeds[random.usize(..seeds.len())].clone();
        damage(&mut bytes, &mut random);
        // A file that is overwritten is flushed to the disk, which takes far longer than the test.
        fs::remove_file(&path).unwrap();
        fs::write(&path, bytes).unwrap();
        (cases, usable) = (cases + 1, usable + u64::from(read(&path) > 0));
    }
    println!("{format}: {cases} cases, of which {usable} gave readings");
    assert!(usable > 0, "the damage is too great to reach the rows");
}

/// Fuzzes texts of a beginning, enough rows for a survey, and an end. In a row, `$n` is a number
/// that rises every second row, `$k` is 0 and 1 in turn, and `$s` is a state.
fn fuzz_text(format: &str, templates: &[[&str; 3]]) {
    let text = |[start, row, end]: &[&str; 3]| {
        let row = |n: usize| {
            let row = row.replace("$n", &(10 + n / 2).to_string()).replace("$k", ["0", "1"][n % 2]);
            row.replace("$s", ["RUN", "STOP", "PURGE"][n / 5 % 3])
        };
        format!("{start}{}{end}", (0..26).map(row).collect::<String>()).into_bytes()
    };
    let seeds: Vec<_> = templates.iter().map(text).collect();
    fuzz(format, &seeds, |bytes, random| mutate(bytes, &seeds, random));
}

#[test]
fn delimited_text() {
    fuzz_text(
        "delimited",
        &[
            ["entity_id,state,last_changed\n", "sensor.t$k,$n.5,2024-03-14T08:$n:00Z\n", ""],
            ["Log\r\nDate;Time;a;b\r\n;;°C;V\r\n", "03/$n/2024;8.$k0.00;1,2$n;1.234,5\r\n", ""],
            ["\"#\",\"Date Time, GMT+02:00\",T\n", "$n,03.$n.24 0$k:00:00 PM,\"$n.5 kW\"\n", ""],
            ["\"time\" \"a\" \"mode\"\n", "\"$n\" 2024-03-14 08:$n:$k0 $n $s\n", ""],
            ["#group,false\n,table,_time,_value,_field,id\n", ",$k,17104032$n,$n,f$k,7\n", ""],
            ["date,hour,node,load\n", "20240314,$n,$k,1.$n\n", "date,hour,load\n20240315,1,2\n"],
            ["year,month,day,hour,load\n", "2024,3,$n,$k,1.$n\n", ""],
            ["YYYY,MM,DD,hh,mm,ss,load\n", "2024,3,14,8,$n,$k.5,1.$n\n", ""],
            ["time,load,due\n2024031300,1,\n", "202403$n0$k,1.$n,2025-11-02\n", ""],
            ["", "24-03-$n 2$k:30|$n|ON\n", "24-04-01 00:00|1|OFF"],
            ["Time\tT\tT\n", "3.$k$n\t$n%\t($n)\n", ""],
        ],
    );
}

#[test]
fn json() {
    fuzz_text(
        "json",
        &[
            ["", "{\"ts\":17104032$n,\"id\":$k,\"v\":[$n,null],\"t\":{\"mode\":\"$s\"}}\n", ""],
            [
                "{\"d\":{\"rows\":[\n",
                "{\"time\":\"31 Jan 20$n\",\"a\\u00e9\":\"$k,5\"},\n",
                "{}]}}",
            ],
            [
                r#"[{"metric":{"host":"p"},"values":["#,
                r#"[17104032$n.$k,"$n"],"#,
                "[1710403300,1]]}]",
            ],
            [r#"{"columns":["time","a"],"values":["#, "[17104032$n,$k],", "[1710403300,1]]}"],
            [r#"{"series":{"#, r#""2024-03-$n 0$k:00":{"a":$n},"#, r#""2024-04-01":{"a":1}}}"#],
            ["", "{\"h\":{\"time\":[17104$n$k00,17104$n$k01],\"a\":[$n,true]}}\n", ""],
        ],
    );
}

#[test]
fn debs_csv() {
    fuzz_text(
        "debs",
        &[
            [
                "",
                "5$k, 20170101, 01:00:$n, $n, 9433.$n, -0.0$k, 3276, 0, 12345678.$n, 1e$k, .5\n",
                "",
            ],
            ["", "59;20170101;01:$n:0$k;$n;1,$n;-$n;\"7\";0;$k;n/a\r\n", ""],
        ],
    );
}

#[test]
fn line_protocol() {
    fuzz_text(
        "line-protocol",
        &[
            ["# DML\n", "pumps,pump=P$k oil=$n.5,n=-3i,u=4u,on=T 17104032$n000000000\n", ""],
            ["", "a\\ b,host=c\\,$k,x=y e\\=f=1e$k,note=\"a \\\"b\\\", c=1\",mode=\"$s\"\r\n", ""],
            ["", "streamlearner,machine=m,sensor=s$k value=$n -$n\n", ""],
        ],
    );
}

#[cfg(any(feature = "parquet", feature = "excel"))]
fn fixtures(extension: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tables");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

#[cfg(feature = "parquet")]
#[test]
fn parquet() {
    let seeds = fixtures("parquet");
    fuzz("parquet", &seeds, |bytes, random| mutate(bytes, &seeds, random));
}

#[cfg(feature = "excel")]
#[test]
fn workbooks() {
    use std::io::{Cursor, Read, Write};

    let seeds = [fixtures("xlsx"), fixtures("xls")].concat();
    fuzz("workbook", &seeds, |bytes, random| {
        let archive = zip::ZipArchive::new(Cursor::new(&bytes)).ok().filter(|_| random.u8(..4) > 0);
        let Some(mut archive) = archive else { return mutate(bytes, &seeds, random) };
        // The checksums catch nearly all damage to an archive, so its parts are packed anew.
        let mut damaged = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        for index in 0..archive.len() {
            let (mut part, mut text) = (archive.by_index(index).unwrap(), Vec::new());
            part.read_to_end(&mut text).unwrap();
            let name = String::from_utf8_lossy(part.name_raw());
            if random.u8(..if name.contains("sheet1") { 2 } else { 10 }) == 0 {
                let whole = [text.clone()];
                mutate(&mut text, &whole, random);
            }
            damaged.start_file(name, options).unwrap();
            damaged.write_all(&text).unwrap();
        }
        *bytes = damaged.finish().unwrap().into_inner();
    });
}
