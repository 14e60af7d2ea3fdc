//! The tests that need something beside this checkout: reference data, a broker or a browser.

#[path = "../common/mod.rs"]
mod common;

mod brokers;
mod conformance;
mod kafka;
mod labelled;
