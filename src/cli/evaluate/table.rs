//! Scores as a table for people, and as rows for programs.

use std::io::{self, Write};

use crate::{
    error::Result,
    evaluate::{NabProfile, Score},
    format::{Cell, Row, printable},
};

pub(super) const COLUMNS: &[&str] = &[
    "file",
    "readings",
    "labels",
    "found",
    "alarms",
    "false_alarms",
    "nab_standard",
    "nab_low_fp",
    "nab_low_fn",
    "precision",
    "recall",
    "false_per_10000",
    "delay_readings",
    "delay_s",
];

const HEADINGS: [&str; COLUMNS.len()] = [
    "file",
    "readings",
    "labels",
    "found",
    "alarms",
    "false",
    "NAB",
    "low FP",
    "low FN",
    "precision",
    "recall",
    "false/10k",
    "delay",
    "delay s",
];

pub(super) struct Line {
    pub(super) file: String,
    pub(super) score: Score,
}

impl Row for Line {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        let Self { file, score } = self;
        put(Cell::Text(file));
        let counts =
            [score.readings(), score.labels(), score.found(), score.alarms(), score.false_alarms()];
        counts.into_iter().map(Cell::Count).for_each(&mut put);
        let measures = [
            score.nab(NabProfile::Standard),
            score.nab(NabProfile::LowFalsePositives),
            score.nab(NabProfile::LowFalseNegatives),
            score.precision(),
            score.recall(),
            score.false_alarm_rate(),
            score.mean_delay(),
            score.mean_delay_time().map(|delay| delay.as_secs_f64()),
        ];
        measures.into_iter().for_each(|measure| put(measure.map_or(Cell::Empty, Cell::Number)));
    }
}

pub(super) fn print(lines: &[Line]) -> Result<()> {
    let mut rows = vec![HEADINGS.map(String::from).to_vec()];
    for line in lines {
        let mut row = Vec::new();
        line.cells(|cell| {
            let decimals = if COLUMNS[row.len()].starts_with("delay") { 0 } else { 2 };
            row.push(match cell {
                Cell::Text(text) => printable(text),
                Cell::Count(count) => count.to_string(),
                Cell::Number(number) => format!("{number:.decimals$}"),
                _ => "-".into(),
            });
        });
        rows.push(row);
    }
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..COLUMNS.len()).map(width).collect();
    let mut out = io::stdout().lock();
    for row in &rows {
        write!(out, "{:<1$}", row[0], widths[0])?;
        (1..row.len())
            .try_for_each(|column| write!(out, "  {:>1$}", row[column], widths[column]))?;
        writeln!(out)?;
    }
    Ok(())
}
