//! Opens a file for reading.

use std::{path::Path, sync::Arc};

use super::{contents::Contents, rows::Rows};
use crate::{
    error::Result,
    format::{Context, Decoder, printable::list, table::Origin, typed::TypedDecoder},
};

pub(crate) fn open(path: &Path, context: &Context) -> Result<impl Decoder + use<>> {
    let contents = Contents::open(path)?;
    let warning = (!contents.others.is_empty()).then(|| {
        let names = list(contents.others.iter().map(String::as_str));
        format!("lists, half-precision numbers and other such types are left out: {names}")
    });
    let origin = Origin { format: "Parquet".to_owned(), trust_points: true, ..Origin::default() };
    TypedDecoder::new(Rows::new(Arc::new(contents)), origin, warning, context)
}
