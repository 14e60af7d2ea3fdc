//! Numbers with a unit after them, as dashboards export them: `60.2 °C`, `1.02 kW`.

use xxhash_rust::xxh3::xxh3_64;

use crate::format::numeral::Numeral;

/// In one cell, a unit is known by this list, so that an address such as `7 East` stays text.
#[rustfmt::skip]
const BASES: [&str; 52] = [
    "W", "Wh", "V", "A", "Ah", "VA", "VAr", "var", "Hz", "J", "Ω", "ohm", "S", "F", "C", "K", "Pa",
    "bar", "psi", "Hg", "mHg", "inHg", "N", "Nm", "g", "t", "lb", "m", "in", "ft", "l", "L", "gal",
    "s", "rpm", "RPM", "ppm", "ppb", "lx", "lux", "dB", "dBm", "dBA", "B", "b", "bps", "mph",
    "gpm", "cfm", "pH", "degC", "degF",
];

#[rustfmt::skip]
const PREFIXES: [(&str, f64); 17] = [
    ("", 1.0), ("n", 1e-9), ("µ", 1e-6), ("μ", 1e-6), ("u", 1e-6), ("m", 1e-3), ("c", 1e-2),
    ("h", 1e2), ("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12),
    ("Ki", 1024.0), ("Mi", 1_048_576.0), ("Gi", 1_073_741_824.0), ("Ti", 1_099_511_627_776.0),
];

#[rustfmt::skip]
const DURATIONS: [(&str, f64); 7] = [
    ("min", 60.0), ("mins", 60.0), ("h", 3600.0), ("hour", 3600.0), ("hours", 3600.0),
    ("day", 86_400.0), ("days", 86_400.0),
];

const MAX_UNIT_BYTES: usize = 12;

/// A multiple of a base unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unit {
    /// A hash of the base's symbol.
    base: u64,
    scale: f64,
}

impl Unit {
    /// A unit that is no multiple of another.
    pub(super) fn named(symbol: &str) -> Self {
        Self { base: xxh3_64(symbol.as_bytes()), scale: 1.0 }
    }

    fn parse(symbol: &str) -> Option<Self> {
        let unit = |base, scale| Self { scale, ..Self::named(base) };
        if let Some(&(_, seconds)) = DURATIONS.iter().find(|(name, _)| *name == symbol) {
            return Some(unit("s", seconds));
        }
        let prefixed = PREFIXES.iter().find_map(|&(prefix, scale)| {
            let base = symbol.strip_prefix(prefix)?;
            // What follows the first part, as in `kB/s` and `m³`, may be anything.
            let (first, rest) = base.split_at(base.find(['/', '²', '³']).unwrap_or(base.len()));
            let power = 1 + i32::from(rest.starts_with('²')) + 2 * i32::from(rest.starts_with('³'));
            BASES.contains(&first).then(|| unit(base, scale.powi(power)))
        });
        let is_sign = symbol.starts_with(['°', 'º', '%', '℃', '℉', '‰']);
        let is_rate = symbol.starts_with(char::is_alphabetic) && symbol.contains('/');
        prefixed.or_else(|| (is_sign || is_rate).then(|| unit(symbol, 1.0)))
    }

    /// `value` of this unit in the `other`, if both measure the same thing.
    pub(super) fn convert(self, value: f64, other: Self) -> Option<f64> {
        let converted = if self == other { value } else { value * self.scale / other.scale };
        (self.base == other.base && converted.is_finite()).then_some(converted)
    }
}

/// What may be a number at the front of `cell`, and the unit that is the rest of it.
pub(super) fn split(cell: &[u8]) -> Option<(&[u8], Unit)> {
    if !matches!(cell, [b'0'..=b'9' | b'-' | b'+' | b'.' | 0xE2, ..]) {
        return None;
    }
    let text = str::from_utf8(cell).ok()?;
    let start = text.find(|c: char| c.is_alphabetic() || "°%℃℉‰".contains(c))?;
    let (number, symbol) = (text[..start].trim_end(), &text[start..]);
    if symbol.len() > MAX_UNIT_BYTES || !number.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some((number.as_bytes(), Unit::parse(symbol)?))
}

/// As [`split`], for any short word after a space.
pub(super) fn split_any(cell: &[u8]) -> Option<(&[u8], &str)> {
    let (number, symbol) = str::from_utf8(cell).ok()?.rsplit_once([' ', '\u{a0}'])?;
    let is_symbol = symbol.len() <= MAX_UNIT_BYTES && symbol.contains(char::is_alphabetic);
    (is_symbol && Numeral::parse(number.as_bytes()).is_value())
        .then_some((number.as_bytes(), symbol))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(from: &str, to: &str) -> Option<f64> {
        let (number, unit) = split(from.as_bytes())?;
        let value = str::from_utf8(number).unwrap().parse().unwrap();
        unit.convert(value, Unit::parse(to).unwrap())
    }

    #[test]
    fn only_multiples_of_one_unit_are_converted() {
        for (from, to, expected) in [
            ("60.5\u{a0}°C", "°C", Some(60.5)),
            ("1.5 kW", "W", Some(1500.0)),
            ("-250mV", "V", Some(-0.25)),
            ("2 MiB/s", "KiB/s", Some(2048.0)),
            ("3 km²", "m²", Some(3e6)),
            ("1.5 min", "s", Some(90.0)),
            ("5 m3/h", "m3/h", Some(5.0)),
            ("60 °F", "°C", None),
            ("1 kWh", "kW", None),
            ("7 East", "W", None),
        ] {
            assert_eq!(convert(from, to), expected, "{from}");
        }
    }
}
