//! Times as loggers and spreadsheets write them.

mod date;
mod epoch;
mod order;
mod parser;
mod parts;
#[cfg(test)]
mod tests;
mod zone;

pub(super) use date::bare_date;
pub use epoch::EpochUnit;
pub(crate) use epoch::HOURS_FORMAT;
pub(super) use order::OrderEvidence;
pub(super) use parser::{TimeError, TimeKind, TimeParser, TimeStyle};
pub use parts::DateOrder;
pub(super) use zone::{Zone, zone_in_heading};
