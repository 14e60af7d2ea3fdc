//! Decodes a good row with no quotes, looking only at the cells that are modelled.

use memchr::memchr;

use super::{Dialect, cells};
use crate::{
    event::Reading,
    format::{
        Decoded,
        debs::sensors::SensorSet,
        number::{self, each},
    },
};

/// For each byte, which of its bits are set, and how many.
static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
    let (mut places, mut counts) = ([[0; 8]; 256], [0; 256]);
    let mut at = 0;
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            places[byte][counts[byte] as usize] = bit as u16;
            counts[byte] += 1;
        }
        at += 1;
    }
    (places, counts)
};

/// Does what [`row::decode`](super::row::decode) does, or nothing. `scratch` spares an allocation.
#[inline]
pub(in crate::format::debs) fn decode(
    line: &[u8],
    dialect: Dialect,
    sensors: &mut SensorSet,
    scratch: &mut Vec<u16>,
    out: &mut Decoded<'_>,
) -> Option<()> {
    if memchr(b'"', line).is_some() {
        return None;
    }
    let ends =
        cell_ends(line, dialect.delimiter, scratch).filter(|it| it.len() == dialect.width)?;
    let cell = |at: usize| line[usize::from(ends[at - 1]) + 1..ends[at].into()].trim_ascii();
    let machine = number::whole(line[..ends[0].into()].trim_ascii())?;
    let time = cells::time(number::whole(cell(1))?, cell(2))?;
    let dimensions = sensors.of(machine, dialect.width)?;

    let before = out.readings.len();
    let value = |at: usize| {
        let &[previous, end] = ends.get(at - 1..)?.first_chunk()?;
        short_value(&line[..end.into()], usize::from(previous) + 1)
    };
    let mut all_good = true;
    out.readings.extend(dimensions.iter().map(|dimension| {
        let value = value(dimension.number).unwrap_or_else(|| {
            let value = long_value(line, ends, dimension.number);
            all_good &= value.is_finite();
            value
        });
        Reading::new(dimension.sensor.clone(), time, value)
    }));
    if !all_good {
        out.readings.truncate(before);
    }
    all_good.then_some(())
}

/// The number from `start` to the end of `text`, if it has up to eight digits.
#[inline(always)]
fn short_value(text: &[u8], start: usize) -> Option<f64> {
    let start = start + usize::from(*text.get(start)? == b' ');
    let negative = *text.get(start)? == b'-';
    number::short(*text.last_chunk()?, text.len() - start - usize::from(negative), negative)
}

/// The number in cell `at`, or NaN.
#[cold]
fn long_value(line: &[u8], ends: &[u16], at: usize) -> f64 {
    let Some(&[previous, end]) = ends.get(at - 1..=at) else { return f64::NAN };
    number::parse(line[usize::from(previous) + 1..end.into()].trim_ascii()).unwrap_or(f64::NAN)
}

/// Where each cell ends, found eight bytes at a time with no branch on their content.
#[inline]
fn cell_ends<'a>(line: &[u8], delimiter: u8, ends: &'a mut Vec<u16>) -> Option<&'a [u16]> {
    u16::try_from(line.len() + 16).ok()?;
    if ends.len() < line.len() + 8 {
        ends.resize(line.len() + 8, 0);
    }
    let (slots, mut count, mut offsets) = (&mut ends[..], 0, [0u16; 8]);
    let (words, rest) = line.as_chunks();
    for &word in words {
        let word = u64::from_le_bytes(word) ^ each(delimiter);
        let zeros = !(((word & each(0x7f)) + each(0x7f)) | word) & each(0x80);
        // The multiplication gathers the top bits of all eight bytes in the highest byte.
        let found = (zeros.wrapping_mul(0x0002_0408_1020_4081) >> 56) as usize;
        let mut places = SET_BITS.0[found];
        for lane in 0..8 {
            places[lane] += offsets[lane];
            offsets[lane] += 8;
        }
        slots[count..count + 8].copy_from_slice(&places);
        count += usize::from(SET_BITS.1[found]);
    }
    for (at, &byte) in (offsets[0]..).zip(rest.iter().chain([&delimiter])) {
        slots[count] = at;
        count += usize::from(byte == delimiter);
    }
    Some(&ends[..count])
}
