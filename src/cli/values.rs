//! Parsers for the values of flags.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

pub(super) use crate::job::text::positive_duration;

/// Parses one of some words, which the help then lists. Each is `word`, or `word: its meaning`.
pub(super) fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    let possible = |choice: &'static str| match choice.split_once(": ") {
        Some((word, meaning)) => PossibleValue::new(word).help(meaning),
        None => PossibleValue::new(choice),
    };
    PossibleValuesParser::new(choices.iter().map(|choice| possible(choice.0))).map(move |given| {
        let chosen = choices.iter().find(|choice| possible(choice.0).get_name() == given);
        chosen.expect("clap has checked the word").1
    })
}

/// How arrivals are spaced.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Spacing {
    /// Evenly
    Fixed,
    /// At random, each independent of the others
    Poisson,
}

pub(super) fn above_zero(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or("expected a number above 0")
}
