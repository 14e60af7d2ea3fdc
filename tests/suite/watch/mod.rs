//! `watch`, by its API. The page itself is tested in a browser, in `tests/external`.

#![cfg(feature = "cli")]

mod access;
mod actions;
mod config;
mod folder;
mod notify;
mod views;
