//! Values to the bytes that a checkpoint keeps, and back.

mod bytes;
mod tag;

pub(crate) use self::{
    bytes::{append, decode, encode, take},
    tag::{Found, Tag},
};
