//! Has the library give a column of texts as their numbers in its dictionary.
//!
//! The library would hand out a counted reference for each cell, which takes longer than all else.
//! So it is told that the column holds integers, and given the dictionary 0, 1, 2 and so on.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::{
    basic::{Encoding, Type as Physical},
    column::page::Page,
    errors::{ParquetError, Result},
    schema::types::{ColumnDescPtr, ColumnDescriptor, Type},
};

/// A column's texts, once its dictionary has been read. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Dictionary(Arc<OnceLock<Vec<Bytes>>>);

impl Dictionary {
    /// The column that the library is to take `texts` for.
    pub(super) fn disguise(texts: &ColumnDescriptor) -> Result<ColumnDescPtr> {
        let integers = Type::primitive_type_builder(texts.name(), Physical::INT32).build()?;
        let (level, path) = (texts.max_def_level(), texts.path().clone());
        Ok(Arc::new(ColumnDescriptor::new(integers.into(), level, 0, path)))
    }

    #[inline]
    pub(super) fn text(&self, code: i32) -> Option<&[u8]> {
        self.0.get()?.get(usize::try_from(code).ok()?).map(|text| text.trim_ascii())
    }

    /// Takes the texts out of a dictionary's `page`. Fails at a page that spells its texts out, as
    /// writers do once the dictionary is full.
    pub(super) fn intercept(&self, page: &mut Page) -> Result<()> {
        let unfit =
            || ParquetError::General("the column does not keep to one dictionary".to_owned());
        let Page::DictionaryPage { buf, num_values, .. } = page else {
            let has_codes =
                matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
            return if has_codes { Ok(()) } else { Err(unfit()) };
        };
        let mut rest = &buf[..];
        let texts = (0..*num_values).map(|_| {
            let (length, after) = rest.split_first_chunk()?;
            let text;
            (text, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(buf.slice_ref(text))
        });
        self.0.set(texts.collect::<Option<_>>().ok_or_else(unfit)?).map_err(|_| unfit())?;
        *buf = (0..*num_values).flat_map(u32::to_le_bytes).collect();
        Ok(())
    }
}
