//! The settings that saved state depends on, by name, so that they can be compared one by one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The setting that holds a user's description of a model, which messages give by itself.
const DESCRIPTION: &str = "description";

/// Pairs of a setting's name and its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signature(Vec<(String, String)>);

impl Signature {
    /// That of a library user's model, whose one setting is the user's description of it.
    pub(crate) fn named(model: &str) -> Self {
        Self::default().with(DESCRIPTION, format_args!("\"{model}\""))
    }

    pub(crate) fn with(mut self, setting: &str, value: impl ToString) -> Self {
        self.0.push((setting.to_owned(), value.to_string()));
        self
    }

    /// The first setting that both have and that differs, as each has it.
    ///
    /// A setting that only one has decides nothing. So the command, which lists its flags, and a
    /// program, which names its model, can open each other's state: the models' own tags and
    /// settings are checked as they are restored.
    pub(crate) fn conflict(&self, other: &Self) -> Option<(String, String)> {
        self.0.iter().find_map(|(setting, ours)| {
            let (_, theirs) = other.0.iter().find(|it| it.0 == *setting && it.1 != *ours)?;
            let name = if setting == DESCRIPTION { String::new() } else { format!("{setting} ") };
            Some((format!("{name}{ours}"), format!("{name}{theirs}")))
        })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.0.iter().map(|(setting, value)| format!("{setting} {value}"));
        f.write_str(&settings.collect::<Vec<_>>().join(", "))
    }
}
