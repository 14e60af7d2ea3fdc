//! Values to the bytes that a checkpoint keeps, and back.

mod bytes;
mod form;
mod framing;
mod replay;
mod tag;
mod versioned;

pub(crate) use self::{
    bytes::{append, damaged, decode, encode, take},
    form::{forms, retired_forms},
    framing::{frame, frames},
    tag::{Found, Tag},
    versioned::{Mark, Untagged, Versioned, versioned},
};
