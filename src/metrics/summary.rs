use std::time::Duration;

/// What a run did.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub(crate) readings: u64,
    pub(crate) sensors: u64,
    pub(crate) evicted: u64,
    pub(crate) results: u64,
    pub(crate) elapsed: Duration,
}

impl Summary {
    /// Readings taken from the source.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// Sensors (or the splitter's keys) that had a model. One that came back after being
    /// evicted counts again.
    pub fn sensors(&self) -> u64 {
        self.sensors
    }

    /// Models that were dropped for being idle.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    /// Results written to the sink.
    pub fn results(&self) -> u64 {
        self.results
    }

    /// The wall-clock time of the run.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Readings a second, over the whole run.
    pub fn rate(&self) -> f64 {
        self.readings as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }
}
