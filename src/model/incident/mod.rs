//! Runs of anomalies, and silences, as incidents that open and close.

mod recent;
mod record;
mod rows;
mod stored;
mod tracker;

pub(super) use self::rows::IncidentRows;
pub use self::{
    record::{Incident, Reason},
    tracker::Tracker,
};
