//! Imports flow one way: down the table in docs/architecture.md, and never in a circle.
//!
//! This file reads the source as text and has no dependencies, so it also runs while the crate does
//! not build: `CARGO_MANIFEST_DIR=$PWD rustc --edition 2024 --test tests/layers.rs` compiles it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

const LAYERS: [&[&str]; 9] = [
    &["error", "event", "codec"],
    &["learner", "metrics"],
    &["runtime"],
    &["model", "cep"],
    &["format", "connector", "state"],
    &["chain", "evaluate", "generate", "capacity", "report"],
    &["job"],
    &["serve", "watch"],
    &["cli", "lib", "main"],
];

#[test]
fn no_module_imports_from_a_later_layer() {
    assert_none("imports from a later layer", Crate::parse(&sources()).upward_imports());
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none("circles of imports", Crate::parse(&sources()).circles());
}

#[test]
fn only_lib_rs_knows_the_feature_cli() {
    let mut files = sources();
    files.retain(|file, text| file != "lib.rs" && text.contains(r#"feature = "cli""#));
    assert_none("files gated on the feature `cli`", files.into_keys().collect());
}

#[test]
fn the_checks_find_what_is_wrong_with_a_sample_and_nothing_else() {
    let files = [
        ("lib.rs", "mod event; mod model; pub use model::Tree as Forest;"),
        // A circle by way of two re-exports and an inline path, which also climbs a layer.
        ("event.rs", "pub struct Reading(crate::Forest<'static>);"),
        ("model/tree.rs", "use crate::{event::{self}}; pub struct Tree<'a>(&'a event::Reading);"),
        // A parent that defines what its child uses, and uses what it re-exports from the child.
        (
            "model/mod.rs",
            "mod leaf; mod tidy; mod tree; pub use {leaf::leaf, self::tree::*};
             const SIZE: char = '\"'; fn grow() { leaf() } #[cfg(test)] mod tests;",
        ),
        ("model/leaf.rs", "use super::*; pub fn leaf() -> char { SIZE }"),
        // Re-exports, comments, strings and tests close no circle.
        ("model/tidy/mod.rs", "mod a; mod b; pub(crate) use a::A; pub struct Shared;"),
        ("model/tidy/a.rs", "use super::{Shared, b::B}; pub struct A(B, Shared);"),
        (
            "model/tidy/b.rs",
            r##"// super::A
            /* /* */ super::A */ pub struct B; const TEXT: [&str; 2] = ["\" super::A", r#"" super::A"#];
            #[cfg(test)] mod tests { use super::super::A; }"##,
        ),
    ];
    let files = files.map(|(file, text)| (file.to_owned(), text.to_owned())).into();
    let sample = Crate::parse(&files);
    assert_eq!(sample.upward_imports(), ["event.rs imports crate::Forest from model"]);
    assert_eq!(
        sample.circles(),
        [
            "event.rs\n    -> model/tree.rs (Tree)\n    -> event.rs (Reading)",
            "model/leaf.rs\n    -> model/mod.rs (SIZE)\n    -> model/leaf.rs (leaf)",
        ]
    );
}

#[track_caller]
fn assert_none(what: &str, found: Vec<String>) {
    assert!(found.is_empty(), "{} {what}:\n\n{}\n", found.len(), found.join("\n"));
}

/// The text of each file, by its path within `src`.
type Sources = BTreeMap<String, String>;

fn sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut sources, mut unread) = (Sources::new(), vec![root.clone()]);
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            sources.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    sources
}

/// The row of the top-level module that a name or a file's path begins with.
fn layer(path: &str) -> (Option<usize>, &str) {
    let module = path.split(['/', '.']).next().unwrap();
    (LAYERS.iter().position(|modules| modules.contains(&module)), module)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Splits code into words, `::` and single characters. Comments and quoted text are dropped.
fn tokenize(mut code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let length = ignored_length(code).unwrap_or_else(|| {
            let length = match first {
                ':' if code.starts_with("::") => 2,
                _ if is_word(first) => code.find(|next| !is_word(next)).unwrap_or(code.len()),
                _ => first.len_utf8(),
            };
            tokens.push(&code[..length]);
            length
        });
        code = &code[length..];
    }
    tokens
}

/// The length of the white space, comment, string or character that `code` begins with, if any.
fn ignored_length(code: &str) -> Option<usize> {
    let raw = code.strip_prefix("br").or(code.strip_prefix('r')).unwrap_or_default();
    if let Some(text) = raw.trim_start_matches('#').strip_prefix('"') {
        let end = format!("\"{}", &raw[..raw.len() - text.len() - 1]);
        return Some(code.len() - text.len() + text.find(&end)? + end.len());
    }
    match code.as_bytes() {
        [first, ..] if first.is_ascii_whitespace() => Some(1),
        [b'/', b'/', ..] => Some(code.find('\n').unwrap_or(code.len())),
        [b'/', b'*', ..] => {
            let mut depth = 0;
            let last = code.as_bytes().windows(2).position(|pair| {
                depth += i32::from(pair == b"/*") - i32::from(pair == b"*/");
                depth == 0
            });
            Some(last? + 2)
        }
        [b'"', text @ ..] => {
            let mut at = 0;
            while text[at] != b'"' {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            Some(at + 2)
        }
        [b'\'', b'\\', ..] => Some(code[3..].find('\'')? + 4),
        // Without a closing quote, it is a lifetime.
        [b'\'', ..] => {
            code.char_indices().nth(2).filter(|&(_, end)| end == '\'').map(|it| it.0 + 1)
        }
        _ => None,
    }
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "{" | "(" | "[")) - i32::from(matches!(token, "}" | ")" | "]"))
}

/// The number of tokens in the first item: up to its `;`, or to the end of its block.
fn item_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let last = tokens.iter().position(|&token| {
        depth += nesting(token);
        depth <= 0 && matches!(token, ";" | "}")
    });
    last.map_or(tokens.len(), |last| last + usize::from(depth == 0))
}

/// One leaf of a `use` tree.
struct Import<'a> {
    /// The name that it is known by, or `*`.
    name: &'a str,
    path: Vec<&'a str>,
    is_reexport: bool,
}

#[derive(Default)]
struct Module<'a> {
    file: &'a str,
    parent: usize,
    children: BTreeMap<&'a str, usize>,
    items: BTreeSet<&'a str>,
    imports: Vec<Import<'a>>,
    /// The paths in its code, outside `use`.
    mentions: BTreeSet<Vec<&'a str>>,
}

impl<'a> Module<'a> {
    /// Adds the leaves of a `use` tree, which ends with its `;`.
    fn import(&mut self, tree: &[&'a str], is_reexport: bool) {
        let (mut path, mut branches, mut alias) = (Vec::new(), vec![0], None);
        for (at, &token) in tree.iter().enumerate() {
            match token {
                "::" | "as" => {}
                "{" => branches.push(path.len()),
                "," | "}" | ";" => {
                    if !matches!(tree[at - 1], "," | "{" | "}") {
                        let name = alias.take().unwrap_or(path[path.len() - 1]);
                        let path = path.strip_suffix(&["*"]).unwrap_or(&path).to_vec();
                        self.imports.push(Import { name, path, is_reexport });
                    }
                    if token == "}" {
                        branches.pop();
                    }
                    path.truncate(branches[branches.len() - 1]);
                }
                "self" if !path.is_empty() => {}
                _ if at > 0 && tree[at - 1] == "as" => alias = Some(token),
                _ => path.push(token),
            }
        }
    }
}

/// The library's modules without their tests. The root comes first.
struct Crate<'a> {
    sources: &'a Sources,
    modules: Vec<Module<'a>>,
}

impl<'a> Crate<'a> {
    fn parse(sources: &'a Sources) -> Self {
        let mut parsed = Self { sources, modules: Vec::new() };
        parsed.add_module("lib.rs", "", 0, &tokenize(&sources["lib.rs"]));
        parsed
    }

    /// Adds a module, and then its children, whose files lie in `folder`.
    fn add_module(&mut self, file: &'a str, folder: &str, parent: usize, tokens: &[&'a str]) {
        let own = self.modules.len();
        self.modules.push(Module { file, parent, ..Module::default() });
        let (mut at, mut depth) = (0, 0);
        while at < tokens.len() {
            let (before, rest) = tokens.split_at(at);
            at += match *rest {
                ["#", "[", "cfg", "(", "test", ..]
                | ["#", "[", "cfg", "(", "all", "(", "test", ..] => item_length(rest),
                ["mod", name, ";" | "{", ..] => {
                    let (child, length) = (self.modules.len(), item_length(rest));
                    self.modules[own].children.insert(name, child);
                    let inner = format!("{folder}{name}/");
                    if rest[2] == "{" {
                        self.add_module(file, &inner, own, &rest[3..length - 1]);
                    } else {
                        let places = [format!("{folder}{name}.rs"), format!("{inner}mod.rs")];
                        let found = places.iter().find_map(|it| self.sources.get_key_value(it));
                        let (file, text) = found.unwrap_or_else(|| panic!("no file: {places:?}"));
                        self.add_module(file, &inner, own, &tokenize(text));
                    }
                    length
                }
                // `use<'a>` is a bound on an `impl Trait`.
                ["use", next, ..] if next != "<" => {
                    let end = rest.iter().position(|&token| token == ";").unwrap();
                    let is_reexport = matches!(before, [.., "pub" | ")"]);
                    self.modules[own].import(&rest[1..=end], is_reexport);
                    end + 1
                }
                ["struct" | "enum" | "trait" | "type" | "fn" | "const" | "static", name, ..]
                | ["macro_rules", "!", name, ..]
                    if depth == 0 =>
                {
                    self.modules[own].items.insert(name);
                    1
                }
                [first, ..] if first.starts_with(is_word) => {
                    let mut path = vec![first];
                    while let ["::", next, ..] = rest[2 * path.len() - 1..] {
                        if !next.starts_with(is_word) {
                            break;
                        }
                        path.push(next);
                    }
                    let length = 2 * path.len() - 1;
                    // A lone word in lower case is a variable or a field, unless it is called.
                    let is_variable = length == 1
                        && first.starts_with(char::is_lowercase)
                        && !matches!(rest[1..], ["(" | "!" | "::", ..]);
                    let is_member =
                        matches!(before, [.., "." | "::" | "fn"]) && !before.ends_with(&[".", "."]);
                    if !is_variable && !is_member {
                        self.modules[own].mentions.insert(path);
                    }
                    length
                }
                _ => {
                    depth += nesting(rest[0]);
                    1
                }
            };
        }
    }

    /// The file that defines the item which `path` names within `module`, and its name there.
    /// A module, a local name and another crate's item have none.
    ///
    /// `followed` holds the imports that led here, since globs may import from each other.
    fn resolve(
        &self,
        module: usize,
        path: &[&'a str],
        followed: &[(usize, usize)],
    ) -> Option<(&'a str, &'a str)> {
        let (scope, (&name, rest)) = (&self.modules[module], path.split_first()?);
        let inner = match name {
            "crate" => Some(0),
            "super" => Some(scope.parent),
            "self" => Some(module),
            _ => scope.children.get(name).copied(),
        };
        if let Some(inner) = inner.filter(|_| !rest.is_empty()) {
            return self.resolve(inner, rest, followed);
        }
        if scope.items.contains(name) {
            return Some((scope.file, name));
        }
        // A name that is imported outright hides those that a glob brings.
        let is_imported = scope.imports.iter().any(|import| import.name == name);
        let (wanted, rest) = if is_imported { (name, rest) } else { ("*", path) };
        let imports = scope.imports.iter().enumerate();
        imports
            .filter(|&(at, import)| import.name == wanted && !followed.contains(&(module, at)))
            .find_map(|(at, import)| {
                let followed = [followed, &[(module, at)]].concat();
                self.resolve(module, &[&import.path, rest].concat(), &followed)
            })
    }

    /// Unlike a circle, a layer is also broken by a re-export.
    fn upward_imports(&self) -> Vec<String> {
        let mut wrong = BTreeSet::new();
        for (at, module) in self.modules.iter().enumerate() {
            let (own, name) = layer(module.file);
            assert!(own.is_some(), "{name} is in no layer");
            for path in module.imports.iter().map(|import| &import.path).chain(&module.mentions) {
                let named = path.get(1).copied().filter(|_| path[0] == "crate");
                let defining = self.resolve(at, path, &[]).map(|(file, _)| file);
                let mut layers = named.into_iter().chain(defining).map(layer);
                if let Some((_, later)) = layers.find(|&(row, _)| row > own) {
                    let path = path.join("::");
                    wrong.insert(format!("{} imports {path} from {later}", module.file));
                }
            }
        }
        wrong.into_iter().collect()
    }

    /// For each file, the items that it uses from each other file.
    fn graph(&self) -> Graph<'a> {
        let mut graph = Graph::new();
        for (at, module) in self.modules.iter().enumerate() {
            let uses = graph.entry(module.file).or_default();
            let imports = module.imports.iter().filter(|import| !import.is_reexport);
            for path in imports.map(|import| &import.path).chain(&module.mentions) {
                if let Some((file, item)) = self.resolve(at, path, &[]) {
                    uses.entry(file).or_default().insert(item);
                }
            }
            uses.remove(module.file);
        }
        graph
    }

    /// The shortest circle through each file, with the items that each step imports.
    fn circles(&self) -> Vec<String> {
        let graph = self.graph();
        let circles: BTreeSet<_> =
            graph.keys().filter_map(|file| shortest_circle(&graph, file)).collect();
        let describe = |circle: Vec<&str>| {
            let mut text = circle[0].to_owned();
            for (from, to) in circle.iter().zip(circle.iter().cycle().skip(1)) {
                let items = Vec::from_iter(graph[from][to].iter().copied());
                text += &format!("\n    -> {to} ({})", items.join(", "));
            }
            text
        };
        circles.into_iter().map(describe).collect()
    }
}

type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, BTreeSet<&'a str>>>;

/// The circle begins with its alphabetically first file, so that it is the same from any `start`.
fn shortest_circle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(mut route) = routes.pop_front() {
        let next = &graph[route[route.len() - 1]];
        if next.contains_key(start) {
            let first = (0..route.len()).min_by_key(|&at| route[at])?;
            route.rotate_left(first);
            return Some(route);
        }
        for &file in next.keys().filter(|&&file| seen.insert(file)) {
            routes.push_back([&route[..], &[file]].concat());
        }
    }
    None
}
