//! `--config`: a TOML file whose keys are a command's flags.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use clap::{Arg, Command, error::ErrorKind, parser::ValueSource};
use itertools::Itertools;
use toml::{Spanned, Value};

use crate::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;

/// Adds the settings of the file that the command line's `words` name, if they name one, unless
/// the line has the same flag or a conflicting one. Each setting must pass `check` by itself.
pub(super) fn expand<A: clap::Args>(
    mut words: Vec<OsString>,
    check: impl Fn(&A) -> Result<()>,
) -> Result<Vec<OsString>> {
    let command = A::augment_args(Command::new("").no_binary_name(true));
    let mut command = command.mut_args(|arg| arg.requires(clap::builder::Resettable::Reset));
    command.build();
    // What is wrong with the line itself is said when it is parsed for good.
    let Ok(given) = command.try_get_matches_from_mut(&words[2..]) else { return Ok(words) };
    let Some(path) = given.get_one::<PathBuf>("config") else { return Ok(words) };
    let is_given =
        |arg: &Arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let conflict = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).contains(&b);

    let mut added = Vec::new();
    for (line, key, value) in read(path).map_err(|error| error.at(path.display()))? {
        let refuse = |cause: String| {
            Error::usage(format!("{key}: {cause}")).at(path.display()).on_line(line)
        };
        let is_named = |arg: &&Arg| arg.get_long().unwrap_or(arg.get_id().as_str()) == key;
        let arg =
            command.get_arguments().find(is_named).filter(|_| key != "config" && key != "help");
        let arg = arg.ok_or_else(|| {
            refuse("unknown key; the keys are `inputs` and the flags of --help".into())
        })?;
        let own = words_of(arg, &value).map_err(|cause| refuse(cause.into()))?;
        let alone =
            command.clone().try_get_matches_from(&own).and_then(|it| A::from_arg_matches(&it));
        check(&alone.map_err(|error| refuse(cause_of(&error)))?)
            .map_err(|error| refuse(error.to_string()))?;
        let overrides = |other: &Arg| other == arg || conflict(arg, other) || conflict(other, arg);
        if !command.get_arguments().any(|other| is_given(other) && overrides(other)) {
            added.extend(own);
            let together = command.clone().try_get_matches_from(&added);
            together.map_err(|error| refuse(cause_of(&error)))?;
        }
    }
    words.splice(2..2, added.into_iter().map(OsString::from));
    Ok(words)
}

/// Each setting with its line, in the file's order.
fn read(path: &Path) -> Result<Vec<(u64, String, Value)>> {
    let mut text = String::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text)?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::usage("the file is over 1 MiB"));
    }
    let line = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count() as u64 + 1;
    // The parser's whole error quotes the line, which may hold a secret.
    let settings: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        Error::usage(error.message().to_owned())
            .on_line(line(error.span().map_or(0, |it| it.start)))
    })?;
    let settings = settings.into_iter().sorted_by_key(|(key, _)| key.span().start);
    Ok(settings.map(|(key, value)| (line(key.span().start), key.into_inner(), value)).collect())
}

/// The words of a command line that give `arg` this `value`.
fn words_of(arg: &Arg, value: &Value) -> Result<Vec<String>, &'static str> {
    let is_optional = arg.get_num_args().is_some_and(|count| count.min_values() == 0);
    let word = |value: &Value| {
        let text = match (value, arg.get_long()) {
            (Value::Boolean(is_on), Some(flag)) if is_optional => {
                return Ok(is_on.then(|| format!("--{flag}")));
            }
            _ if !arg.get_action().takes_values() => return Err("expected true or false"),
            (Value::String(text), _) => text.clone(),
            (Value::Integer(number), _) => number.to_string(),
            (Value::Float(number), _) => number.to_string(),
            _ => return Err("expected a string or a number"),
        };
        Ok(Some(arg.get_long().map_or_else(|| text.clone(), |flag| format!("--{flag}={text}"))))
    };
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().map(word).flatten_ok().collect()
}

/// The first paragraph of clap's message, as one line.
fn cause_of(error: &clap::Error) -> String {
    if error.kind() == ErrorKind::UnknownArgument {
        return "expected no value that begins with a hyphen".into();
    }
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
    lines.map(str::trim).join(" ")
}
