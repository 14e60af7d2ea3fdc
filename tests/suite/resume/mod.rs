//! Files that change between runs with `--state`: every row is learnt exactly once.

#[cfg(feature = "cli")]
mod command;
mod property;
