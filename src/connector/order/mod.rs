//! Time order.
//!
//! Readings pass two [`stages`]. The [`sorter`] holds what must be read to its end first. The
//! [`tracker`] judges each row by its machine's [`clock`], with some [`lookahead`], and has
//! [`reorder`] hold it for the allowed lateness.

mod clock;
mod context;
mod lookahead;
mod machines;
mod reorder;
mod report;
mod rows;
mod sorter;
mod source;
mod stages;
mod stored;
#[cfg(test)]
mod tests;
mod tracker;

pub(crate) use self::context::MAX_HELD;
pub(super) use self::stored::inner_state;
pub use self::{context::Lateness, report::OrderReport, source::InOrder};
