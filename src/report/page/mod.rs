//! One page about a run, which needs no network and no script.
//!
//! Whatever the input, memory and the page's size are bounded: series are thinned as they grow,
//! and only the most severe incidents, machines and sensors are shown.

mod alerts;
mod chart;
mod close_up;
mod html;
mod incidents;
mod series;
mod time;

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

pub(crate) use self::{
    alerts::AlertReport,
    close_up::{Axes, CloseUp, Point, Span},
    time::{LocalTime, length},
};
use self::{incidents::Incidents, series::Series};
use crate::{
    error::Result,
    event::{Sensor, Timestamp},
    model::Finding,
    runtime::Sink,
};

/// The styles of the pages, and of their charts.
pub(crate) const STYLE: &str = include_str!("style.css");

/// The memory for plots, in buckets: for all sensors together, and the most and fewest for one.
const ALL_BUCKETS: usize = 1 << 20;
const MOST_BUCKETS: usize = 512;
const FEWEST_BUCKETS: usize = 16;
/// The first so many sensors to have an incident keep all their detail.
const DETAILED_SENSORS: usize = 1000;

/// Gathers the findings of a [`Detect`](crate::model::Detect) that emits
/// [`Emit::Trace`](crate::model::Emit::Trace), and writes them as one HTML page.
///
/// ```
/// use streamlearner::model::{Adaptive, Detect, Emit};
/// use streamlearner::{Pipeline, generate::Factory, report::Report};
///
/// let mut report = Report::new("the adaptive model on generated data");
/// Pipeline::builder()
///     .operator(Detect::new(|_sensor| Ok(Adaptive::default())).emit(Emit::Trace))
///     .run(Factory::builder().build()?, &mut report)?;
///
/// let mut page = Vec::new();
/// report.write_html(&mut page)?;
/// assert!(String::from_utf8_lossy(&page).contains("Incidents by severity"));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Report {
    subtitle: String,
    local: LocalTime,
    warnings: Vec<String>,
    sensors: HashMap<Sensor, History>,
    incidents: Incidents,
    /// How many sensors have had an incident.
    affected: usize,
    readings: u64,
    /// The first and last time on the machines' clocks.
    span: Option<(Timestamp, Timestamp)>,
    /// How many buckets each sensor has that is not `detailed`.
    buckets: usize,
    /// How many sensors with no incident were dropped, to bound memory.
    forgotten: u64,
}

/// What the report knows of one sensor.
#[derive(Debug, Default)]
struct History {
    series: Series,
    detailed: bool,
    incidents: u64,
    peak: f64,
    /// How many of its incidents are open.
    open: u8,
}

impl Sink<Finding> for Report {
    fn write(&mut self, finding: Finding) -> Result<()> {
        self.add(&finding);
        Ok(())
    }
}

impl Report {
    /// An empty report, whose `subtitle` says what was run.
    pub fn new(subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..Self::default() }
    }

    /// Shows times in this zone, in place of UTC.
    pub(crate) fn in_zone(self, local: LocalTime) -> Self {
        Self { local, ..self }
    }

    /// Adds a warning to the top of the page, such as that the run failed.
    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub(crate) fn add(&mut self, finding: &Finding) {
        if !self.sensors.contains_key(finding.sensor()) {
            self.make_room();
        }
        let sensor = self.sensors.entry(finding.sensor().clone()).or_default();
        let Some(incident) = finding.incident() else {
            let reading = finding.reading();
            let room = if sensor.detailed { MOST_BUCKETS } else { self.buckets };
            let anomalous = finding.verdict().is_some_and(|verdict| verdict.is_anomaly());
            sensor.series.add(reading.clock(), reading.value(), finding.state(), room);
            if anomalous && sensor.open > 0 {
                sensor.series.mark();
            }
            let (first, last) = self.span.unwrap_or((reading.clock(), reading.clock()));
            self.span = Some((first.min(reading.clock()), last.max(reading.clock())));
            self.readings += 1;
            return;
        };
        if sensor.incidents == 0 {
            self.affected += 1;
            sensor.detailed = self.affected <= DETAILED_SENSORS;
        }
        if incident.is_open() {
            sensor.series.mark();
            sensor.open += 1;
        }
        // An incident that an earlier run opened is first seen when it closes.
        sensor.incidents += u64::from(incident.is_open() || sensor.open == 0);
        sensor.open = sensor.open.saturating_sub(u8::from(!incident.is_open()));
        sensor.peak = sensor.peak.max(incident.peak());
        self.incidents.add(finding);
    }

    /// Shrinks the series so that one more sensor fits into [`ALL_BUCKETS`].
    fn make_room(&mut self) {
        if self.sensors.len() - self.affected >= 2 * ALL_BUCKETS / FEWEST_BUCKETS {
            self.forgotten += (self.sensors.len() - self.affected) as u64;
            self.sensors.retain(|_, sensor| sensor.incidents > 0);
        }
        let share = ALL_BUCKETS / (self.sensors.len() + 1).next_power_of_two();
        let buckets = share.clamp(FEWEST_BUCKETS, MOST_BUCKETS);
        if std::mem::replace(&mut self.buckets, buckets) > buckets {
            let plain = self.sensors.values_mut().filter(|sensor| !sensor.detailed);
            plain.for_each(|sensor| sensor.series.thin(buckets));
        }
    }

    /// The affected sensors, the most severe first.
    fn worst_sensors(&self) -> Vec<(&Sensor, &History)> {
        let mut sensors: Vec<_> = self.sensors.iter().filter(|(_, it)| it.incidents > 0).collect();
        sensors.sort_by(|(a, one), (b, other)| {
            other.peak.total_cmp(&one.peak).then(other.incidents.cmp(&one.incidents)).then(a.cmp(b))
        });
        sensors
    }

    /// Each machine with its number of incidents, the most affected first.
    fn worst_machines(&self) -> Vec<(&str, u64)> {
        let counts = self.sensors.iter().map(|(sensor, it)| (sensor.machine(), it.incidents));
        let totals = counts.into_grouping_map().sum().into_iter();
        totals.sorted_by_key(|&(machine, count)| (Reverse(count), machine)).collect()
    }
}
