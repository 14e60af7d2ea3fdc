//! The text that stands for a file that holds none.

use std::{
    fmt,
    io::{self, Read},
    sync::Arc,
};

/// A table as lines, a row each. Like any text, it can be read again to look ahead, and shows
/// which rows a rewritten file has in common with one that an earlier run has read.
#[derive(Clone)]
pub(crate) struct Converted {
    /// The name of the workbook's sheet that it is, or else it is a Parquet file.
    pub(crate) sheet: Option<String>,
    pub(crate) warning: Option<String>,
    pub(super) open: Arc<dyn Fn() -> io::Result<Box<dyn Read + Send>> + Send + Sync>,
}

impl fmt::Debug for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Converted").field("sheet", &self.sheet).finish_non_exhaustive()
    }
}
