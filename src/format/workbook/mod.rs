//! Excel workbooks: `.xlsx`, `.xlsm` and `.xls`.
//!
//! A sheet has titles, rows of units and numbers typed as text, just as the CSV that is saved from
//! it. So `sheet` writes it as CSV, with every digit and with ISO dates, for the decoder of text.

mod bounds;
mod csv;
mod sheet;

pub(super) use sheet::convert;
