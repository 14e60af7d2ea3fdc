//! Values as postcard, which stores fields by position and with no names.

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(value, &mut bytes).map(|()| bytes)
}

pub(crate) fn append(value: &impl Serialize, out: &mut Vec<u8>) -> Result<()> {
    postcard::to_io(value, out).map(drop).map_err(|error| {
        Error::new(ErrorKind::State, format!("the state cannot be saved: {error}"))
    })
}

/// Reads a value that fills `bytes` exactly.
pub(crate) fn decode<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<T> {
    let value = take(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(misfit("some of it is left over")) }
}

/// Reads a value off the front of `bytes`.
pub(crate) fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(misfit)?;
    *bytes = rest;
    Ok(value)
}

fn misfit(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::State,
        format!("the state was saved from other types than these ({cause})"),
    )
}
