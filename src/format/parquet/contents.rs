//! What a file's footer says: its columns, and where their pages are.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
    sync::Arc,
};

use parquet::{
    errors::ParquetError,
    file::metadata::{ParquetMetaData, ParquetMetaDataReader},
};

use super::kind::Kind;
use crate::{
    error::{Error, Result},
    format::{
        damage::{contain, damaged},
        table::schema::Schema,
    },
};

pub(super) const KIND: &str = "Parquet file";
/// In memory, the footer takes several times its size in the file.
const MAX_FOOTER_BYTES: u32 = 32 << 20;

/// What all cursors over one file share.
pub(super) struct Contents {
    pub(super) file: Arc<File>,
    pub(super) metadata: ParquetMetaData,
    pub(super) schema: Schema,
    /// For each column of the `schema`, its number in the file and its kind.
    pub(super) columns: Vec<(usize, Kind)>,
    /// The names of the columns whose types are not read.
    pub(super) others: Vec<String>,
}

impl Contents {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let metadata = footer(&file)?;
        let (mut columns, mut names, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (number, column) in metadata.file_metadata().schema_descr().columns().iter().enumerate()
        {
            let kind = Kind::of(column);
            columns.extend(kind.map(|kind| (number, kind)));
            if kind.is_some() { &mut names } else { &mut others }.push(column.path().string());
        }
        if columns.is_empty() {
            return Err(Error::input("no usable reading: no column holds numbers, times or text"));
        }
        let mut schema = Schema::default();
        schema.columns_of_header(names.iter().map(|name| name.trim().as_bytes()));
        Ok(Self { file: Arc::new(file), metadata, schema, columns, others })
    }
}

fn footer(mut file: &File) -> Result<ParquetMetaData> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(8)))?;
    file.take(8).read_to_end(&mut tail)?;
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = tail[..] else {
        return Err(damaged(KIND, "it has no footer"));
    };
    if u32::from_le_bytes([a, b, c, d]) > MAX_FOOTER_BYTES {
        return Err(Error::input(
            "the footer is larger than 32 MiB; unless the file is damaged, write it with fewer row groups",
        ));
    }
    contain(KIND, || ParquetMetaDataReader::new().parse_and_finish(file).map_err(explain))
}

/// A library's error, or one of ours that has passed through the library.
pub(super) fn explain(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast::<Error>().map_or_else(|other| damaged(KIND, other), |own| *own)
        }
        ParquetError::General(cause) | ParquetError::EOF(cause) => damaged(KIND, cause),
        other => damaged(KIND, other),
    }
}
