//! `streamlearner debs-sample`, against a server that does not have the published files.
#![cfg(feature = "cli")]

use std::fs;

use crate::common::{Run, mirror, streamlearner};

const DATA: &str = "molding_machine_10M.csv";

#[test]
fn only_the_published_bytes_are_kept_or_replayed() {
    let [served, kept] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let url = mirror::serve(served.path());
    let fetch = || streamlearner(&format!("debs-sample --from {url}")).arg(kept.path()).run();

    fetch().fails(1, &format!("{url}{DATA}: cannot be downloaded")).says("404");
    fs::write(served.path().join(DATA), "59, 20170101\n").unwrap();
    fetch().fails(1, "this is not the published file: expected the SHA-256 845f");
    fs::write(served.path().join(DATA), vec![b'0'; 2 << 20]).unwrap();
    fetch().fails(1, "cannot be downloaded");
    assert_eq!(fs::read_dir(kept.path()).unwrap().count(), 0);

    fs::write(kept.path().join(DATA), "edited").unwrap();
    fetch().fails(1, "delete it");
    assert_eq!(fs::read(kept.path().join(DATA)).unwrap(), b"edited");
    streamlearner("debs-sample --from files").run().fails(2, "--from");
}
