//! Tells an input's format from its first lines.

use super::{Context, Decoder, debs, influx::LineProtocol, text::TextDecoder};
use crate::error::Result;

/// How much of an input [`sniff`] wants to see, if that much is at hand.
pub(crate) const HEAD_BYTES: usize = 64 << 10;

/// The decoder for an input whose first lines are `head`.
pub(crate) fn sniff(head: &[u8], context: &Context) -> Result<Box<dyn Decoder>> {
    if !context.table.describes_columns()
        && let Some(decoder) = debs::recognise(head, context.metadata.as_ref())?
    {
        return Ok(decoder);
    }
    if LineProtocol::recognises(head, context) {
        return Ok(Box::new(LineProtocol::new(context)));
    }
    Ok(Box::new(TextDecoder::new(context)))
}
