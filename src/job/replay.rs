//! A job that only copies its readings to its outputs.

use super::{
    Rows,
    feed::{Needs, until},
    paths::url,
    session::Session,
};
use crate::{
    connector::Opening,
    error::{Error, Result},
    format::{READING_COLUMNS, debs::Metadata},
    runtime::{Pipeline, Sink, Source},
};

/// Says how many readings it copied.
pub(super) fn run(
    mut session: Session<'_>,
    pace: impl FnOnce(Box<dyn Source + '_>) -> Result<Box<dyn Source + '_>>,
) -> Result<u64> {
    let job = session.job;
    let no_triples = Some("readings are written as csv or jsonl; name one with --output-format");
    let rows = Rows { columns: READING_COLUMNS, readings: true, no_triples };
    session.check_formats(rows)?;
    if job
        .inputs
        .iter()
        .filter_map(|it| url(it))
        .any(|url| url.to_lowercase().starts_with("kafka:"))
    {
        return Err(Error::usage("only `detect` and `rules` read from Kafka"));
    }
    let metadata = job.metadata.as_ref().map(Metadata::open).transpose()?;
    let mut feed = session.open_feed(Needs { metadata: metadata.as_ref(), ..Needs::default() })?;
    let mut sinks = session.open_outputs(rows, Opening::default())?;

    // A stop does not wait for readings that are not yet due.
    let source = until(pace(Box::new(&mut feed.source))?, session.stop.clone());
    let copy = Pipeline::builder().round_robin(|reading| Some(reading.clone()));
    let outcome = session.start().and_then(|()| copy.run(source, &mut sinks));
    session.report_left_out();
    // The readings from before a bad row are still delivered.
    outcome.map(|summary| summary.results()).or_else(|error| sinks.save().and(Err(error)))
}
