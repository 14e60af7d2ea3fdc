//! The page as HTML.

use std::{
    fmt::{self, Formatter},
    io,
    time::Duration,
};

use super::{History, Report, chart, incidents::LISTED, time::LocalTime};
use crate::{
    error::Result,
    event::{Sensor, Timestamp},
    format::printable,
    report::text::{counted, number},
};

/// With these limits the page stays under 5 MB, whatever the names and values.
const CHARTS: usize = 80;
const MACHINES: usize = 40;
const COLUMNS: usize = 96;
const LONGEST_TEXT: usize = 160;

pub(super) const HEAD: &str = concat!(
    r#"<!doctype html><html lang="en"><meta charset="utf-8">"#,
    r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#,
    r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#,
    "<title>StreamLearner report</title><style>",
    include_str!("style.css"),
    "</style><h1>StreamLearner report</h1>",
);

impl Report {
    /// Writes the page, which needs no network and no script, and stays under 5 MB.
    ///
    /// # Errors
    /// If writing to `out` fails.
    pub fn write_html(&self, mut out: impl io::Write) -> Result<()> {
        Ok(out.write_all(fmt::from_fn(|f| self.page(f)).to_string().as_bytes())?)
    }

    fn page(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{HEAD}<p class=note>{}</p>", escape(&self.subtitle))?;
        self.summary(f)?;
        if self.incidents.count == 0 {
            return f.write_str("<p>There were no incidents.</p></html>\n");
        }
        let mut charted = self.worst_sensors();
        charted.truncate(CHARTS);
        self.overview(f)?;
        self.list(f, &charted)?;
        self.charts(f, &charted)?;
        f.write_str("</html>\n")
    }

    fn summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let counts = [
            ("incidents", self.incidents.count),
            ("sensors affected", self.affected as u64),
            ("sensors", self.sensors.len() as u64 + self.forgotten),
            ("machines", self.worst_machines().len() as u64),
            ("readings", self.readings),
        ];
        summary(f, &counts, self.span, &self.local, &self.warnings)
    }

    fn overview(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((first, last)) = self.span else { return Ok(()) };
        let machines = self.worst_machines();
        let width = (last.since(first) / COLUMNS as u32).max(Duration::from_nanos(1));
        let counts_of = |machine| {
            let mut counts = [0; COLUMNS];
            for (time, count) in self.incidents.of_machine(machine) {
                let column = time.since(first).div_duration_f64(width) as usize;
                counts[column.min(COLUMNS - 1)] += count;
            }
            counts
        };
        let rows: Vec<_> = machines.iter().take(MACHINES).map(|it| counts_of(it.0)).collect();
        let most = rows.iter().flatten().copied().fold(1, u64::max);

        f.write_str("<h2>Machines over time</h2>")?;
        note_if_cut(f, rows.len(), machines.len() as u64, "machines with the most incidents")?;
        f.write_str("<div id=overview>")?;
        for ((machine, total), counts) in machines.iter().zip(rows) {
            write!(f, "{}<div class=strip>", name(machine))?;
            for (column, count) in (0..).zip(counts).filter(|&(_, count)| count > 0) {
                let from = self.local.date_time(first.saturating_add(width * column));
                let opacity = 0.3 + 0.7 * (count as f64 / most as f64).sqrt();
                let style = format!("grid-column:{};opacity:{opacity:.2}", column + 1);
                write!(f, r#"<i style="{style}" title="{count} from {from}"></i>"#)?;
            }
            write!(f, "</div><span class=number>{total}</span>")?;
        }
        let axis = format!(
            "<span>{}</span><span>{}</span>",
            self.local.date_time(first),
            self.local.date_time(last)
        );
        write!(f, "<span></span><div class=axis>{axis}</div><span></span></div>")
    }

    fn list(&self, f: &mut Formatter<'_>, charted: &[(&Sensor, &History)]) -> fmt::Result {
        f.write_str("<h2>Incidents by severity</h2>")?;
        note_if_cut(f, LISTED, self.incidents.count, "most severe incidents")?;
        f.write_str(
            "<div class=scroll><table id=incidents><thead><tr><th class=number>Peak score<th>Began\
             <th>Machine<th>Sensor<th>Why<th class=number>Readings<th class=number>Lasted\
             <th>Outcome<tbody>",
        )?;
        for (sensor, incident) in self.incidents.worst() {
            let (began, machine) =
                (self.local.date_time(incident.start_time()), name(sensor.machine()));
            write!(f, "<tr><td class=number>{:.4}<td class=time>{began}", incident.peak())?;
            write!(f, "<td class=name>{machine}<td class=name>")?;
            match charted.iter().position(|(other, _)| **other == sensor) {
                Some(at) => write!(f, "<a href=#s{at}>{}</a>", name(sensor.name()))?,
                None => f.write_str(&name(sensor.name()))?,
            }
            write!(f, "<td>{}", escape(&incident.explanation().to_string()))?;
            let lasted = jiff::SignedDuration::try_from(incident.duration()).unwrap_or_default();
            let (count, td) = (incident.count(), "<td class=number>");
            match incident.reason() {
                Some(reason) => write!(f, "{td}{count}{td}{lasted:#}<td>{reason}")?,
                None => f.write_str("<td><td><td>still open")?,
            }
        }
        f.write_str("</table></div>")
    }

    fn charts(&self, f: &mut Formatter<'_>, charted: &[(&Sensor, &History)]) -> fmt::Result {
        f.write_str(
            "<h2>Affected sensors</h2><p class=legend><span class=value>readings, in order</span>\
             <span class=state>centres of their states</span><span class=incident>incidents</span></p>",
        )?;
        note_if_cut(f, charted.len(), self.affected as u64, "most severely affected sensors")?;
        for (at, (sensor, History { series, incidents, .. })) in charted.iter().enumerate() {
            let (machine, sensor) = (name(sensor.machine()), name(sensor.name()));
            let (incidents, readings) = (counted(*incidents, "incident"), series.readings);
            write!(f, "<figure id=s{at}><figcaption><b>{machine} / {sensor}</b> ")?;
            write!(f, "<span class=note>{incidents} in {readings} readings")?;
            if let step @ 2.. = series.readings_per_bucket() {
                write!(f, "; drawn by the lowest and highest of every {step}")?;
            }
            f.write_str("</span></figcaption>")?;
            chart::write_svg(f, series, &self.local)?;
            f.write_str("</figure>")?;
        }
        Ok(())
    }
}

/// Writes the top of a page: its `counts`, the `span` of time that it covers, and any `warnings`.
pub(super) fn summary(
    f: &mut Formatter<'_>,
    counts: &[(&str, u64)],
    span: Option<(Timestamp, Timestamp)>,
    local: &LocalTime,
    warnings: &[String],
) -> fmt::Result {
    f.write_str("<dl id=summary>")?;
    for &(name, count) in counts {
        write!(f, "<div><dd>{}</dd><dt>{name}</dt></div>", number(count))?;
    }
    f.write_str("</dl>")?;
    if let Some((first, last)) = span {
        let (first, last, zone) =
            (local.date_time(first), local.date_time(last), escape(&local.name));
        write!(f, "<p class=note>From {first} to {last}. All times are {zone}.</p>")?;
    }
    warnings.iter().try_for_each(|note| write!(f, "<p class=warning>{}</p>", escape(note)))
}

/// Writes a note if the page shows only `count` of `all`.
pub(super) fn note_if_cut(
    f: &mut Formatter<'_>,
    count: usize,
    all: u64,
    what: &str,
) -> fmt::Result {
    if count as u64 >= all {
        return Ok(());
    }
    write!(f, "<p class=note>The {count} {what}, of {}.</p>", number(all))
}

/// A machine's or sensor's name, isolated so that right-to-left text cannot reorder its neighbours.
pub(super) fn name(name: &str) -> String {
    format!("<bdi>{}</bdi>", escape(name))
}

/// Users' text as HTML, cut to a bounded length.
pub(super) fn escape(text: &str) -> String {
    let escape = |(at, character): (usize, char)| match character {
        _ if at == LONGEST_TEXT => "…".into(),
        '<' | '>' | '&' | '"' | '\'' => format!("&#{};", u32::from(character)),
        _ => character.to_string(),
    };
    printable(text).chars().take(LONGEST_TEXT + 1).enumerate().map(escape).collect()
}
