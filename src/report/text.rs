//! Numbers, lengths of time and tables, as people read them.

use itertools::Itertools;

/// One row of a table: each cell after its column's heading.
pub(crate) type Record = Vec<(&'static str, String)>;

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

/// A length of time with three digits, such as `81.2 ns` or `1.50 ms`.
pub(crate) fn time(seconds: f64) -> String {
    let fits = |&(_, size): &(&str, f64)| seconds >= 0.9995 * size;
    let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
    let (unit, size) = units.into_iter().find(fits).unwrap_or(("ns", 1e-9));
    let value = seconds / size;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// The `records` under their headings, with the first column aligned left and the others right.
pub(crate) fn table(records: impl IntoIterator<Item = Record>) -> String {
    let rows = with_headings(records);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = (0..rows[0].len()).filter_map(width).collect_vec();
    let pad = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", widths[column]),
        _ => format!("{cell:>0$}", widths[column]),
    };
    rows.iter().map(|row| row.iter().enumerate().map(pad).join("  ") + "\n").collect()
}

/// The `records` as CSV. Nothing is quoted here, so the caller must quote users' text.
pub(crate) fn csv(records: impl IntoIterator<Item = Record>) -> String {
    with_headings(records).iter().map(|row| row.join(",") + "\n").collect()
}

fn with_headings(records: impl IntoIterator<Item = Record>) -> Vec<Vec<String>> {
    let mut rows = vec![Vec::new()];
    for record in records {
        rows[0] = record.iter().map(|&(heading, _)| heading.to_owned()).collect();
        rows.push(record.into_iter().map(|(_, cell)| cell).collect());
    }
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_have_three_digits() {
        let times = [0.0, 8.12e-8, 9.9999e-4, 0.0015, 0.25, 1234.0].map(super::time);
        assert_eq!(times, ["0.00 ns", "81.2 ns", "1.00 ms", "1.50 ms", "250 ms", "1234 s"]);
    }
}
