//! Values to the bytes that a checkpoint keeps, and back.

mod bytes;
mod form;
mod replay;
mod tag;
mod versioned;

pub(crate) use self::{
    bytes::{append, damaged, decode, encode, take},
    form::{Form, forms, retired_forms, serde_as, stored_as_is},
    tag::{Found, Tag},
    versioned::{Mark, Versioned, versioned},
};
