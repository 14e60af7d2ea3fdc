//! Text in any usual encoding, as UTF-8.

use std::io::{self, Read};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::{Deserialize, Serialize};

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

/// The most bytes that are judged together: from one outside ASCII to the end of its line.
const STRETCH: usize = 4096;

/// Reads text as UTF-8 with no byte-order mark, whatever it was saved as.
///
/// A byte-order mark settles the encoding, and so does the first line with valid multi-byte
/// UTF-8; what breaks it later is passed on, for the decoder to reject. Until then, a line that
/// is not UTF-8 is Windows-1252. Nothing is held back beyond the end of a line.
pub(crate) struct Utf8<R> {
    inner: R,
    state: State,
    /// Read, but not yet converted.
    raw: Vec<u8>,
    /// Converted, and handed over up to `taken`.
    ready: Vec<u8>,
    taken: usize,
    ended: bool,
    /// Whether any byte was dropped or replaced.
    altered: bool,
}

enum State {
    Start(Option<&'static encoding_rs::Encoding>),
    Undecided,
    Settled,
    Converting(encoding_rs::Decoder),
}

impl<R: Read> Utf8<R> {
    /// Reads `inner` as `encoding`, or guesses. A byte-order mark overrules both.
    pub(crate) fn new(inner: R, encoding: Option<Encoding>) -> Self {
        let state = State::Start(encoding.map(|encoding| encoding.0));
        Self {
            inner,
            state,
            raw: Vec::new(),
            ready: Vec::new(),
            taken: 0,
            ended: false,
            altered: false,
        }
    }

    /// Whether it has handed over exactly the bytes that it has read.
    pub(crate) fn is_verbatim(&self) -> bool {
        !self.altered && self.raw.is_empty() && self.taken == self.ready.len()
    }

    /// Moves what can be judged already from `raw` to `ready`.
    fn convert(&mut self) {
        if let State::Start(given) = self.state {
            let undecidable = matches!(self.raw[..], [_] | [0xEF, 0xBB]) && !self.ended;
            if undecidable {
                return;
            }
            let (encoding, mark) = match (encoding_rs::Encoding::for_bom(&self.raw), &self.raw[..])
            {
                (Some((encoding, mark)), _) => (Some(encoding), mark),
                (None, [1..=127, 0, ..]) => (given.or(Some(UTF_16LE)), 0),
                (None, [0, 1..=127, ..]) => (given.or(Some(UTF_16BE)), 0),
                (None, _) => (given, 0),
            };
            self.raw.drain(..mark);
            self.altered = mark > 0 || encoding.is_some_and(|encoding| encoding != UTF_8);
            self.state = match encoding {
                None => State::Undecided,
                Some(encoding) if encoding == UTF_8 => State::Settled,
                Some(encoding) => State::Converting(encoding.new_decoder_without_bom_handling()),
            };
        }
        match &mut self.state {
            State::Converting(decoder) => {
                let room =
                    decoder.max_utf8_buffer_length(self.raw.len()).expect("it fits in memory");
                self.ready.resize(room, 0);
                let (_, _, written, _) =
                    decoder.decode_to_utf8(&self.raw, &mut self.ready, self.ended);
                self.ready.truncate(written);
                self.raw.clear();
            }
            State::Undecided => self.judge_lines(),
            _ => self.ready.append(&mut self.raw),
        }
    }

    fn judge_lines(&mut self) {
        let mut rest = &self.raw[..];
        loop {
            let ascii;
            (ascii, rest) = rest.split_at(encoding_rs::Encoding::ascii_valid_up_to(rest));
            self.ready.extend_from_slice(ascii);
            let most = &rest[..rest.len().min(STRETCH)];
            let stretch = match memchr::memchr2(b'\n', b'\r', most) {
                Some(end) => &most[..end],
                None if most.len() == STRETCH || (self.ended && !most.is_empty()) => most,
                None => break,
            };
            let valid = match str::from_utf8(stretch) {
                Ok(_) => true,
                // The end of a full stretch may fall within a character.
                Err(error) => stretch.len() == STRETCH && error.error_len().is_none(),
            };
            if valid {
                self.state = State::Settled;
                self.ready.extend_from_slice(std::mem::take(&mut rest));
                break;
            }
            let (text, _) = WINDOWS_1252.decode_without_bom_handling(stretch);
            self.ready.extend_from_slice(text.as_bytes());
            (rest, self.altered) = (&rest[stretch.len()..], true);
        }
        self.raw.drain(..self.raw.len() - rest.len());
    }
}

impl<R: Read> Read for Utf8<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.ready.len() && !self.ended && !out.is_empty() {
            // Nearly all text needs no work, so it is read straight into the caller's buffer.
            let count = match self.state {
                State::Settled => return self.inner.read(out),
                // No more than a mark, so that nothing is left over here for later.
                State::Start(_) => self.inner.by_ref().take(3).read(out)?,
                _ => self.inner.read(out)?,
            };
            let plain = matches!(self.state, State::Undecided) && self.raw.is_empty();
            if plain && out[..count].is_ascii() {
                return Ok(count);
            }
            self.raw.extend_from_slice(&out[..count]);
            self.ended = count == 0;
            self.ready.clear();
            self.taken = 0;
            self.convert();
        }
        let count = (&self.ready[self.taken..]).read(out)?;
        self.taken += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Hands over at most so many bytes at a time.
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
        Utf8::new(Trickle(bytes, piece), encoding.map(Encoding)).read_to_end(&mut text).unwrap();
        text
    }

    #[test]
    fn valid_utf8_settles_the_encoding_and_windows_1252_does_not() {
        assert_eq!(read(b"a\n\xb0C\n\x80", 1, None), "a\n°C\n€".as_bytes());
        assert_eq!(read(b"\xb0\n\xc2\xb0\n\xb0\n", 3, None), b"\xc2\xb0\n\xc2\xb0\n\xb0\n");
        assert_eq!(read(b"\xc2\xb0", 9, Some(WINDOWS_1252)), "Â°".as_bytes());
        assert_eq!(read(b"\xb0", 9, Some(UTF_8)), b"\xb0");
        let long = "€".repeat(STRETCH);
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
