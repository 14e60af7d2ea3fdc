//! Decimal text to `f64`, correctly rounded.

/// Parses what `str::parse::<f64>` does, to the same bits.
#[inline]
pub(crate) fn parse(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// Parses a whole number of digits only.
#[inline]
pub(crate) fn whole(text: &[u8]) -> Option<u64> {
    let digits = (1..=19).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
    digits.then(|| text.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')))
}
