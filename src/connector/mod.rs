//! Files and brokers, as sources and sinks.

mod files;
mod ledger;
mod notice;
mod progress;

pub use files::{Files, FilesBuilder};
pub use notice::{Notice, NoticeKind};
pub use progress::Progress;
