//! Gives a column's pages to the library, but none for which the memory is too small.
//!
//! The library allocates whatever a page's header asks for, which a few damaged bytes can make
//! gigabytes.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    sync::Arc,
};

use bytes::Bytes;
use parquet::{
    basic::{Compression, Type},
    column::page::{Page, PageMetadata, PageReader},
    errors::{ParquetError, Result},
    file::{
        metadata::ColumnChunkMetaData,
        reader::{ChunkReader, Length},
        serialized_reader::SerializedPageReader,
    },
};

use super::{
    budget::{Budget, Reservation},
    contents::Contents,
    delta::{count_lengths, varint},
    dictionary::Dictionary,
};
use crate::error::Error;

/// What the library takes for each text in a dictionary, besides its bytes.
const ENTRY_BYTES: usize = 32;

/// One column of one row group.
pub(super) struct Chunk {
    pub(super) contents: Arc<Contents>,
    pub(super) budget: Budget,
    pub(super) group: usize,
    pub(super) column: usize,
}

impl Chunk {
    pub(super) fn metadata(&self) -> &ColumnChunkMetaData {
        self.contents.metadata.row_group(self.group).column(self.column)
    }
}

pub(super) struct Pages {
    inner: SerializedPageReader<Bounded>,
    budget: Budget,
    entry_bytes: usize,
    /// The level of the rows that have a value.
    present: i16,
    lengths: Option<Reservation>,
    entries: Option<Reservation>,
    dictionary: Option<Dictionary>,
}

impl Pages {
    /// The pages of a `chunk`. With a `dictionary`, they give codes in the place of texts.
    pub(super) fn new(chunk: &Chunk, dictionary: Option<Dictionary>) -> Result<Self> {
        let (Chunk { contents, budget, group, .. }, chunk) = (chunk, chunk.metadata());
        let rows = contents.metadata.row_group(*group).num_rows().try_into()?;
        if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
            let cause = "it is compressed with Brotli or LZO; write it with Snappy or zstd";
            return Err(ParquetError::External(Box::new(Error::input(cause))));
        }
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        if start < 0 || chunk.compressed_size() < 0 {
            return Err(ParquetError::General("a column has a negative offset".to_owned()));
        }
        let file = Arc::new(Bounded { file: Arc::clone(&contents.file), budget: budget.clone() });
        let is_text = matches!(chunk.column_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
        let entry_bytes = if is_text { ENTRY_BYTES } else { size_of::<f64>() };
        let inner = SerializedPageReader::new(file, chunk, rows, None)?;
        Ok(Self {
            inner,
            budget: budget.clone(),
            entry_bytes,
            present: chunk.column_descr().max_def_level(),
            lengths: None,
            entries: None,
            dictionary,
        })
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.inner.get_next_page()? else { return Ok(None) };
        let lengths = count_lengths(&page, self.present)
            .ok_or_else(|| ParquetError::General("a page miscounts its texts".to_owned()))?;
        self.lengths = Some(self.budget.reserve(lengths.saturating_mul(size_of::<i32>()))?);
        if let Page::DictionaryPage { num_values, .. } = page {
            let bytes = (num_values as usize).saturating_mul(self.entry_bytes);
            self.entries = Some(self.budget.reserve(bytes)?);
        }
        let (Page::DataPage { buf, .. }
        | Page::DataPageV2 { buf, .. }
        | Page::DictionaryPage { buf, .. }) = &mut page;
        *buf = self.budget.track(std::mem::take(buf))?;
        if let Some(dictionary) = &self.dictionary {
            dictionary.intercept(&mut page)?;
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.inner.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.inner.skip_next_page()
    }

    /// Always, in a column that is no list. To find out, the library would read the next header.
    fn at_record_boundary(&mut self) -> Result<bool> {
        Ok(true)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

struct Bounded {
    file: Arc<File>,
    budget: Budget,
}

impl Length for Bounded {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for Bounded {
    type T = BufReader<File>;

    /// The library asks for a reader only where a page's header begins.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = self.file.get_read(start)?;
        let size = unpacked_size(reader.fill_buf()?);
        let size = size.ok_or_else(|| ParquetError::General("a page has no header".to_owned()))?;
        self.budget.check(size).map(|()| reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.budget.check(length)?;
        self.file.get_bytes(start, length)
    }
}

/// The second field of a page's `header`, after its type. Thrift marks each with 0x15, and writes
/// twice the number.
fn unpacked_size(header: &[u8]) -> Option<usize> {
    let [0x15, _, 0x15, digits @ ..] = header else { return None };
    usize::try_from(varint(&mut &digits[..])? / 2).ok()
}
