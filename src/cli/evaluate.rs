//! `streamlearner evaluate`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{console, input::OrderArgs, model::ModelArgs, table::TableArgs};
use crate::{
    connector::{Opening, Writer},
    error::Result,
    evaluate::columns::FileScore,
    format::{Encoder, OutputFormat},
    job::{Evaluation, Job, refuse_overwriting},
    runtime::Sink,
};

/// Score a detector against labelled data
///
/// Each file is run by itself, with fresh models. An incident counts as one alarm, when it opens.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Folders of recordings, or single files
    #[arg(value_name = "DIR", required = true)]
    inputs: Vec<PathBuf>,

    /// NAB's windows as JSON, or CSV with start, end and optionally file, machine and sensor, as
    /// `generate` writes it
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,

    /// Without --labels: the column of the data that is not 0 while something is wrong
    #[arg(long, value_name = "COLUMN", default_value = "anomaly", conflicts_with = "labels")]
    label_column: String,

    /// Count every anomalous reading as an alarm, not each incident
    #[arg(long)]
    every_anomaly: bool,

    /// Write the scores here, as CSV or by the extension as JSON Lines
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write CSV or JSON Lines, in place of the table
    #[arg(long, value_name = "FORMAT", value_parser = ["csv", "jsonl"])]
    output_format: Option<String>,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    table: TableArgs,

    #[command(flatten)]
    order: OrderArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut job =
        Job { inputs: args.inputs.clone(), table: args.table.table()?, ..args.model.job() };
    args.order.fill(&mut job);
    let evaluation = Evaluation {
        job: &job,
        labels: args.labels.clone(),
        label_column: &args.label_column,
        every_anomaly: args.every_anomaly,
        messages: console::messages(),
        stop: Arc::default(),
    };
    let output = args.output.as_ref();
    args.write(
        evaluation.run(|read| output.map_or(Ok(()), |it| refuse_overwriting("-o", it, read)))?,
    )
}

impl Args {
    fn write(&self, scores: Vec<FileScore>) -> Result<()> {
        let json = |path: &Path| OutputFormat::of_path(path) == Some(OutputFormat::Jsonl);
        let format = match (self.output_format.as_deref(), self.output.as_deref()) {
            (None, None) => return Ok(write!(io::stdout(), "{}", FileScore::table(&scores))?),
            (Some("jsonl"), _) => OutputFormat::Jsonl,
            (None, Some(path)) if json(path) => OutputFormat::Jsonl,
            _ => OutputFormat::Csv,
        };
        let encoder = Encoder::new(format, &FileScore::columns());
        let mut writer = match &self.output {
            Some(path) => Writer::file(path, Opening::default(), encoder)?,
            None => Writer::stdout(encoder),
        };
        scores.into_iter().try_for_each(|score| writer.write(score))?;
        Sink::<FileScore>::flush(&mut writer)
    }
}
