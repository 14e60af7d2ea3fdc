//! The settings that saved state depends on, by name, so that they can be compared one by one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The setting that holds a user's description of a model, which messages give by itself.
const DESCRIPTION: &str = "description";
/// Only a chain records this setting. For any other run it is 1.
const STAGES: &str = "the number of stages";

/// Pairs of a setting's name and its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signature(Vec<(String, String)>);

impl Signature {
    /// That of a library user's model, whose one setting is the user's description of it.
    pub(crate) fn named(model: &str) -> Self {
        Self::default().described(model)
    }

    pub(crate) fn described(self, model: &str) -> Self {
        self.with(DESCRIPTION, format_args!("\"{model}\""))
    }

    pub(crate) fn with(mut self, setting: &str, value: impl ToString) -> Self {
        self.0.push((setting.to_owned(), value.to_string()));
        self
    }

    /// That of a chain of this many `stages`.
    pub(crate) fn of_chain(self, stages: usize) -> Self {
        self.with(STAGES, stages)
    }

    /// The first setting that both have and that differs, as each has it.
    ///
    /// A setting that only one has decides nothing. So the command, which lists its flags, and a
    /// program, which describes its model, can open each other's state: the models' own tags and
    /// settings are checked as they are restored.
    pub(crate) fn conflict(&self, other: &Self) -> Option<(String, String)> {
        let mut settings = self.0.iter().map(|(setting, _)| &setting[..]).chain([STAGES]);
        settings.find_map(|setting| {
            let (ours, theirs) =
                self.get(setting).zip(other.get(setting)).filter(|(a, b)| a != b)?;
            let name = if setting == DESCRIPTION { String::new() } else { format!("{setting} ") };
            Some((format!("{name}{ours}"), format!("{name}{theirs}")))
        })
    }

    /// Like [`conflict`](Self::conflict), where no model is at hand to check. Having no setting in
    /// common is then a conflict too.
    #[cfg(feature = "kafka")]
    pub(crate) fn strict_conflict(&self, other: &Self) -> Option<(String, String)> {
        let comparable = self.0.iter().any(|(setting, _)| other.get(setting).is_some());
        if comparable { self.conflict(other) } else { Some((self.to_string(), other.to_string())) }
    }

    fn get(&self, setting: &str) -> Option<&str> {
        let found = self.0.iter().find(|it| it.0 == setting).map(|(_, value)| &value[..]);
        found.or((setting == STAGES).then_some("1"))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.0.iter().map(|(setting, value)| format!("{setting} {value}"));
        f.write_str(&settings.collect::<Vec<_>>().join(", "))
    }
}
