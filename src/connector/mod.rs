//! Files and brokers, as sources and sinks.

mod files;
mod ledger;
mod notice;
mod progress;
#[cfg(feature = "cli")]
mod writer;

pub use files::{Files, FilesBuilder};
pub use notice::{Notice, NoticeKind};
pub use progress::Progress;
#[cfg(feature = "cli")]
pub(crate) use writer::{Opening, Writer};
