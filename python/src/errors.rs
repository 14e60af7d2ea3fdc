//! The library's errors and messages, as Python's exceptions, warnings and log.

use std::io;

use pyo3::{
    exceptions::{PyRuntimeError, PyValueError},
    prelude::*,
};
use streamlearner::{
    Error, ErrorKind,
    job::{Message, embed::cause_of},
};

/// An exception from a user's callable comes back as itself.
pub fn raise(error: Error) -> PyErr {
    if let Some(own) = cause_of::<PyErr>(&error) {
        return Python::attach(|py| own.clone_ref(py));
    }
    match error.kind() {
        ErrorKind::Parameter | ErrorKind::Input | ErrorKind::State => {
            PyValueError::new_err(error.to_string())
        }
        // These are how a damaged packed file shows.
        ErrorKind::Io(
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof,
        ) => PyValueError::new_err(error.to_string()),
        ErrorKind::Io(kind) => io::Error::new(kind, error.to_string()).into(),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

pub fn tell(py: Python<'_>, message: &Message) -> PyResult<()> {
    let text = message.to_string();
    let text = text.strip_prefix("warning: ").filter(|_| message.is_warning()).unwrap_or(&text);
    py.import("streamlearner._messages")?
        .call_method1("tell", (text, message.is_warning()))
        .map(drop)
}
