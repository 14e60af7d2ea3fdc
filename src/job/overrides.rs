//! Settings for some sensors only, from a TOML file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::HashMap;
use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::{ModelKind, Tuning};
use crate::{
    error::{Error, Result},
    event::Sensor,
};

type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Debug, Default)]
pub(super) struct Overrides {
    /// Each wins over those before it.
    entries: Vec<Override>,
    /// The entries by the text before their first wildcard, so that a sensor is matched only
    /// against those that begin as its name does.
    by_prefix: HashMap<String, Vec<usize>>,
    /// The lengths that those prefixes have.
    lengths: BTreeSet<usize>,
}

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
        let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |span: Range<usize>| ends.partition_point(|&end| end < span.start) as u64 + 1;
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
        let mut by_prefix = HashMap::<_, Vec<_>>::default();
        for (at, entry) in entries.iter().enumerate() {
            let prefix = entry.name.split(['*', '?']).next().unwrap_or_default();
            by_prefix.entry(prefix.to_owned()).or_default().push(at);
        }
        Ok(Self { entries, lengths: by_prefix.keys().map(String::len).collect(), by_prefix })
    }

    /// What the entries for `sensor` say, by its name alone or as `machine/name`.
    pub(super) fn of(&self, sensor: &Sensor) -> Tuning {
        if self.entries.is_empty() {
            return Tuning::default();
        }
        let full = format!("{}/{}", sensor.machine(), sensor.name());
        let by_full = self.matching(&full).filter(|&at| self.entries[at].name.contains('/'));
        let matched: BTreeSet<_> = self.matching(sensor.name()).chain(by_full).collect();
        matched.into_iter().fold(Tuning::default(), |tuning, at| {
            self.entries[at].matched.store(true, Relaxed);
            self.entries[at].tuning.or(tuning)
        })
    }

    /// The places of the entries that match `name`.
    fn matching(&self, name: &str) -> impl Iterator<Item = usize> {
        let prefixes = self.lengths.range(..=name.len()).filter_map(|&length| name.get(..length));
        let candidates = prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten();
        candidates.copied().filter(move |&at| self.entries[at].pattern.matches(name))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Override> {
        self.entries.iter()
    }

    pub(super) fn unmatched(&self) -> impl Iterator<Item = &Override> {
        self.entries().filter(|entry| !entry.matched.load(Relaxed))
    }
}
