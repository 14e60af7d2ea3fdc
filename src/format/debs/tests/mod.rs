//! The decoders against made-up data: as the organisers write it, respelled, and damaged.
//!
//! With `FUZZ_SECONDS` set, each property goes on that long with fresh seeds.

mod csv;
mod metadata;
mod ntriples;
mod parallel;
mod sample;

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::Metadata;
use crate::{
    event::Reading,
    format::{Decoded, Decoder, Reject},
};

/// Checks a property for `count` fixed seeds, and names the one that fails.
fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let until = Instant::now() + Duration::from_secs(seconds);
    let fresh = std::iter::from_fn(|| (Instant::now() < until).then(|| fastrand::u64(..)));
    for seed in (0..count).chain(fresh) {
        let check = std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(check).is_ok(), "failed with seed {seed}");
    }
}

/// All that can be observed of a decoder's run.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    readings: Vec<Reading>,
    rejects: Vec<Reject>,
    missing: u64,
    unlisted: u64,
    error: Option<String>,
}

impl Outcome {
    /// Offers `text` until no more is used, and returns the rest.
    fn feed<'a>(&mut self, decoder: &mut dyn Decoder, mut text: &'a [u8], how: Offer) -> &'a [u8] {
        while self.error.is_none() {
            let limit = self.readings.len() + how.room;
            let mut out = Decoded { idle: how.idle, ..Decoded::new(&mut self.readings, limit) };
            let used = decoder.decode(text, how.end, &mut out);
            let full = out.is_full();
            self.rejects.append(&mut out.rejects);
            self.missing += out.missing;
            self.unlisted += out.unlisted;
            match used {
                Ok(0) if !full => break,
                Ok(used) => text = &text[used..],
                Err(error) => self.error = Some(error.to_string()),
            }
        }
        text
    }
}

#[derive(Clone, Copy)]
struct Offer {
    room: usize,
    idle: bool,
    end: bool,
}

const PAUSE: Offer = Offer { room: 1 << 20, idle: true, end: false };
const END: Offer = Offer { end: true, ..PAUSE };

fn decoder(text: &[u8], metadata: Option<&Metadata>) -> Box<dyn Decoder> {
    super::recognise(text, metadata).unwrap().expect("a format of the challenge")
}

fn decode(text: impl AsRef<[u8]>, metadata: Option<&Metadata>) -> Outcome {
    let (mut outcome, text) = (Outcome::default(), text.as_ref());
    outcome.feed(&mut *decoder(text, metadata), text, END);
    outcome
}

/// Decodes `text` as it would arrive if it were cut at `cuts`.
fn decode_in_pieces(
    mut decoder: Box<dyn Decoder>,
    text: &[u8],
    cuts: impl IntoIterator<Item = (usize, Offer)>,
) -> Outcome {
    let (mut outcome, mut start) = (Outcome::default(), 0);
    for (cut, how) in cuts.into_iter().chain([(text.len(), END)]) {
        start = cut - outcome.feed(&mut *decoder, &text[start..cut], how).len();
    }
    outcome
}

fn random_cuts(text: &[u8], random: &mut Rng) -> Vec<(usize, Offer)> {
    let mut cuts: Vec<_> = (0..random.usize(..20)).map(|_| random.usize(..=text.len())).collect();
    // Between CR and LF is where a line is most easily counted twice.
    cuts.extend(text.iter().position(|&byte| byte == b'\r').map(|at| at + 1));
    cuts.sort_unstable();
    let mut offer = || Offer { room: random.usize(1..20), idle: random.bool(), end: false };
    cuts.into_iter().map(|cut| (cut, offer())).collect()
}

/// Damages a few bytes, digits or lines.
fn mutate(text: &str, random: &mut Rng) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = text.split_inclusive('\n').map(Into::into).collect();
    for _ in 0..random.usize(1..4) {
        let (here, there) = (random.usize(..lines.len()), random.usize(..lines.len()));
        let line = &mut lines[here];
        let Some(at) = random.choice(0..line.len()) else { continue };
        let special = *random.choice(b" \t\r\n\"\\<>#_.,;:-+e^@0\0\xff").unwrap();
        match random.u8(..14) {
            0 => line[at] = random.u8(..),
            1 => line[at] = special,
            2 => line.insert(at, special),
            3 => _ = line.remove(at),
            4 => line.clear(),
            5 => lines.swap(here, there),
            6 => lines.insert(here, lines[there].clone()),
            7 => {
                line.truncate(at);
                lines.truncate(here + 1);
            }
            8 => lines.truncate(here + 1),
            kind => {
                // Damage goes to ids, dimensions and values, not to the digits in namespaces.
                let is_number = |&at: &usize| {
                    matches!(line[at - 1], b'_' | b'"' | b' ') && line[at].is_ascii_digit()
                };
                let numbers: Vec<_> = (1..line.len()).filter(is_number).collect();
                let Some(at) = random.choice(numbers) else { continue };
                match kind {
                    9 => line.insert(at, special),
                    10 => line.insert(at, random.u8(b'0'..=b'9')),
                    _ => line[at] = random.u8(b'0'..=b'9'),
                }
            }
        }
    }
    lines.concat()
}
