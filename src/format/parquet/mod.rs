//! Parquet files, as rows for [`table`](super::table). Only a page of each column is in memory.

mod budget;
mod column;
mod contents;
mod delta;
mod dictionary;
mod kind;
mod open;
mod pages;
mod rows;
mod text;

pub(super) use self::{open::open, text::convert};
