//! Turns stored bytes into text. The first bytes tell how they were compressed.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::PathBuf,
};

use flate2::bufread::GzDecoder;

use super::{
    Converted,
    encoding::{Encoding, Utf8},
};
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
    (
        b"PK\x03\x04",
        Packing::Unsupported("a zip archive, or a workbook, which is read from a file only"),
    ),
    (b"\xd0\xcf\x11\xe0", Packing::Unsupported("a workbook, which is read from a file only")),
    (b"PAR1\x15", Packing::Unsupported("Parquet, which is read from a file only")),
];

/// The longest window that `zstd --long` writes. Only as much of it as the text fills takes memory.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// A file whose text can be read a second time.
#[derive(Clone, Debug)]
pub(crate) struct Reopen {
    pub(crate) path: PathBuf,
    pub(crate) encoding: Option<Encoding>,
    pub(crate) max_line_bytes: usize,
    /// Set if the file is Parquet or a workbook.
    pub(crate) converted: Option<Converted>,
}

impl Reopen {
    pub(crate) fn open(&self) -> io::Result<Reader<'static>> {
        match &self.converted {
            Some(converted) => (converted.open)(),
            None => unpack(File::open(&self.path)?, self.encoding),
        }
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
        Some(Packing::Gzip) => Box::new(Explained("gzip", Gzip::new(reader))),
        Some(Packing::Zstd) => {
            let mut decoder = zstd::Decoder::new(reader)?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(Explained("zstd", decoder))
        }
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

/// Reads gzip's members one after another. Unlike `flate2`'s own reader of several, and like
/// `gzip`, it accepts the zeros with which tapes, `tar` and `dd` fill up a block.
struct Gzip<'a>(Option<GzDecoder<BufReader<Reader<'a>>>>);

impl<'a> Gzip<'a> {
    fn new(reader: Reader<'a>) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, reader))))
    }
}

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            if let count @ 1.. = member.read(buffer)? {
                return Ok(count);
            }
            let rest = member.get_mut().fill_buf()?;
            match rest.iter().take_while(|&&byte| byte == 0).count() {
                _ if rest.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|member| GzDecoder::new(member.into_inner())),
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn text_of(bytes: &[u8]) -> io::Result<String> {
        io::read_to_string(unpack(bytes, None)?)
    }

    #[test]
    fn gzip_may_be_padded_with_zeros_but_not_followed_by_garbage() {
        let mut member = Vec::new();
        let mut encoder = flate2::read::GzEncoder::new(&b"a,b\n"[..], Default::default());
        encoder.read_to_end(&mut member).unwrap();
        let padded = [&member[..], &[0; 100_000]].concat();
        assert_eq!(text_of(&[&padded[..], &member, &padded].concat()).unwrap(), "a,b\n".repeat(3));
        let error = text_of(&[&padded[..], b"this is no gzip"].concat()).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");
    }

    #[test]
    fn zstd_may_have_its_longest_window() {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.write_all(b"a,b\n").unwrap();
        let mut frame = encoder.finish().unwrap();
        // The window's descriptor follows the magic number and the frame's flags.
        frame[5] = (ZSTD_WINDOW_LOG as u8 - 10) << 3;
        assert!(zstd::decode_all(&frame[..]).is_err());
        assert_eq!(text_of(&frame).unwrap(), "a,b\n");
    }
}
