//! What the runtime measures of itself, and forecasts from such measurements.
//!
//! Every run returns a [`Summary`]: its counts, its [`Latency`], and the load on each [`Part`].
//! A [`Monitor`] gives the same while the run goes on. The clock is read a few times a round,
//! never for each reading, so the instruments are always on.

mod cpu;
mod forecast;
mod instruments;
mod latency;
mod lock;
mod monitor;
mod part;
mod summary;

pub(crate) use cpu::{CpuUse, cores, free_cores, process_time};
pub use forecast::Forecast;
pub(crate) use instruments::{Arrival, Instruments, Usage, Workload};
pub use latency::Latency;
pub(crate) use lock::lock;
pub use monitor::Monitor;
pub use part::{Part, Role};
pub use summary::Summary;
