//! Checks the counts in a page of delta-encoded texts, for which the library allocates unasked.

use parquet::{basic::Encoding, column::page::Page};

/// How many lengths the library will hold for `page`; `None` if that is more than it has values.
/// Its values begin after the levels of a column in which they have the level `present`.
pub(super) fn count_lengths(page: &Page, present: i16) -> Option<usize> {
    let runs = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        // The lengths of the shared prefixes, and those of the rest.
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Some(0),
    };
    let (bytes, values) = (&page.buffer()[..], page.num_values() as usize);
    let levels = match *page {
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            def_levels_byte_len.checked_add(rep_levels_byte_len)?
        }
        _ if present == 0 => 0,
        Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
            u32::from_le_bytes(*bytes.first_chunk()?).checked_add(4)?
        }
        // The other encoding of levels was given up before these of texts came into use.
        _ => return None,
    };
    let mut rest = bytes.get(levels as usize..)?;
    (0..runs).map(|_| skip_run(&mut rest).filter(|&count| count <= values)).sum()
}

/// Takes a run of delta-encoded integers off `bytes`, and says how many it claims to have.
fn skip_run(bytes: &mut &[u8]) -> Option<usize> {
    let mut size = || usize::try_from(varint(bytes)?).ok();
    let (block, miniblocks, count) = (size()?, size()?, size()?);
    let miniblock = block.checked_div(miniblocks).filter(|&values| values > 0)?;
    // The first integer stands alone, and each block begins with its least delta.
    varint(bytes)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        varint(bytes)?;
        for &bits in bytes.split_off(..miniblocks)?.iter().take(left.div_ceil(miniblock)) {
            // A writer may leave out the padding at the end of a page.
            *bytes = bytes.get(miniblock.checked_mul(bits.into())? / 8..).unwrap_or_default();
            left = left.saturating_sub(miniblock);
        }
    }
    Some(count)
}

/// Takes a number off `bytes` that is written seven bits to a byte.
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(bytes.split_off(..=last)?.iter().rfold(0, |sum, &byte| sum << 7 | u64::from(byte & 0x7F)))
}
