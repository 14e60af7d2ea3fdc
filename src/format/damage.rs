//! Errors of the libraries that read binary files, as errors about the file.

use std::{cell::Cell, fmt::Display, panic, sync::Once};

use super::printable;
use crate::error::{Error, ErrorKind, Result, guard};

/// Says that a file of this `kind` is damaged. A library's `cause` may quote the file at length.
pub(super) fn damaged(kind: &str, cause: impl Display) -> Error {
    let cause: String = cause.to_string().chars().take(200).collect();
    Error::input(format!("the {kind} is damaged or cut short ({})", printable(&cause)))
}

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Calls a library that may panic on a damaged file of this `kind`.
pub(super) fn contain<T>(kind: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    // Such a panic becomes an error, so it is not printed as well. All others reach the old hook.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                report(panic);
            }
        }));
    });
    let outer = IS_CONTAINED.replace(true);
    let outcome = guard("reader", read);
    IS_CONTAINED.set(outer);
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Panic => damaged(kind, "its parts contradict each other"),
        _ => error,
    })
}
