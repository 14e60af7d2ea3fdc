//! Settings for some sensors only, from a TOML file.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::{ModelKind, Tuning};
use crate::{
    error::{Error, Result},
    event::Sensor,
};

type Table<T> = BTreeMap<Spanned<String>, T>;

/// The entries, each winning over those before it.
#[derive(Debug, Default)]
pub(super) struct Overrides(Vec<Override>);

#[derive(Debug)]
pub(super) struct Override {
    pub(super) name: String,
    pub(super) line: u64,
    pub(super) tuning: Tuning,
    pattern: WildMatch,
    /// Whether any sensor has matched. Only a warning depends on it, never a result.
    matched: AtomicBool,
}

impl Overrides {
    /// Reads the file, and checks each entry for a model of this `kind` with these `flags`.
    pub(super) fn open(path: &Path, kind: ModelKind, flags: Tuning) -> Result<Self> {
        let read = || Self::parse(&fs::read_to_string(path)?, kind, flags);
        read().map_err(|error| error.at(path.display()))
    }

    fn parse(text: &str, kind: ModelKind, flags: Tuning) -> Result<Self> {
        let line = |span: Range<usize>| text[..span.start].matches('\n').count() as u64 + 1;
        let refuse = |span, cause: String| Error::usage(cause).on_line(line(span));
        let tables: Table<Table<Value>> = toml::from_str(text).map_err(|error| {
            let hint = r#"each entry is a table such as ["machine/sensor"] or ["temp*"]"#;
            refuse(error.span().unwrap_or(0..0), format!("{}; {hint}", error.message()))
        })?;

        let mut entries = Vec::new();
        for (name, table) in tables {
            let mut tuning = Tuning::default();
            for (key, value) in &table {
                let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let refuse = |cause| refuse(key.span(), format!("{key} = {value}: {cause}"));
                tuning.set(key.get_ref(), &value).map_err(refuse)?;
                if tuning.unused_by(kind).next().is_some() {
                    return Err(refuse(format!("--model {kind} has no such setting")));
                }
            }
            // Settings limit each other, so they are checked together. The error begins with the
            // setting to blame, which gives the line.
            tuning.or(flags).check().map_err(|error| {
                let cause = error.to_string();
                let named =
                    |key: &&Spanned<String>| cause.starts_with(&key.get_ref().replace('_', "-"));
                refuse(table.keys().find(named).unwrap_or(&name).span(), cause)
            })?;
            let (line, pattern) = (line(name.span()), WildMatch::new(name.get_ref()));
            let (name, matched) = (name.into_inner(), AtomicBool::new(false));
            entries.push(Override { name, line, tuning, pattern, matched });
        }
        // An exact name wins over a pattern, and a name with its machine over one without.
        // Otherwise the later entry wins.
        entries.sort_by_key(|entry| {
            let exact = !entry.name.contains(['*', '?']);
            (exact, exact && entry.name.contains('/'), entry.line)
        });
        Ok(Self(entries))
    }

    /// What the entries for `sensor` say, by its name alone or as `machine/name`.
    pub(super) fn of(&self, sensor: &Sensor) -> Tuning {
        let matches = |entry: &&Override| {
            entry.pattern.matches(sensor.name())
                || (entry.name.contains('/')
                    && entry.pattern.matches(&format!("{}/{}", sensor.machine(), sensor.name())))
        };
        self.0.iter().filter(matches).fold(Tuning::default(), |tuning, entry| {
            entry.matched.store(true, Relaxed);
            entry.tuning.or(tuning)
        })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Override> {
        self.0.iter()
    }

    pub(super) fn unmatched(&self) -> impl Iterator<Item = &Override> {
        self.entries().filter(|entry| !entry.matched.load(Relaxed))
    }
}
