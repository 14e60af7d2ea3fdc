//! The page of alerts as HTML.

use std::{
    fmt::{self, Formatter},
    io,
};

use itertools::Itertools;

use super::{AlertReport, CLOSE_UPS, Case, LISTED, PLOTTED};
use crate::{
    error::Result,
    event::Timestamp,
    model::Reason,
    report::{
        page::{
            close_up::Axes,
            html::{HEAD, escape, name, note_if_cut, summary},
            time::length,
        },
        text::counted,
    },
};

/// The most machines that are listed.
const MACHINES: usize = 40;
/// A machine whose alerts are over is folded away if they weigh less than this share of the worst.
const LESSER: f64 = 0.2;

/// An alert, and its place among all by seriousness.
type Ranked<'a> = (usize, &'a Case);

impl AlertReport {
    /// Writes the page, which needs no network and no script, and stays under 5 MB.
    pub(crate) fn write_html(&self, warnings: &[String], mut out: impl io::Write) -> Result<()> {
        Ok(out.write_all(fmt::from_fn(|f| self.page(f, warnings)).to_string().as_bytes())?)
    }

    fn page(&self, f: &mut Formatter<'_>, warnings: &[String]) -> fmt::Result {
        let machines = self.log.machines.values();
        let cases = self.log.done.iter().chain(machines.clone().flat_map(|it| &it.cases));
        let cases: Vec<_> = cases.sorted_by(|a, b| a.order(b)).collect();
        let alerts = machines.clone().map(|machine| machine.alerts).sum();

        f.write_str(HEAD)?;
        summary(
            f,
            &[
                ("alerts still open", cases.iter().filter(|case| case.is_open()).count() as u64),
                ("alerts in all", alerts),
                (
                    "machines with alerts",
                    machines.clone().filter(|it| it.alerts > 0).count() as u64,
                ),
                ("machines watched", machines.len() as u64),
            ],
            self.log.span,
            &self.local,
            warnings,
        )?;
        let Some(span) = self.log.span.filter(|_| alerts > 0) else {
            return f.write_str("<p>There were no alerts.</p></html>\n");
        };
        let cases: Vec<_> = cases.into_iter().take(LISTED).enumerate().collect();
        // Machines with an open alert come first, and otherwise they keep their worst one's place.
        let open_first = cases.iter().copied().sorted_by_key(|(_, case)| !case.is_open());
        let leading: Vec<_> =
            open_first.unique_by(|(_, case)| &case.machine).take(MACHINES).collect();
        self.inspect(f, &leading)?;
        self.timeline(f, &leading, &cases, span)?;

        f.write_str("<h2>Alerts, the most serious first</h2>")?;
        note_if_cut(f, cases.len(), alerts, "most serious alerts")?;
        f.write_str(
            "<p class=legend><span class=value>seen</span><span class=state>expected from the \
             other sensors</span><span class=incident>the alert</span></p><div id=alerts>",
        )?;
        cases.iter().try_for_each(|&case| self.card(f, case))?;
        f.write_str("</div></html>\n")
    }

    fn inspect(&self, f: &mut Formatter<'_>, leading: &[Ranked<'_>]) -> fmt::Result {
        f.write_str("<h2>Machines to inspect</h2>")?;
        let troubled = self.log.machines.values().filter(|machine| machine.alerts > 0).count();
        note_if_cut(f, leading.len(), troubled as u64, "machines with the most serious alerts")?;
        let least = LESSER * leading.iter().map(|(_, case)| case.weight()).fold(0.0, f64::max);
        let (first, lesser): (Vec<_>, Vec<_>) =
            leading.iter().partition(|(_, case)| case.is_open() || case.weight() >= least);
        self.table(f, &first)?;
        if lesser.is_empty() {
            return Ok(());
        }
        let count = counted(lesser.len() as u64, "more machine");
        write!(f, "<details><summary>{count} had lesser alerts, which are over</summary>")?;
        self.table(f, &lesser)?;
        f.write_str("</details>")
    }

    fn table(&self, f: &mut Formatter<'_>, machines: &[Ranked<'_>]) -> fmt::Result {
        f.write_str(
            "<div class=wide><table class=machines><thead><tr><th>Machine<th>Now<th>Why<th>Began\
             <th class=number>Lasted<th class=number>Alerts<tbody>",
        )?;
        for &(rank, case) in machines {
            write!(f, "<tr><td class=name><a href=#a{rank}>{}</a>", name(&case.machine))?;
            write!(f, "<td>{}<td>", outcome(case))?;
            case.sentences.iter().take(1).try_for_each(|it| f.write_str(&escape(it)))?;
            write!(f, "<td class=time>{}", self.local.date_time(case.start))?;
            let alerts = self.log.machines.get(&case.machine).map_or(0, |machine| machine.alerts);
            write!(f, "<td class=number>{}<td class=number>{alerts}", length(case.duration))?;
        }
        f.write_str("</table></div>")
    }

    fn timeline(
        &self,
        f: &mut Formatter<'_>,
        leading: &[Ranked<'_>],
        cases: &[Ranked<'_>],
        (first, last): (Timestamp, Timestamp),
    ) -> fmt::Result {
        let all = last.since(first).as_secs_f64().max(f64::MIN_POSITIVE);
        let percent = |time: Timestamp| 100.0 * time.since(first).as_secs_f64() / all;
        f.write_str("<h2>Alerts over time</h2><div id=timeline>")?;
        for (_, Case { machine, .. }) in leading {
            write!(f, "{}<div class=lane>", name(machine))?;
            for (rank, case) in cases.iter().filter(|(_, case)| case.machine == *machine) {
                let (left, right) = (percent(case.start), percent(end(case)).min(100.0));
                let class =
                    if case.reason == Some(Reason::Accepted) { " class=accepted" } else { "" };
                write!(
                    f,
                    r#"<a href=#a{rank}{class} style="left:{left:.2}%;width:{:.2}%""#,
                    right - left
                )?;
                write!(
                    f,
                    r#" title="Alert {}, from {}"></a>"#,
                    rank + 1,
                    self.local.date_time(case.start)
                )?;
            }
            f.write_str("</div>")?;
        }
        f.write_str("<span></span><div class=ticks>")?;
        for (time, label) in self.local.ticks(first, last) {
            write!(f, r#"<span style="left:{:.2}%">{label}</span>"#, percent(time))?;
        }
        f.write_str("</div></div>")
    }

    fn card(&self, f: &mut Formatter<'_>, (rank, case): Ranked<'_>) -> fmt::Result {
        write!(
            f,
            "<section id=a{rank}><h3>{}. {} {}</h3>",
            rank + 1,
            name(&case.machine),
            outcome(case)
        )?;
        write!(
            f,
            "<p class=note>From {}, for {}",
            self.local.date_time(case.start),
            length(case.duration)
        )?;
        write!(f, ". Peak score {:.3}.</p><ul>", case.score)?;
        case.sentences.iter().try_for_each(|it| write!(f, "<li>{}", escape(it)))?;
        f.write_str("</ul>")?;
        // The close-ups share one axis of time, so that they can be compared.
        let drawn = case
            .close_ups
            .iter()
            .take(CLOSE_UPS)
            .filter(|it| rank < PLOTTED && it.span().is_some());
        let spans = drawn.clone().filter_map(|close_up| close_up.span());
        if let Some(span) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
            for close_up in drawn {
                let unit = if close_up.is_rate { ", gain in an hour" } else { "" };
                write!(
                    f,
                    "<figure><figcaption>{}{unit}</figcaption>",
                    name(close_up.sensor.name())
                )?;
                // One of a sensor that was named late would be a sliver on the shared axis.
                let own =
                    close_up.span().filter(|own| own.1.since(own.0) < span.1.since(span.0) / 4);
                let (span, alerts) = (own.unwrap_or(span), &[(case.start, end(case))]);
                close_up.write_svg(f, Axes { span, alerts, width: 1000.0, local: &self.local })?;
                f.write_str("</figure>")?;
            }
        }
        f.write_str("</section>")
    }
}

fn end(case: &Case) -> Timestamp {
    case.start.saturating_add(case.duration)
}

fn outcome(case: &Case) -> String {
    match case.reason.filter(|_| !case.is_open()) {
        Some(reason) => format!("<span class=badge>{reason}</span>"),
        None => r#"<span class="badge open">still open</span>"#.into(),
    }
}
