//! Leaves a test out when something that it needs is missing.

use std::{
    env, panic,
    path::{Path, PathBuf},
};

/// What a test unwinds with to be shown as ignored. It holds the reason.
pub(crate) struct Ignored(pub(crate) String);

/// Ends the test as ignored for want of `what`. With `CI=true`, fails it instead.
pub(crate) fn missing(what: &str) -> ! {
    assert!(env::var("CI").as_deref() != Ok("true"), "CI=true, but this test needs {what}");
    // Unlike `panic!`, this prints nothing.
    panic::resume_unwind(Box::new(Ignored(format!("needs {what}"))))
}

/// A file or folder of the reference data that is kept beside the checkout, in `../shared`.
pub(crate) fn shared(path: &str) -> PathBuf {
    let full = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    if !full.exists() {
        missing(&format!("../shared/{path}"));
    }
    full
}

/// The folder in which `scripts/brokers run` keeps its brokers.
pub(crate) fn brokers() -> PathBuf {
    match env::var_os("STREAMLEARNER_BROKERS") {
        Some(folder) => folder.into(),
        None => missing("a broker: see `scripts/brokers run`"),
    }
}
