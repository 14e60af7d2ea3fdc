//! Detectors and their parts. Pure: no threads, no I/O.

mod adaptive;
mod clustering;
mod counts;
mod debs;
mod detect;
mod finding;
mod footprint;
mod incident;
mod incremental;
mod interval;
mod machine;
mod markov;
mod parameters;
mod stored;
#[cfg(test)]
mod streams;
mod timeline;
mod window;

pub use adaptive::{Adaptive, AdaptiveSettings, Direction};
pub use clustering::Clustering;
pub(crate) use counts::DetectionCounts;
pub use debs::Debs;
pub use detect::{Detect, Emit, SensorState};
pub(crate) use finding::Numbering;
pub use finding::{Finding, Id};
pub use incident::{Incident, Reason, Tracker};
pub use incremental::Incremental;
pub use machine::{
    Alert, AlertStatus, Alerts, ByMachine, MachineFinding, MachineRow, MachineState, Relations,
    Suspect,
};
pub(crate) use machine::{
    Comparison, Control, Knowledge, MACHINE_WARM_UP, Mute, Overview, SensorKnowledge, Symptoms,
    rounded,
};
pub use markov::MarkovChain;
pub use parameters::{Parameters, ParametersBuilder};
pub(crate) use stored::detector_offset_v1;
pub use window::Window;
pub(crate) use window::text as window_text;
