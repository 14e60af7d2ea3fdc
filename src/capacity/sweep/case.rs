//! The settings that a sweep goes through, and generated readings to measure them on.

use itertools::{Itertools, iproduct};

use crate::{
    error::{Error, Result},
    event::Reading,
    generate::Factory,
    model::{Adaptive, Window},
};

/// Generated data has about this many readings to time, and as many for warming up at most.
const GENERATED: u64 = 2_000_000;

/// One setting of the model.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Case {
    /// `None` for a model that has no window.
    pub(crate) window: Option<Window>,
    /// `None` also if each sensor has its own number.
    pub(crate) clusters: Option<usize>,
}

impl Case {
    /// Every combination, ordered by window and then by clusters.
    pub(crate) fn grid(windows: &[Window], clusters: &[Option<usize>]) -> Result<Vec<Self>> {
        if !windows.iter().map(|&window| extent(window).1).all_equal() {
            return Err(Error::parameter("--windows", "all counts or all times", "both"));
        }
        let windows = windows.iter().sorted_by(|&&a, &&b| extent(a).0.total_cmp(&extent(b).0));
        let pairs = iproduct!(windows.dedup(), clusters.iter().sorted().dedup());
        Ok(pairs.map(|(&window, &clusters)| Self { window: Some(window), clusters }).collect())
    }

    /// Whether every reading of a window can have a cluster of its own.
    pub(super) fn clusters_nothing(self) -> bool {
        matches!((self.window, self.clusters), (Some(Window::Count(window)), Some(k)) if window <= k)
    }

    pub(crate) fn warm_up(self) -> Window {
        self.window.unwrap_or(Window::Count(Adaptive::WARM_UP))
    }
}

/// A window's size, and the unit of that.
pub(super) fn extent(window: Window) -> (f64, &'static str) {
    match window {
        Window::Count(count) => (count as f64, "readings"),
        Window::Time(length) => (length.as_secs_f64(), "seconds"),
    }
}

/// At `most` so many readings of ten machines with 55 sensors each, as in the DEBS challenge, or
/// of fewer sensors if the windows of the `cases` would fill the memory.
pub(crate) fn generate(cases: &[Case], most: usize) -> Result<Vec<Reading>> {
    let rows = |case: &Case| match case.warm_up() {
        Window::Count(count) => count as u64,
        Window::Time(length) => length.as_secs().min(GENERATED) + 1,
    };
    let warm_up = cases.iter().map(rows).fold(1, u64::max);
    let all_sensors = (GENERATED / warm_up).max(2);
    let (machines, sensors) = ((all_sensors / 55).clamp(1, 10), all_sensors.min(55));
    let factory = Factory::builder().machines(machines as usize).sensors(sensors as usize);
    let factory = factory.rows(warm_up + GENERATED / (machines * sensors)).build()?;
    Ok(factory.readings().take(most).collect())
}
