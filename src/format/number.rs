//! Decimal text to numbers, correctly rounded.

/// Parses what `str::parse::<f64>` does, to the same bits.
#[inline]
pub(crate) fn parse(text: &[u8]) -> Option<f64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        _ => (false, text),
    };
    let tail = match (digits.first_chunk(), digits.last_chunk(), digits.len()) {
        (Some(&first), Some(&last), length @ ..=8) => {
            let (first, last) = (u32::from_le_bytes(first), u32::from_le_bytes(last));
            u64::from(last) << 32 | u64::from(first) << (64 - 8 * length)
        }
        (.., ..4) => digits.iter().fold(0, |tail, &byte| tail >> 8 | u64::from(byte) << 56),
        _ => return fast_float2::parse(text).ok(),
    };
    short(tail.to_le_bytes(), digits.len(), negative).or_else(|| fast_float2::parse(text).ok())
}

/// Parses the last `length` bytes of `tail`, if they are digits with at most one point.
///
/// It works on all eight bytes at once, since a branch on the length would mostly be mispredicted.
/// The digits and the power of ten are both exact as `f64`, so one division rounds correctly.
#[inline(always)]
pub(crate) fn short(tail: [u8; 8], length: usize, negative: bool) -> Option<f64> {
    /// Indexed by the byte that holds the point. The last entry is for a number with no point.
    const DIVISORS: [f64; 9] = [1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0, 1.0];

    if !(1..=8).contains(&length) {
        return None;
    }
    let digits = (u64::from_le_bytes(tail) ^ each(b'0')) & u64::MAX << (64 - 8 * length);
    // `others` has a 1 in each byte that is no digit. Only a byte that is refused anyway can carry.
    let others = (digits.wrapping_add(each(0x76)) | digits) >> 7 & each(1);
    let point = others & others.wrapping_neg();
    let has_point = u64::from(point != 0);
    let digits = digits ^ (point * u64::from(b'.' ^ b'0'));
    if (digits & (others * 0xff) != 0) | (length as u64 == has_point) {
        return None;
    }
    // The digits before the point move up into its place.
    let before = digits & (point - has_point);
    let digits = digits - before + (before << 8);

    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let integer = (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32;
    let value = f64::from(integer) / DIVISORS[point.trailing_zeros() as usize / 8];
    Some(f64::from_bits(value.to_bits() | u64::from(negative) << 63))
}

/// A word with `byte` in all eight places.
#[inline(always)]
pub(crate) const fn each(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Parses a whole number of digits only.
#[inline]
pub(crate) fn whole(text: &[u8]) -> Option<u64> {
    let digits = (1..=19).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
    digits.then(|| text.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut numbers = 0;
        for _ in 0..300_000 {
            let text: Vec<u8> = (0..random.usize(..11))
                .map(|_| match random.u8(..40) {
                    0 => random.u8(..),
                    1..4 => *random.choice(b"-+e/: \xae\xb5\xba").unwrap(),
                    4..10 => b'.',
                    _ => random.u8(b'0'..=b'9'),
                })
                .collect();
            let expected = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
            assert_eq!(parse(&text).map(f64::to_bits), expected.map(f64::to_bits), "{text:?}");
            numbers += u32::from(expected.is_some());
        }
        assert!(numbers > 100_000);
    }

    #[test]
    fn usual_values_take_the_short_way() {
        assert_eq!(short(*b"61819.89", 8, false), Some(61819.89));
        assert_eq!(short(*b"1, -0.03", 4, true), Some(-0.03));
        assert_eq!(short(*b"5.21, 17", 2, false), Some(17.0));
    }
}
