//! Values as postcard, which stores fields by position and with no names.

use std::cell::Cell;

use serde::{Deserialize, Serialize, de};

use crate::error::{Error, ErrorKind, Result};

thread_local! {
    /// Why a value was last refused. Postcard drops serde's messages, so they pass through here.
    static REFUSAL: Cell<Option<Error>> = const { Cell::new(None) };
}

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
    REFUSAL.set(None);
    let read = postcard::take_from_bytes(bytes);
    let (value, rest) = read.map_err(|error| REFUSAL.take().unwrap_or_else(|| misfit(error)))?;
    *bytes = rest;
    Ok(value)
}

/// Turns `error` into a deserializer's, in such a way that [`take`] can still report it.
pub(super) fn refuse<E: de::Error>(error: Error) -> E {
    let refusal = E::custom(&error);
    REFUSAL.set(Some(error));
    refusal
}

/// Refuses a `part` that decodes, but to values that it could never have held.
pub(crate) fn damaged<E: de::Error>(part: &str) -> E {
    let cause = format!("the state's part \"{part}\" is damaged, or was saved from another type");
    refuse(Error::new(ErrorKind::State, cause))
}

fn misfit(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::State,
        format!("the state was saved from other types than these ({cause})"),
    )
}
