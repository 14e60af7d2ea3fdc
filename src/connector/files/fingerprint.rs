//! Knows a file by its content, whatever it is called now.
//!
//! Its [`Bytes`] find it quickly if it has stayed the same or grown at its end. Its [`Body`] finds
//! it once it has been packed or unpacked, or has new rows or another title above the old rows.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
};

use foldhash::HashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::cursor::FirstRow;
use crate::format::Reopen;

/// How much of a file's end has a hash of its own, which rules out most files cheaply.
const TAIL_BYTES: u64 = 4096;
/// How much text a body has at most, and how far into a file one is looked for. Both take a pass
/// over the text, and that much tells one file from another.
const BODY_BYTES: u64 = 64 << 20;

/// A file's size, and the hashes of its bytes as they are stored and of their end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Bytes {
    pub(super) size: u64,
    pub(super) hash: u64,
    pub(super) tail_hash: u64,
}

impl Bytes {
    pub(super) fn of(file: &File, size: u64) -> io::Result<Self> {
        Ok(Self { size, hash: hash(file, size, size)?, tail_hash: hash(file, size, TAIL_BYTES)? })
    }

    /// Whether `file`, which has `size` bytes, begins with these.
    pub(super) fn begin(&self, file: &File, size: u64) -> io::Result<bool> {
        Ok(self.size <= size
            && hash(file, self.size, TAIL_BYTES)? == self.tail_hash
            && hash(file, self.size, self.size)? == self.hash)
    }
}

/// The numbers of those `plain` files with which the unpacked `text` begins.
pub(super) fn find_unpacked(
    text: &Reopen,
    mut plain: Vec<(usize, Bytes)>,
) -> io::Result<Vec<usize>> {
    plain.sort_by_key(|(_, bytes)| bytes.size);
    let (mut text, mut hasher, mut read) = (text.open()?, Xxh3Default::new(), 0);
    let mut found = Vec::new();
    for (number, bytes) in plain {
        read += update(&mut hasher, &mut text, bytes.size - read)?;
        found.extend((read == bytes.size && hasher.digest() == bytes.hash).then_some(number));
    }
    Ok(found)
}

/// The hash of up to `count` bytes before `end`.
fn hash(mut file: &File, end: u64, count: u64) -> io::Result<u64> {
    let (count, mut hasher) = (count.min(end), Xxh3Default::new());
    file.seek(SeekFrom::Start(end - count))?;
    update(&mut hasher, file, count).map(|_| hasher.digest())
}

/// Hashes up to `count` more bytes, and says how many there were.
fn update(hasher: &mut Xxh3Default, reader: impl Read, count: u64) -> io::Result<u64> {
    let (mut bytes, mut buffer) = (reader.take(count), vec![0; count.min(1 << 16) as usize]);
    while let read @ 1.. = bytes.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(count - bytes.limit())
}

/// The whole lines of a file's text, from its first row on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Body {
    /// Where it begins, and the sum of the lines above.
    pub(super) start: Place,
    pub(super) length: u64,
    /// The hash of its first line, and the sum of the hashes of all.
    pub(super) first: u64,
    pub(super) sum: u64,
    /// Whether the file's positions still hold, once moved, if the body is found elsewhere.
    pub(super) is_movable: bool,
}

/// A line's offset in a text, and the sum of the hashes of all lines before it. Sums, unlike a
/// running hash, give any stretch of lines by one subtraction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Place {
    pub(super) offset: u64,
    pub(super) sum: u64,
}

impl Body {
    /// `None` if there is no whole line, or no text at all.
    pub(super) fn of(text: &Reopen, first_row: FirstRow) -> Option<Self> {
        let mut lines = lines(text).skip_while(|line| line.end.offset < first_row.end);
        let Line { start, hash: first, end } = lines.next()?;
        let within = lines.take_while(|line| line.end.offset - start.offset <= BODY_BYTES);
        let end = within.last().map_or(end, |line| line.end);
        let (length, sum) = (end.offset - start.offset, end.sum.wrapping_sub(start.sum));
        Some(Self { start, length, first, sum, is_movable: first_row.is_movable })
    }
}

/// Where each of the numbered `bodies` first begins in `text`, if it is there.
pub(super) fn find_bodies(text: &Reopen, bodies: &[(usize, Body)]) -> BTreeMap<usize, Place> {
    let mut by_first_line = HashMap::<_, Vec<_>>::default();
    bodies.iter().for_each(|it| by_first_line.entry(it.1.first).or_default().push(it));
    // The bodies that may have begun, by where they would end.
    let (mut begun, mut found) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for Line { start, hash, end } in lines(text) {
        if start.offset <= BODY_BYTES {
            for (number, body) in by_first_line.get(&hash).into_iter().flatten() {
                let ends_at = start.offset.saturating_add(body.length);
                begun.entry(ends_at).or_default().push((*number, body.sum, start));
            }
        } else if begun.is_empty() {
            break;
        }
        while let Some(entry) = begun.first_entry().filter(|it| *it.key() <= end.offset) {
            for (number, sum, start) in entry.remove() {
                if end.sum.wrapping_sub(start.sum) == sum {
                    found.entry(number).or_insert(start);
                }
            }
        }
    }
    found
}

struct Line {
    start: Place,
    hash: u64,
    end: Place,
}

/// The whole lines of `text`. Damage only ends them: the decoder reports it, if it gets there.
fn lines(text: &Reopen) -> impl Iterator<Item = Line> {
    let mut reader = text.open().ok().map(|reader| BufReader::with_capacity(1 << 16, reader));
    let (longest, mut line, mut end) = (text.max_line_bytes as u64, Vec::new(), Place::default());
    std::iter::from_fn(move || {
        line.clear();
        reader.as_mut()?.take(longest.saturating_add(2)).read_until(b'\n', &mut line).ok()?;
        let (start, hash) = (end, line.ends_with(b"\n").then(|| xxh3_64(&line))?);
        end = Place { offset: start.offset + line.len() as u64, sum: start.sum.wrapping_add(hash) };
        Some(Line { start, hash, end })
    })
}
