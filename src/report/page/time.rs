//! Times as the reader's clock shows them.

use std::time::Duration;

use jiff::{
    SignedDuration,
    tz::{Offset, TimeZone},
};

use crate::event::Timestamp;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// The seconds between an axis' ticks. Beyond the last, they double.
const STEPS: [i64; 16] = [
    1,
    2,
    5,
    15,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
];
const MOST_TICKS: i64 = 8;

/// A time zone, and what the user calls it.
#[derive(Clone, Debug)]
pub(crate) struct LocalTime {
    pub(crate) name: String,
    zone: TimeZone,
}

impl Default for LocalTime {
    fn default() -> Self {
        Self { name: "UTC".into(), zone: TimeZone::UTC }
    }
}

impl LocalTime {
    pub(crate) fn new(name: String, zone: TimeZone) -> Self {
        Self { name, zone }
    }

    /// The zone of the computer that it runs on.
    pub(crate) fn of_system() -> Self {
        let zone = TimeZone::system();
        Self { name: zone.iana_name().unwrap_or("the server's zone").into(), zone }
    }

    /// A time to the second with its zone, such as `2024-03-04 08:30:00 CET`.
    pub(crate) fn zoned(&self, time: Timestamp) -> String {
        instant(time)
            .to_zoned_datetime(self.zone.clone())
            .strftime("%Y-%m-%d %H:%M:%S %Z")
            .to_string()
    }

    /// Reads a time in RFC 3339, or a local one such as `2024-03-04T08:30`.
    pub(crate) fn parse(&self, text: &str) -> Option<Timestamp> {
        let local = || self.zone.to_timestamp(text.parse().ok()?).ok()?.to_string().parse().ok();
        text.parse().ok().or_else(local)
    }

    /// A time to the second, such as `2024-03-04 08:30:00`.
    pub(super) fn date_time(&self, time: Timestamp) -> String {
        self.zone.to_datetime(instant(time)).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// A few round times from `first` to `last`, each with its label.
    pub(super) fn ticks(&self, first: Timestamp, last: Timestamp) -> Vec<(Timestamp, String)> {
        // Seconds on the local clock, so that a day's tick falls on its midnight.
        let [from, to] = [first, last]
            .map(instant)
            .map(|time| time.as_second() + i64::from(self.zone.to_offset(time).seconds()));
        let mut steps = STEPS.into_iter().chain((0..20).map(|doublings| (7 * DAY) << doublings));
        let step = steps.find(|step| (to - from) / step < MOST_TICKS).unwrap_or(i64::MAX);
        let tick = |number: i64| {
            let local = Offset::UTC.to_datetime(jiff::Timestamp::from_second(number * step).ok()?);
            let time = self.zone.to_timestamp(local).ok()?;
            let format = match number * step % DAY {
                0 if step > 30 * DAY => "%b %Y",
                0 => "%a %-d %b",
                _ if step < MINUTE => "%H:%M:%S",
                _ => "%H:%M",
            };
            // A time that the clocks skipped has moved on by an hour.
            let label = self.zone.to_datetime(time).strftime(format).to_string();
            Some((Timestamp::from_secs(time.as_second()), label))
        };
        let ticks = (from.div_euclid(step)..=to.div_euclid(step)).filter_map(tick);
        ticks.filter(|(time, _)| (first..=last).contains(time)).collect()
    }
}

fn instant(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.as_nanos().into()).expect("jiff's range is far wider")
}

/// A length of time in its two largest units, such as `2d 3h`.
pub(crate) fn length(length: Duration) -> String {
    match length.as_secs() as i64 {
        seconds @ DAY.. => format!("{}d {}h", seconds / DAY, seconds % DAY / HOUR),
        seconds @ HOUR.. => format!("{}h {}m", seconds / HOUR, seconds % HOUR / MINUTE),
        seconds => format!("{:#}", SignedDuration::from_secs(seconds)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_round_local_times() {
        let local =
            LocalTime::new("+05:30".into(), Offset::from_seconds(19_800).unwrap().to_time_zone());
        let labels = |first: &str, last: &str| {
            let ticks = local.ticks(first.parse().unwrap(), last.parse().unwrap());
            ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>()
        };
        assert_eq!(
            labels("2025-03-03T16:00:00Z", "2025-03-03T20:00:00Z"),
            ["22:00", "23:00", "Tue 4 Mar", "01:00"]
        );
        assert!((2..=8).contains(&labels("1700-01-01T00:00:00Z", "2200-01-01T00:00:00Z").len()));
    }
}
