//! Numbers, lengths of time and tables, as people read them.

/// `1234567` as `1,234,567`.
pub(crate) fn number(count: u64) -> String {
    match (count / 1000, count % 1000) {
        (0, units) => units.to_string(),
        (thousands, units) => format!("{},{units:03}", number(thousands)),
    }
}

/// `1 sensor`, `1,200 sensors`, `2 anomalies`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{} {stem}ies", number(count)),
        None => format!("{} {noun}s", number(count)),
    }
}
