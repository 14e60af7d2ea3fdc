//! Imports flow one way, down the table in docs/architecture.md.

use std::{fs, path::Path};

const LAYERS: [&[&str]; 7] = [
    &["error", "event", "codec"],
    &["learner", "metrics"],
    &["runtime"],
    &["model", "cep"],
    &["format", "connector", "state"],
    &["generate", "evaluate", "capacity", "report"],
    &["cli", "lib", "main"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

/// The modules that follow each `crate::`, also within its braces. Comments and tests are left out.
fn imports(source: &str) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut depth, mut starts) = (0, vec![0]);
        for (at, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match character {
                _ if depth == 0 => break,
                '{' | ',' if depth == 1 => starts.push(at + 1),
                _ => {}
            }
        }
        let word =
            |at: usize| path[at..].trim().chars().take_while(|it| it.is_alphanumeric()).collect();
        names.extend(starts.into_iter().map(word));
    }
    names
}

fn check(path: &Path, own: usize, wrong: &mut Vec<String>) {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return;
    }
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| check(&entry.unwrap().path(), own, wrong));
    } else {
        let below = imports(&fs::read_to_string(path).unwrap())
            .into_iter()
            .filter(|it| layer(it) > Some(own));
        wrong.extend(below.map(|module| format!("{} imports {module}", path.display())));
    }
}

#[test]
fn no_module_imports_from_a_later_layer() {
    let sample = "use crate::{error::{Error, cli}, model::Debs};\nfn f() { crate::cli::main() }";
    assert_eq!(imports(sample).join(" ").trim(), "error model cli");

    let mut wrong = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        check(&path, layer(name).unwrap_or_else(|| panic!("{name} is in no layer")), &mut wrong);
    }
    assert_eq!(wrong, [""; 0]);
}
