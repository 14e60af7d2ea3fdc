//! Turns stored bytes into text. The first bytes tell how they were compressed.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::PathBuf,
};

use flate2::read::MultiGzDecoder;

use super::encoding::{Encoding, Utf8};
use crate::error::{Error, Result};

type Reader<'a> = Box<dyn Read + Send + 'a>;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
    Unsupported(&'static str),
}

const PACKINGS: &[(&[u8], Packing)] = &[
    (b"\x1f\x8b", Packing::Gzip),
    (b"\x28\xb5\x2f\xfd", Packing::Zstd),
    // A skippable frame, as pzstd writes first.
    (b"\x50\x2a\x4d\x18", Packing::Zstd),
    (b"\xfd7zXZ\0", Packing::Unsupported("compressed with xz; unpack it first")),
    (b"BZh91AY&SY", Packing::Unsupported("compressed with bzip2; unpack it first")),
    (b"PK\x03\x04", Packing::Unsupported("a zip archive or a workbook; unpack or save it as CSV")),
];

/// A file whose text can be read a second time.
#[derive(Clone, Debug)]
pub(crate) struct Reopen {
    pub(crate) path: PathBuf,
    pub(crate) encoding: Option<Encoding>,
    pub(crate) max_line_bytes: usize,
}

impl Reopen {
    pub(crate) fn open(&self) -> io::Result<Reader<'static>> {
        unpack(File::open(&self.path)?, self.encoding)
    }
}

/// Whether `reader` begins as compressed data does.
pub(crate) fn is_packed(reader: impl Read + Send) -> io::Result<bool> {
    Ok(recognise(Box::new(reader))?.0.is_some())
}

/// The text in `reader`: decompressed, and as UTF-8. The `encoding` is guessed unless given.
pub(crate) fn unpack<'a>(
    reader: impl Read + Send + 'a,
    encoding: Option<Encoding>,
) -> io::Result<Reader<'a>> {
    let (packing, reader) = recognise(Box::new(reader))?;
    let reader: Reader<'a> = match packing {
        None => reader,
        Some(Packing::Gzip) => Box::new(Explained("gzip", MultiGzDecoder::new(reader))),
        Some(Packing::Zstd) => Box::new(Explained("zstd", zstd::Decoder::new(reader)?)),
        Some(Packing::Unsupported(what)) => return Err(invalid(format!("this is {what}"))),
    };
    Ok(Box::new(Utf8::new(reader, encoding)?))
}

/// Fails if `head` is not the beginning of a text.
pub(crate) fn refuse_binary(head: &[u8]) -> Result<()> {
    let head = &head[..head.len().min(1024)];
    // One random byte in ten is a control code. A few may be damage to a row, which is not fatal.
    let codes = head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    if codes > 3 + head.len() / 32 {
        return Err(Error::input("expected text, plain or in gzip or zstd, found binary data"));
    }
    Ok(())
}

/// The packing that `reader` begins with, and a reader that still gives all its bytes.
///
/// It reads no further than it must, since a pipe may have no more to give.
fn recognise(mut reader: Reader<'_>) -> io::Result<(Option<Packing>, Reader<'_>)> {
    let mut head = Vec::new();
    while PACKINGS.iter().any(|(mark, _)| mark.len() > head.len() && mark.starts_with(&head)) {
        if reader.by_ref().take(1).read_to_end(&mut head)? == 0 {
            // A terminal must not be read past its end, or it waits for a second Ctrl-D.
            reader = Box::new(io::empty());
            break;
        }
    }
    let found = PACKINGS.iter().find(|(mark, _)| *mark == head).map(|&(_, found)| found);
    Ok((found, Box::new(Cursor::new(head).chain(reader))))
}

/// A decompressor whose errors say what they mean for the file.
struct Explained<R>(&'static str, R);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(name, reader) = self;
        reader.read(buffer).map_err(|error| match error.kind() {
            _ if error.raw_os_error().is_some() => error,
            io::ErrorKind::Interrupted => error,
            io::ErrorKind::UnexpectedEof => invalid(format!("the {name} data is truncated")),
            _ => invalid(format!("the {name} data is damaged ({error})")),
        })
    }
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
