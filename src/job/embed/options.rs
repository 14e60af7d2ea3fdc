//! A job from options that are named like the command's flags.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::{
    error::{Error, Result},
    format::{InMemory, frame::Frame},
    job::{Job, Messages, Models},
    model::Parameters,
};

const READING: &str = "table strict rejects max-line-bytes metadata";
const ORDER: &str = "max-lateness max-held";
const MODEL: &str = "model tuning scan overrides";
const WINDOW: &str = "window clusters transitions max-iterations threshold";
const RUNTIME: &str = "threads evict-after max-sensors";

/// What options are for, which decides the ones that there are.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Purpose {
    Detect,
    OwnModel,
    Evaluate,
    Sweep,
    Step,
    Window,
}

impl Purpose {
    /// Options, and the sections of a job all of whose options it has.
    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Detect => {
                &[READING, ORDER, MODEL, RUNTIME, "emit group report state checkpoint-every reset"]
            }
            Self::OwnModel => &[READING, ORDER, RUNTIME, "missing-value"],
            Self::Evaluate => &["table metadata", ORDER, MODEL],
            Self::Sweep => &[READING, MODEL],
            Self::Step => &[
                "model scan timezone group sensitivity train-for history wraps-at direction",
                WINDOW,
            ],
            Self::Window => &[WINDOW],
        }
    }

    /// Whether there is an option of this `name`, which has underscores in place of hyphens.
    pub fn has(self, name: &str) -> bool {
        let (key, mut known) =
            (name.replace('_', "-"), self.options().iter().flat_map(|it| it.split(' ')));
        let section = section_of(&key);
        !matches!(name, "table" | "tuning") && known.any(|it| it == key || Some(it) == section)
    }
}

fn section_of(key: &str) -> Option<&'static str> {
    let usual = json!(Job::default());
    ["table", "tuning"].into_iter().find(|&section| usual[section].get(key).is_some())
}

/// A job that is being put together.
#[derive(Clone, Debug)]
pub struct Options {
    pub(super) job: Job,
}

impl Options {
    /// From options that a [`Purpose`] has. The error names the one that is wrong.
    pub fn new(options: &Map<String, Value>) -> Result<Self> {
        let mut all = json!({});
        let mut job = Job::default();
        for (name, value) in options.iter().filter(|(_, value)| !value.is_null()) {
            let key = name.replace('_', "-");
            let is_list = json!(job)[&key].is_array();
            let value = if is_list && !value.is_array() { json!([value]) } else { value.clone() };
            match section_of(&key) {
                Some(section) => all[section][&key] = value,
                None => all[&key] = value,
            }
            job = serde_json::from_value(all.clone())
                .map_err(|cause| Error::usage(format!("{name}: {cause}")))?;
        }
        job.tuning.check()?;
        Ok(Self { job })
    }

    /// Adds a file to read, or else to train on.
    pub fn add_file(&mut self, path: PathBuf, is_training: bool) {
        if is_training { &mut self.job.train_on } else { &mut self.job.inputs }.push(path);
    }

    /// The same for a frame, which messages call `name`.
    pub fn add_frame(&mut self, name: &str, frame: impl Frame, is_training: bool) {
        self.job.in_memory.insert(name.into(), InMemory::of(frame));
        self.add_file(name.into(), is_training);
    }

    /// The settings of `debs` and `incremental`.
    pub fn parameters(&self) -> Result<Parameters> {
        self.job.tuning.parameters()
    }

    /// The columns of the rows that `detect` gives.
    pub fn columns(&self) -> Result<&'static [&'static str]> {
        let usual = || Models::load(&self.job, &Messages::new(drop)).map(|it| it.default_rows());
        Ok(self.job.emit.map_or_else(usual, Ok)?.columns())
    }
}
