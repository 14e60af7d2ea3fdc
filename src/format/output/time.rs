//! RFC 3339, without a calendar calculation for every row.

use crate::event::Timestamp;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

/// Writes what [`Timestamp`] displays, and remembers the last date.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeWriter {
    day: Option<i64>,
    date: [u8; 10],
}

impl TimeWriter {
    #[inline]
    pub(super) fn write(&mut self, time: Timestamp, out: &mut Vec<u8>) {
        let (day, nanos) = (time.as_nanos().div_euclid(DAY), time.as_nanos().rem_euclid(DAY));
        if self.day.replace(day) != Some(day) {
            self.date.copy_from_slice(&time.to_string().as_bytes()[..10]);
        }
        let (second, mut fraction) = ((nanos / SECOND) as u32, nanos % SECOND);
        let [h, m, s] = [second / 3600, second / 60 % 60, second % 60]
            .map(|part| [b'0' + (part / 10) as u8, b'0' + (part % 10) as u8]);
        let end = if fraction == 0 { b'Z' } else { b'.' };
        out.extend_from_slice(&self.date);
        out.extend_from_slice(&[b'T', h[0], h[1], b':', m[0], m[1], b':', s[0], s[1], end]);
        if fraction == 0 {
            return;
        }
        while fraction != 0 {
            out.push(b'0' + (fraction * 10 / SECOND) as u8);
            fraction = fraction * 10 % SECOND;
        }
        out.push(b'Z');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_display() {
        let (mut random, mut writer) = (fastrand::Rng::with_seed(1), TimeWriter::default());
        let mut nanos = 0_i64;
        for _ in 0..5000 {
            nanos = nanos.wrapping_add(random.i64(..) >> random.u32(..40));
            let time = Timestamp::from_nanos(nanos - nanos % 10_i64.pow(random.u32(..10)));
            let mut out = Vec::new();
            writer.write(time, &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), time.to_string());
        }
    }
}
