//! Alerts as Alertmanager's API takes them.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Notice;
use crate::watch::{action::now, site::Site};

/// An open alert is sent again this often, and Alertmanager takes it to be over after four times as
/// long, as with Prometheus.
pub(super) const REFRESH: Duration = Duration::from_secs(60);

/// One message with the alerts that are `open`, and then the `news`, if there is any of either.
pub(super) fn message(site: &Site, open: &[Notice], news: &[&Notice]) -> Option<Value> {
    let mut latest = IndexMap::new();
    for notice in open.iter().chain(news.iter().copied()) {
        let is_unheard = latest.get(&notice.alert).is_some_and(|&(_, is_unheard)| is_unheard);
        latest.insert(notice.alert, (notice, is_unheard || notice.is_first));
    }
    let alerts = latest.values().map(|&(notice, is_unheard)| {
        let lasts = match notice.reason {
            None => 4 * REFRESH,
            // Nobody would be told of an alert that is over when Alertmanager first hears of it.
            Some(_) if is_unheard => REFRESH,
            Some(_) => Duration::ZERO,
        };
        json!({
            "labels": { "alertname": "StreamLearner", "machine": notice.machine, "alert": notice.alert.to_string() },
            "annotations": {
                "summary": notice.explanation,
                "sensors": notice.sensors.join(", "),
                "timestamp": site.local.zoned(notice.time),
            },
            // A machine's own clock may be far from Alertmanager's.
            "startsAt": now().saturating_sub(Duration::from_secs(1)).to_string(),
            "endsAt": now().saturating_add(lasts).to_string(),
            "generatorURL": site.link(notice.alert),
        })
    });
    (!latest.is_empty()).then(|| alerts.collect())
}
