//! Files and brokers, as sources and sinks.

mod files;
mod ledger;
mod notice;
mod order;
mod progress;
#[cfg(feature = "cli")]
mod writer;

pub use files::{Files, FilesBuilder};
pub use notice::{Notice, NoticeKind};
#[cfg(feature = "cli")]
pub(crate) use order::MAX_HELD;
pub use order::{InOrder, Lateness, OrderReport};
pub use progress::Progress;
#[cfg(feature = "cli")]
pub(crate) use writer::{Opening, Writer};
