//! Opens the files that hold a table but no text: Parquet, and workbooks.
//!
//! Both keep their index at the end, so they are read from files only.

use std::{fs::File, io::Read, path::Path};

use super::{Context, Converted, Decoder, Table, text::TextDecoder};
use crate::error::Result;

/// A decoder, and the text that it is to be given.
type Opened = (Box<dyn Decoder>, Box<dyn Read + Send>);

/// The text that stands for the file at `path`, if that is in one of these formats.
#[cfg_attr(not(feature = "excel"), allow(unused_variables))]
pub(crate) fn convert(path: &Path, table: &Table) -> Result<Option<Converted>> {
    let mut head = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut head)?;
    match head[..] {
        // A header such as `PAR1,PAR2` goes on with text, and the format's mark does not.
        [b'P', b'A', b'R', b'1', 0..=8 | 14..=31 | 128.., ..] => {
            #[cfg(feature = "parquet")]
            return Ok(Some(super::parquet::convert(path)));
            #[cfg(not(feature = "parquet"))]
            Err(crate::error::Error::input("this build lacks the Cargo feature parquet"))
        }
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            #[cfg(feature = "excel")]
            return super::workbook::convert(path, head[0] == b'P', table).map(Some);
            #[cfg(not(feature = "excel"))]
            Err(crate::error::Error::input(
                "this is a zip archive or a workbook, and this build lacks the Cargo feature excel",
            ))
        }
        _ => Ok(None),
    }
}

/// Opens the input of that `context`, if it was converted.
pub(crate) fn open_converted(context: &Context) -> Result<Option<Opened>> {
    let Some(file) = &context.reopen else { return Ok(None) };
    Ok(match &file.converted {
        None => None,
        #[cfg(feature = "parquet")]
        Some(Converted { sheet: None, .. }) => {
            Some((Box::new(super::parquet::open(&file.path, context)?), Box::new(std::io::empty())))
        }
        Some(_) => Some((Box::new(TextDecoder::new(context)), file.open()?)),
    })
}
