//! The page as HTML.

use std::{
    fmt::{self, Display, Formatter, Write},
    io,
    time::Duration,
};

use super::{
    Report, Watched,
    chart::{Chart, Time},
    incidents::LISTED,
};
use crate::{error::Result, event::Sensor, format::printable, report::text::number};

/// With these limits the page stays under 5 MB, whatever the names and values.
const CHARTS: usize = 80;
const MACHINES: usize = 40;
const COLUMNS: usize = 96;
const LONGEST_TEXT: usize = 160;

const HEAD: &str = concat!(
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
        write!(f, "{HEAD}<p class=note>{}</p>", Text(&self.subtitle))?;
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
        f.write_str("<dl id=summary>")?;
        for (name, count) in [
            ("incidents", self.incidents.count),
            ("sensors affected", self.affected as u64),
            ("sensors", self.sensors.len() as u64 + self.forgotten),
            ("machines", self.worst_machines().len() as u64),
            ("readings", self.readings),
        ] {
            write!(f, "<div><dd>{}</dd><dt>{name}</dt></div>", number(count))?;
        }
        f.write_str("</dl>")?;
        if let Some((first, last)) = self.span {
            write!(
                f,
                "<p class=note>From {} to {}. All times are UTC.</p>",
                Time(first),
                Time(last)
            )?;
        }
        self.warnings.iter().try_for_each(|note| write!(f, "<p class=warning>{}</p>", Text(note)))
    }

    fn overview(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((first, last)) = self.span else { return Ok(()) };
        let machines = self.worst_machines();
        let width = (last.since(first) / COLUMNS as u32).max(Duration::from_nanos(1));
        let rows: Vec<_> = (machines.iter().take(MACHINES))
            .map(|&(machine, total)| {
                let mut counts = [0; COLUMNS];
                for (time, count) in self.incidents.of_machine(machine) {
                    counts
                        [(time.since(first).div_duration_f64(width) as usize).min(COLUMNS - 1)] +=
                        count;
                }
                (machine, total, counts)
            })
            .collect();
        let most =
            rows.iter().flat_map(|(.., counts)| counts).fold(1, |most, &count| count.max(most));

        f.write_str("<h2>Machines over time</h2>")?;
        shown(f, rows.len(), machines.len() as u64, "machines with the most incidents")?;
        f.write_str("<div id=overview>")?;
        for (machine, total, counts) in rows {
            write!(f, "<bdi>{}</bdi><div class=strip>", Text(machine))?;
            for (column, count) in (0..).zip(counts).filter(|&(_, count)| count > 0) {
                let (from, shade) =
                    (Time(first.saturating_add(width * column)), count as f64 / most as f64);
                let style =
                    format!("grid-column:{};opacity:{:.2}", column + 1, 0.3 + 0.7 * shade.sqrt());
                write!(f, r#"<i style="{style}" title="{count} from {from}"></i>"#)?;
            }
            write!(f, "</div><span class=number>{total}</span>")?;
        }
        let axis = format!("<span>{}</span><span>{}</span>", Time(first), Time(last));
        write!(f, "<span></span><div class=axis>{axis}</div><span></span></div>")
    }

    fn list(&self, f: &mut Formatter<'_>, charted: &[(&Sensor, &Watched)]) -> fmt::Result {
        f.write_str("<h2>Incidents by severity</h2>")?;
        shown(f, LISTED, self.incidents.count, "most severe incidents")?;
        f.write_str(
            "<div class=scroll><table id=incidents><thead><tr><th class=number>Peak score<th>Began\
             <th>Machine<th>Sensor<th>Why<th class=number>Readings<th class=number>Lasted\
             <th>Outcome<tbody>",
        )?;
        for (sensor, incident) in self.incidents.worst() {
            let (began, machine) = (Time(incident.start_time()), Text(sensor.machine()));
            write!(f, "<tr><td class=number>{:.4}<td class=time>{began}", incident.peak())?;
            write!(f, "<td class=name><bdi>{machine}</bdi><td class=name>")?;
            match charted.iter().position(|(other, _)| **other == sensor) {
                Some(at) => write!(f, "<a href=#s{at}><bdi>{}</bdi></a>", Text(sensor.name()))?,
                None => write!(f, "<bdi>{}</bdi>", Text(sensor.name()))?,
            }
            write!(f, "<td>{}", Text(&incident.explanation().to_string()))?;
            let lasted = jiff::SignedDuration::try_from(incident.duration()).unwrap_or_default();
            match incident.reason() {
                Some(reason) => write!(
                    f,
                    "<td class=number>{}<td class=number>{lasted:#}<td>{reason}",
                    incident.count()
                )?,
                None => f.write_str("<td><td><td>still open")?,
            }
        }
        f.write_str("</table></div>")
    }

    fn charts(&self, f: &mut Formatter<'_>, charted: &[(&Sensor, &Watched)]) -> fmt::Result {
        f.write_str(
            "<h2>Affected sensors</h2><p class=legend><span class=value>readings, in order</span>\
             <span class=state>centres of their states</span><span class=incident>incidents</span></p>",
        )?;
        shown(f, charted.len(), self.affected as u64, "most severely affected sensors")?;
        for (at, (sensor, Watched { series, incidents, .. })) in charted.iter().enumerate() {
            let (machine, name) = (Text(sensor.machine()), Text(sensor.name()));
            let plural = if *incidents == 1 { "" } else { "s" };
            write!(
                f,
                "<figure id=s{at}><figcaption><b><bdi>{machine}</bdi> / <bdi>{name}</bdi></b> "
            )?;
            write!(
                f,
                "<span class=note>{incidents} incident{plural} in {} readings",
                series.readings
            )?;
            if series.readings_a_bucket() > 1 {
                write!(
                    f,
                    "; drawn by the lowest and highest of every {}",
                    series.readings_a_bucket()
                )?;
            }
            write!(f, "</span></figcaption>{}</figure>", Chart(series))?;
        }
        Ok(())
    }
}

/// Says so if only some of `all` are shown.
fn shown(f: &mut Formatter<'_>, count: usize, all: u64, what: &str) -> fmt::Result {
    if count as u64 >= all {
        return Ok(());
    }
    write!(f, "<p class=note>The {count} {what}, of {}.</p>", number(all))
}

/// Users' text, which stays text, and of bounded length.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let safe = printable(self.0);
        let mut characters = safe.chars();
        for character in characters.by_ref().take(LONGEST_TEXT) {
            match character {
                '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        characters.next().map_or(Ok(()), |_| f.write_char('…'))
    }
}
