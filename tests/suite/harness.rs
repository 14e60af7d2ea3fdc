//! No test is left out without a word.

use std::{fs, path::PathBuf};

/// That binary has its own harness, for which the compiler drops such functions silently.
#[test]
fn no_external_test_relies_on_the_test_attribute() {
    let mut unread = vec![PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/external")];
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let text = fs::read_to_string(&path).unwrap();
            assert!(!text.contains("#[test]"), "{}: list it in `tests!` instead", path.display());
        }
    }
}
