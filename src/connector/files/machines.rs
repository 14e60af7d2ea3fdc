//! Names machines after their files.

use std::path::{Component, Path};

use foldhash::HashMap;

/// A distinct name for each of `paths`: its stem, with as many folders as tell it apart, and if
/// none do, its position.
pub(super) fn name_after(paths: &[&Path]) -> Vec<String> {
    let parts: Vec<_> = paths.iter().map(|path| parts(path)).collect();
    let mut names: Vec<_> = parts.iter().map(|parts| last(parts, 1)).collect();
    for count in 2..=parts.iter().map(Vec::len).max().unwrap_or(0) {
        for at in shared(&names) {
            names[at] = last(&parts[at], count);
        }
    }
    for at in shared(&names) {
        names[at] = format!("{}#{}", last(&parts[at], 1), at + 1);
    }
    names
}

/// Whether `name` is `original`, or what log rotation makes of it: `a.csv.2.gz`, `a.csv-20240131`.
pub(super) fn is_rotation_of(name: &str, original: &str) -> bool {
    fn unpacked(name: &str) -> &str {
        [".gz", ".zst"].into_iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
    }
    let original = unpacked(original);
    unpacked(name).strip_prefix(original).is_some_and(|suffix| {
        let is_number = suffix.bytes().all(|byte| byte.is_ascii_digit() || b".-_".contains(&byte));
        // Without an extension between them, `pump-2` is rather the machine beside `pump`.
        suffix.is_empty() || is_number && Path::new(original).extension().is_some()
    })
}

/// The folders of `path`, and its stem: `a.csv.gz` is `a`.
fn parts(path: &Path) -> Vec<String> {
    let packed = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("gz") || end.eq_ignore_ascii_case("zst"));
    let path = if packed { path.with_extension("") } else { path.to_owned() }.with_extension("");
    let names = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    names.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect()
}

fn last(parts: &[String], count: usize) -> String {
    parts[parts.len().saturating_sub(count)..].join("/")
}

/// The positions of the names that occur more than once.
fn shared(names: &[String]) -> Vec<usize> {
    let mut counts = HashMap::<_, usize>::default();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    (0..names.len()).filter(|&at| counts[&names[at]] > 1).collect()
}

#[test]
fn stems_that_collide_are_told_apart() {
    let paths = ["x/pump.v2.csv.gz", "d/a/log.csv", "./d/b/log.csv", "x/fan.csv", "x/fan.jsonl"];
    assert_eq!(name_after(&paths.map(Path::new)), ["pump.v2", "a/log", "b/log", "fan#4", "fan#5"]);
}

#[test]
fn only_numbers_and_packing_make_a_rotated_name() {
    for name in ["a.csv", "a.csv.gz", "a.csv.1", "a.csv-2024-01-31.zst"] {
        assert!(is_rotation_of(name, "a.csv") && is_rotation_of(name, "a.csv.gz"), "{name}");
    }
    assert!(!is_rotation_of("a.csv.old", "a.csv") && !is_rotation_of("pump-2", "pump"));
}
