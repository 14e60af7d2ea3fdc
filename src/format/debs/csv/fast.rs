//! Decodes a good row with no quotes, looking only at the cells that are modelled.

use memchr::memchr;

use super::{
    Dialect, cells,
    lanes::{Lanes, NEGATIVE, Numbers},
};
use crate::{
    event::Reading,
    format::{Decoded, debs::sensors::SensorSet, number},
};

/// For each byte, which of its bits are set.
static SET_BITS: [[u16; 8]; 256] = {
    let (mut places, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        let (byte, bit): (usize, _) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            places[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u16;
        }
        at += 1;
    }
    places
};

/// Buffers that spare each row its allocations.
#[derive(Clone, Debug, Default)]
pub(in crate::format::debs) struct Scratch {
    ends: Vec<u16>,
    numbers: Vec<Numbers>,
    values: Vec<[f64; 4]>,
}

/// Does what [`row::decode`](super::row::decode) does, or nothing.
#[inline]
pub(in crate::format::debs) fn decode(
    line: &[u8],
    dialect: Dialect,
    sensors: &mut SensorSet,
    scratch: &mut Scratch,
    out: &mut Decoded<'_>,
) -> Option<()> {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        /// Without the `FnOnce` bound, the closure may not be inlined, nor compiled for AVX2.
        #[inline(always)]
        fn with_avx2<T>(simd: pulp::x86::V3, kernel: impl FnOnce() -> T) -> T {
            simd.vectorize(kernel)
        }
        return with_avx2(
            simd,
            #[inline(always)]
            || decode_with(simd, line, dialect, sensors, scratch, out),
        );
    }
    decode_with(pulp::Scalar, line, dialect, sensors, scratch, out)
}

#[inline(always)]
fn decode_with(
    lanes: impl Lanes,
    line: &[u8],
    dialect: Dialect,
    sensors: &mut SensorSet,
    Scratch { ends, numbers, values }: &mut Scratch,
    out: &mut Decoded<'_>,
) -> Option<()> {
    if memchr(b'"', line).is_some() {
        return None;
    }
    let ends =
        cell_ends(lanes, line, dialect.delimiter, ends).filter(|it| it.len() == dialect.width)?;
    let cell = |at: usize| line[usize::from(ends[at - 1]) + 1..ends[at].into()].trim_ascii();
    let machine = number::whole(line[..ends[0].into()].trim_ascii())?;
    let time = cells::time(number::whole(cell(1))?, cell(2))?;
    let dimensions = sensors.of(machine, dialect.width)?;

    numbers.resize(dimensions.len().div_ceil(4), Numbers::default());
    values.resize(numbers.len(), [0.0; 4]);
    for (four, dimensions) in numbers.iter_mut().zip(dimensions.chunks(4)) {
        for (lane, dimension) in (0..4).zip(dimensions) {
            (four.tails[lane], four.lengths[lane]) =
                locate(line, ends, dimension.number).unwrap_or_default();
        }
    }
    let mut all_short = true;
    for (values, four) in values.iter_mut().zip(&*numbers) {
        *values = lanes.parse(four);
    }
    let values = &mut values.as_flattened_mut()[..dimensions.len()];
    values.iter().for_each(|value| all_short &= !value.is_nan());
    if !all_short {
        for (value, dimension) in values.iter_mut().zip(dimensions).filter(|it| it.0.is_nan()) {
            *value = long_value(line, ends, dimension.number)?;
        }
    }
    let readings = dimensions.iter().zip(&*values);
    out.readings.extend(readings.map(|(it, &value)| Reading::new(it.sensor.clone(), time, value)));
    Some(())
}

/// The tail and the length of the number in cell `at`, as [`Numbers`] holds them.
#[inline(always)]
fn locate(line: &[u8], ends: &[u16], at: usize) -> Option<([u8; 8], u64)> {
    let &[previous, end] = ends.get(at - 1..)?.first_chunk()?;
    let (text, start) = (line.get(..end.into())?, usize::from(previous) + 1);
    let start = start + usize::from(*text.get(start)? == b' ');
    let negative = u64::from(*text.get(start)? == b'-');
    Some((*text.last_chunk()?, (text.len() - start) as u64 - negative + negative * NEGATIVE))
}

/// The number in cell `at`, if it has a finite one.
#[cold]
fn long_value(line: &[u8], ends: &[u16], at: usize) -> Option<f64> {
    let &[previous, end] = ends.get(at - 1..)?.first_chunk()?;
    let cell = line[usize::from(previous) + 1..end.into()].trim_ascii();
    number::parse(cell).filter(|value| value.is_finite())
}

/// Where each cell ends, found a block at a time with no branch on its content.
#[inline(always)]
fn cell_ends<'a>(
    lanes: impl Lanes,
    line: &[u8],
    delimiter: u8,
    ends: &'a mut Vec<u16>,
) -> Option<&'a [u16]> {
    u16::try_from(line.len() + 64).ok()?;
    if ends.len() < line.len() + 64 {
        ends.resize(line.len() + 64, 0);
    }
    // The last cell ends with the line, as if a delimiter stood there.
    let ((blocks, rest), mut last) = (line.as_chunks(), [!delimiter; 32]);
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = delimiter;
    let (mut count, mut offsets) = (0, [0u16; 8]);
    for blocks in [blocks, &[last]] {
        for block in blocks {
            let slots: &mut [u16; 40] = ends[count..].first_chunk_mut()?;
            let mut filled = 0;
            for found in lanes.find(block, delimiter) {
                let mut places = SET_BITS[usize::from(found)];
                for lane in 0..8 {
                    places[lane] += offsets[lane];
                    offsets[lane] += 8;
                }
                slots[filled..filled + 8].copy_from_slice(&places);
                filled += found.count_ones() as usize;
            }
            count += filled;
        }
    }
    Some(&ends[..count])
}
