//! Tells an input's format from its first lines.

use super::{
    Decoder, Reopen, Table,
    debs::{self, Metadata},
    table::TableDecoder,
};
use crate::error::{Error, Result};

/// How much of an input [`sniff`] wants to see, if that much is at hand.
pub(crate) const HEAD_BYTES: usize = 64 << 10;

/// What is known of an input besides its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub(crate) metadata: Option<Metadata>,
    pub(crate) table: Table,
    /// The input's name, as messages give it.
    pub(crate) name: String,
    /// Its machine's name if it is one of several inputs, and has no machine column.
    pub(crate) machine: Option<String>,
    /// Set for a regular file.
    pub(crate) reopen: Option<Reopen>,
    /// Whether it is a pipe or the like, whose end may be far off.
    pub(crate) live: bool,
}

/// The decoder for an input whose first lines are `head`.
pub(crate) fn sniff(head: &[u8], context: &Context) -> Result<Box<dyn Decoder>> {
    if !context.table.describes_columns()
        && let Some(decoder) = debs::recognise(head, context.metadata.as_ref())?
    {
        return Ok(decoder);
    }
    Ok(Box::new(TableDecoder::new(context)))
}

/// Fails if `head` is not the beginning of a text.
pub(crate) fn refuse_binary(head: &[u8]) -> Result<()> {
    let head = &head[..head.len().min(1024)];
    // One random byte in ten is such a code. A few may be damage to a row, which is not fatal.
    let codes = head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    if codes > 3 + head.len() / 32 {
        return Err(Error::input("expected text, plain or in gzip or zstd, found binary data"));
    }
    Ok(())
}
