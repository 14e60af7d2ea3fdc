//! What the Python package needs beside a [`Job`](super::Job). Not part of the library's API.

mod options;
mod stepper;
mod task;

pub use self::{
    options::{Options, Purpose},
    stepper::Stepper,
    task::Task,
};
pub use crate::format::{
    frame::{Frame, Value},
    output::kind::ColumnKind,
};

/// What a user's stage gave to [`Error::other`](crate::Error::other), if that is a `T`.
pub fn cause_of<T: std::error::Error + 'static>(error: &crate::Error) -> Option<&T> {
    error.cause_as()
}

/// The text that an id displays as, without the cost of formatting.
#[inline]
pub fn digits_of(id: crate::model::Id) -> [u8; 16] {
    id.digits()
}
