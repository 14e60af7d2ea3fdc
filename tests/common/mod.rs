//! What the integration tests share.

// Each test binary uses only some of it.
#![allow(dead_code, unreachable_pub)]

use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// Says that a test is skipped for want of `what`; with `CI=true`, fails it instead.
pub fn skip(what: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "CI=true, but {what} is missing");
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // Unlike `eprintln!`, this gets past the test harness's capture.
    writeln!(std::io::stderr(), "skipped {test}: {what} is missing").unwrap();
}

/// A file or folder of the reference data that is kept beside the checkout, in `../shared`.
pub fn shared(path: &str) -> Option<PathBuf> {
    let full = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    if !full.exists() {
        skip(&format!("../shared/{path}"));
        return None;
    }
    Some(full)
}
