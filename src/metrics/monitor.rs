//! Reading the instruments during a run.

use std::sync::{Arc, Mutex, atomic::AtomicU64};

use super::{Instruments, Summary, lock};

/// A handle on a run's instruments, for other threads to read while it goes on.
///
/// ```
/// use streamlearner::{Pipeline, generate::Factory, metrics::Monitor, sink};
///
/// let monitor = Monitor::new();
/// let watcher = monitor.clone();
/// Pipeline::builder()
///     .model(|_sensor| ())
///     .train(|(), _| ())
///     .predict(|(), reading| Some(reading.value()))
///     .monitor(&monitor)
///     .run(
///         Factory::builder().rows(10).faults(0).build()?,
///         sink::for_each(|_| assert!(watcher.summary().readings() > 0)),
///     )?;
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    stages: Arc<Mutex<Vec<Arc<Instruments>>>>,
}

impl Monitor {
    /// A monitor to give to [`Pipeline::monitor`](crate::Pipeline::monitor).
    pub fn new() -> Self {
        Self::default()
    }

    /// The run so far: all zeros before it starts, and its final summary once it has ended.
    pub fn summary(&self) -> Summary {
        Summary::of_chain(lock(&self.stages).iter().map(|stage| stage.summary()).collect())
    }

    /// Takes the number of results from `written`, for a sink that passes on only some.
    pub(crate) fn count_results_by(&self, written: &Arc<AtomicU64>) {
        lock(&self.stages).iter().for_each(|stage| stage.count_results_by(Arc::clone(written)));
    }

    pub(crate) fn watch(&self, stages: Vec<Arc<Instruments>>) {
        *lock(&self.stages) = stages;
    }
}
