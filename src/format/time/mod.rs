//! Times as loggers and spreadsheets write them.

mod epoch;
mod parser;
mod parts;
#[cfg(test)]
mod tests;
mod zone;

pub use epoch::EpochUnit;
pub(super) use parser::{TimeError, TimeKind, TimeParser, TimeStyle, order_proved_by};
pub use parts::DateOrder;
pub(super) use zone::Zone;
