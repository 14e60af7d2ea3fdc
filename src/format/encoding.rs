//! Text in any usual encoding, as UTF-8.

use std::{
    collections::VecDeque,
    io::{self, BufReader, Cursor, Read},
};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use super::lines::MAX_LINE_BYTES;
use crate::error::Error;

/// An encoding of the WHATWG Encoding Standard.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub(crate) struct Encoding(&'static encoding_rs::Encoding);

impl TryFrom<String> for Encoding {
    type Error = Error;

    fn try_from(label: String) -> Result<Self, Error> {
        let expected = "a name such as utf-8, windows-1252 or utf-16le";
        let unknown = || Error::parameter("encoding", expected, format_args!("{label:?}"));
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or_else(unknown)
    }
}

impl From<Encoding> for &str {
    fn from(encoding: Encoding) -> Self {
        encoding.0.name()
    }
}

/// Reads text as UTF-8 with no byte-order mark.
///
/// `encoding_rs_io` converts every encoding that is named or marked. Two usual kinds of export have
/// neither name nor mark, and would be unreadable without a guess: UTF-16 that lacks its mark, and
/// the Windows-1252 that spreadsheets save. A detector such as `chardetng` would need a sample
/// first, which a live pipe cannot give, and could change a sensor's name with the sample.
pub(crate) struct Utf8<'a> {
    inner: Box<dyn Read + Send + 'a>,
    /// Whether `inner` is known to give UTF-8. If not, a line that is no UTF-8 is Windows-1252.
    /// If so, such a line is damage, and is passed on for the decoder to reject.
    is_utf8: bool,
    /// The start of a line that cannot be decoded until its end has been read.
    unfinished: Vec<u8>,
    decoded: VecDeque<u8>,
    /// Whether any byte was replaced.
    altered: bool,
    mark_bytes: u64,
}

/// Text that is its file's own bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verbatim {
    /// The length of the byte-order mark before it.
    pub(crate) mark_bytes: u64,
    /// Whether it is known to be UTF-8, rather than just ASCII so far.
    pub(crate) is_utf8: bool,
}

impl<'a> Utf8<'a> {
    /// Reads the first bytes of `reader`, since a byte-order mark overrules the `given` encoding.
    pub(crate) fn new(
        mut reader: impl Read + Send + 'a,
        given: Option<Encoding>,
    ) -> io::Result<Self> {
        // A pipe's first line may have just two bytes, so only UTF-8's mark waits for a third.
        let mut head = Vec::new();
        reader.by_ref().take(2).read_to_end(&mut head)?;
        reader.by_ref().take(u64::from(head == b"\xEF\xBB")).read_to_end(&mut head)?;
        let (encoding, mark_length) =
            match (encoding_rs::Encoding::for_bom(&head), given, &head[..]) {
                (Some((marked, length)), ..) => (Some(marked), length),
                (_, Some(Encoding(given)), _) => (Some(given), 0),
                (.., [1..=127, 0]) => (Some(UTF_16LE), 0),
                (.., [0, 1..=127]) => (Some(UTF_16BE), 0),
                _ => (None, 0),
            };
        let foreign = encoding.filter(|&encoding| encoding != UTF_8);
        // The library drops the mark of a text that it converts.
        head.drain(..if foreign.is_some() { 0 } else { mark_length });
        let text = Cursor::new(head).chain(reader);
        Ok(Self {
            inner: match foreign {
                // The library loses part of its last character if it is asked for under four bytes.
                Some(_) => Box::new(BufReader::new(
                    DecodeReaderBytesBuilder::new().encoding(foreign).build(text),
                )),
                None => Box::new(text),
            },
            is_utf8: encoding.is_some(),
            unfinished: Vec::new(),
            decoded: VecDeque::new(),
            altered: foreign.is_some(),
            mark_bytes: mark_length as u64,
        })
    }

    /// `None` unless it has given exactly the bytes that it has read.
    pub(crate) fn verbatim(&self) -> Option<Verbatim> {
        (!self.altered && self.unfinished.is_empty() && self.decoded.is_empty())
            .then_some(Verbatim { mark_bytes: self.mark_bytes, is_utf8: self.is_utf8 })
    }

    /// Decodes the lines that `bytes` finish. No bytes mean the end of the input.
    fn decode_lines(&mut self, bytes: &[u8]) {
        let last_end = memchr::memrchr2(b'\n', b'\r', bytes);
        let overlong = self.unfinished.len() > MAX_LINE_BYTES;
        let (whole, rest) = bytes.split_at(last_end.map_or(0, |at| at + 1));
        if last_end.is_some() || bytes.is_empty() || overlong {
            self.unfinished.extend(whole);
            for line in self.unfinished.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
                // An overlong line is judged by its start, which may end within a character.
                let valid = encoding_rs::Encoding::utf8_valid_up_to(line)
                    >= line.len().min(MAX_LINE_BYTES - 3);
                self.is_utf8 |= valid && !line.is_ascii();
                if self.is_utf8 || valid {
                    self.decoded.extend(line);
                } else {
                    self.decoded
                        .extend(WINDOWS_1252.decode_without_bom_handling(line).0.as_bytes());
                    self.altered = true;
                }
            }
            self.unfinished.clear();
        }
        if self.is_utf8 { self.decoded.extend(rest) } else { self.unfinished.extend(rest) }
    }
}

impl Read for Utf8<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.is_empty() && !out.is_empty() {
            // Nearly all text needs no work, so it is read straight into the caller's buffer.
            let count = self.inner.read(out)?;
            if self.unfinished.is_empty() && (self.is_utf8 || out[..count].is_ascii()) {
                return Ok(count);
            }
            self.decode_lines(&out[..count]);
        }
        self.decoded.read(out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A reader that gives at most this many bytes at a time.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            let most = out.len().min(self.1);
            self.0.read(&mut out[..most])
        }
    }

    fn read(
        bytes: &[u8],
        piece: usize,
        encoding: Option<&'static encoding_rs::Encoding>,
    ) -> Vec<u8> {
        let mut text = Vec::new();
        Utf8::new(Trickle(bytes, piece), encoding.map(Encoding))
            .unwrap()
            .read_to_end(&mut text)
            .unwrap();
        text
    }

    #[test]
    fn valid_utf8_settles_the_encoding_and_windows_1252_does_not() {
        assert_eq!(read(b"a\n\xb0C\n\x80", 1, None), "a\n°C\n€".as_bytes());
        assert_eq!(read(b"\xb0\n\xc2\xb0\n\xb0\n", 3, None), b"\xc2\xb0\n\xc2\xb0\n\xb0\n");
        assert_eq!(read(b"\xc2\xb0", 9, Some(WINDOWS_1252)), "Â°".as_bytes());
        assert_eq!(read(b"\xb0", 9, Some(UTF_8)), b"\xb0");
        assert_eq!(read(b"a\0b", 9, None), "a\u{fffd}".as_bytes());
        let long = "€".repeat(MAX_LINE_BYTES / 2);
        assert_eq!(read(long.as_bytes(), 1000, None), long.as_bytes());
    }

    proptest! {
        #![proptest_config(crate::format::seeded(200))]

        #[test]
        fn every_saved_form_gives_the_text(text in "t[a-c,\n°ü€😀]{0,40}", piece in 1..9usize) {
            for text in [text.clone(), format!("\u{feff}{text}")] {
                let units = || text.encode_utf16();
                let little = units().flat_map(u16::to_le_bytes).collect();
                let big = units().flat_map(u16::to_be_bytes).collect();
                for saved in [text.clone().into_bytes(), little, big] {
                    let expected = text.trim_start_matches('\u{feff}');
                    prop_assert_eq!(read(&saved, piece, None), expected.as_bytes());
                }
            }
        }

        #[test]
        fn cuts_do_not_matter(
            bytes in prop::collection::vec(prop::sample::select(&b"a\n\0\xc2\xb0\xef\xbb\xbf\xff\xfe"[..]), 0..30),
            piece in 1..5usize,
        ) {
            prop_assert_eq!(read(&bytes, piece, None), read(&bytes, 99, None));
        }
    }
}
