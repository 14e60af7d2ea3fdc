//! Tells a last line that is still being written from one that merely lacks its line end.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

use itertools::Itertools;

/// A file that has not changed for this long is finished.
const SETTLED: Duration = Duration::from_secs(60);
/// The same, if its last line looks cut short. A logger may write a block only now and then.
const ABANDONED: Duration = Duration::from_secs(3600);
/// How many lines before the last must agree, to show what a whole one looks like.
const EXAMPLES: usize = 16;
const TAIL_BYTES: u64 = 256 << 10;

/// Whether `line`, with which the file at `path` ends, should wait for the next run. If the file
/// `has_stood_still` since a run that left the line, that shows as much as its age would.
pub(super) fn is_unfinished(path: &Path, line: &[u8], has_stood_still: bool) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let facts = file.metadata()?;
    let age = facts.modified()?.elapsed().unwrap_or_default();
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(facts.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    // Only digits and punctuation matter, which UTF-16 pads with zeros.
    tail.retain(|&byte| byte != 0);
    Ok(match looks_whole(line, &tail) {
        Some(true) => false,
        Some(false) => age < ABANDONED,
        None => age < SETTLED && !has_stood_still,
    })
}

/// Whether `line` ends as JSON or as the lines before it in `tail` do, if they show that.
fn looks_whole(line: &[u8], tail: &[u8]) -> Option<bool> {
    let count = |wanted: &[u8]| line.iter().filter(|byte| wanted.contains(byte)).count();
    if let [b'{' | b'[' | b'}' | b']', ..] = line.trim_ascii_start() {
        return Some(count(b"{[") <= count(b"}]"));
    }
    // The first piece may be a header or the end of a line, and the last is `line` itself.
    let before =
        tail.split(|byte| b"\r\n".contains(byte)).filter(|it| !it.is_empty()).skip(1).collect_vec();
    let examples = || before.iter().rev().skip(1).take(EXAMPLES).copied();
    if examples().map(separators).min().is_some_and(|least| separators(line) < least) {
        return Some(false);
    }
    let usual = examples().map(ending).all_equal_value().ok()?;
    (examples().count() == EXAMPLES).then_some(ending(line) == usual)
}

fn separators(line: &[u8]) -> usize {
    line.iter().filter(|byte| b",;\t|".contains(byte)).count()
}

/// The last character that is no digit, and how many digits follow it.
fn ending(line: &[u8]) -> (Option<u8>, usize) {
    let digits = line.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    (line[..line.len() - digits].last().copied(), digits)
}

#[test]
fn a_line_is_judged_by_those_before_it() {
    let judge = |rows: &str, line: &str| {
        looks_whole(line.as_bytes(), format!("t,v\n{}{line}", rows.repeat(EXAMPLES)).as_bytes())
    };
    for (line, whole) in [("7,1001.25", true), ("7,1001.2", false), ("7,10", false), ("7", false)] {
        assert_eq!(judge("5,999.75\r\n", line), Some(whole), "{line}");
    }
    assert_eq!(
        [judge("5,9.5\n6,9.75\n", "7,9.2"), judge("5,9.5\n6,9\n", "7")],
        [None, Some(false)]
    );
    assert_eq!(
        [judge("", r#"[{"a":1}]"#), judge("", r#"{"a":{"b":1}"#)],
        [Some(true), Some(false)]
    );
}
