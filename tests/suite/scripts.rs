//! The repository's scripts.
#![cfg(unix)]

use std::{fs, path::Path, process::Command};

use crate::common::Run;

#[test]
fn every_script_answers_help_and_does_nothing_else() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scripts = fs::read_dir(root.join("scripts")).unwrap().map(|entry| entry.unwrap().path());
    let others = [".ci/run", "python/check"].map(|name| root.join(name));
    // A published crate has neither of the others.
    for script in scripts.chain(others.into_iter().filter(|script| script.exists())) {
        let text = fs::read_to_string(&script).unwrap();
        let comment = text.lines().skip(1).map_while(|line| line.strip_prefix('#'));
        let expected: String =
            comment.map(|it| it.strip_prefix(' ').unwrap_or(it).to_owned() + "\n").collect();
        assert!(expected.len() > 40, "{}", script.display());
        assert_eq!(Command::new(&script).arg("--help").run().ok().stdout, expected);
    }
}
