//! Checks the guesses that were made from a table's first row against the rows that follow.
//!
//! A [`Sample`] of rows is gathered ahead of the reader. `outcome` reads it by each guess, and
//! takes the next guess where the result is absurd. `series` looks for the columns that tell series
//! apart, `time` for a time that the first row hid, and `words` for columns that hold states.

mod outcome;
mod sample;
mod series;
#[cfg(test)]
mod tests;
mod time;
mod words;

pub(super) use self::{
    outcome::{MANY_SENSORS, check},
    sample::Sample,
    time::is_hour,
};
