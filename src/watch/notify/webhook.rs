//! A message that Slack and Mattermost show, and that other programs can read.

use itertools::Itertools;
use serde_json::{Value, json};

use super::Notice;
use crate::{
    format::printable,
    model::AlertStatus,
    report::text::{counted, number},
    watch::site::Site,
};

/// A summary has a line on at most this many alerts, and the fields of at most so many.
const LINES: usize = 8;
const FIELDS: usize = 1000;
/// A name, or what is said of it, is cut to this many characters.
const LONGEST_TEXT: usize = 400;

/// One message for all these `notices`, if there are any.
pub(super) fn message(site: &Site, notices: &[&Notice]) -> Option<Value> {
    // The latest news of each alert; those that are open come first, and among equals the worst.
    let latest = notices.iter().rev().unique_by(|notice| notice.alert);
    let order = |a: &&&Notice, b: &&&Notice| {
        a.reason.is_some().cmp(&b.reason.is_some()).then(b.score.total_cmp(&a.score))
    };
    let latest = latest.sorted_by(order).collect_vec();
    let mut lines = latest.iter().take(LINES).map(|notice| line(site, notice)).collect_vec();
    if notices.len() > 1 {
        let machines = latest.iter().unique_by(|notice| &notice.machine).count() as u64;
        let open = latest.iter().filter(|notice| notice.reason.is_none()).count() as u64;
        let (alerts, machines) =
            (counted(latest.len() as u64, "alert"), counted(machines, "machine"));
        lines.insert(0, format!("News of {alerts} on {machines}, {} still open:", number(open)));
    }
    if latest.len() > LINES {
        lines.push(format!("All are at {}/alerts", site.public_url));
    }
    let fields = latest.iter().take(FIELDS).map(|notice| {
        json!({
            "alert": notice.alert.to_string(),
            "machine": notice.machine,
            "status": notice.status().name(),
            "timestamp": notice.time.to_string(),
            "score": notice.score,
            "sensors": notice.sensors,
            "explanation": notice.explanation,
            "reason": notice.reason.map(|reason| reason.name()),
            "url": site.link(notice.alert),
        })
    });
    (!notices.is_empty())
        .then(|| json!({ "text": lines.join("\n"), "alerts": fields.collect_vec() }))
}

fn line(site: &Site, notice: &Notice) -> String {
    let (machine, time) = (literal(&notice.machine), site.local.zoned(notice.time));
    let news = match notice.status() {
        AlertStatus::Opened => format!("Alert on {machine} at {time}"),
        AlertStatus::Updated => format!("The alert on {machine} has grown, at {time}"),
        AlertStatus::Closed(reason) => {
            format!("The alert on {machine} has closed ({reason}), at {time}")
        }
    };
    format!("{news}: {} {}", literal(&notice.explanation), site.link(notice.alert))
}

/// Users' `text` as code, in which a chat sees no mention, link or emphasis.
fn literal(text: &str) -> String {
    let text: String = printable(text).chars().take(LONGEST_TEXT).collect();
    // Slack looks for its own marks even in code, and nothing can escape a backtick there.
    let text =
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "'");
    format!("`{}`", if text.trim().is_empty() { "(no name)" } else { &text })
}
