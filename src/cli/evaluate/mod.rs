//! `streamlearner evaluate`.

mod corpus;
mod table;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::{corpus::Recording, table::Line};
use super::{
    console::{self, counted},
    input,
    model::{ModelArgs, Models},
    order::OrderArgs,
    output::refuse_overwriting,
    runtime::cores,
    table::TableArgs,
};
use crate::{
    connector::{Files, FilesBuilder, NoticeKind, Opening, Writer},
    error::{Error, Result},
    evaluate::{Score, evaluate, label_file},
    format::{Encoder, OutputFormat},
    model::Emit,
    runtime::{Pipeline, Sink},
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
    let models = args.model.load()?;
    let mut others: Vec<_> = args.model.paths().chain(&args.labels).cloned().collect();
    let recordings = corpus::find(&args.inputs, &others, args.labels.as_deref())?;
    others.extend(recordings.iter().map(|recording| recording.path.clone()));
    args.output.iter().try_for_each(|path| refuse_overwriting("-o", path, &others))?;

    let threads = (cores() / recordings.len()).max(1);
    let scores: Vec<_> = recordings.par_iter().map(|it| args.score(it, &models, threads)).collect();
    let mut lines = Vec::new();
    for (recording, score) in recordings.into_iter().zip(scores) {
        lines.push(Line { file: recording.name, score: score? });
    }
    let score: Score = lines.iter().map(|line| line.score.clone()).sum();
    models.warn_of_unmatched();
    if score.labels_outside() > 0 {
        console::warn(format_args!(
            "left out {} that no reading falls in; check their names, times and --timezone",
            counted(score.labels_outside(), "label")
        ));
    }
    lines.push(Line { file: "all".into(), score });
    args.write(lines)
}

impl Args {
    fn score(&self, recording: &Recording, models: &Models, threads: usize) -> Result<Score> {
        let (mut table, column) = (self.table.table()?, &self.label_column);
        let labels = match &recording.labels {
            Some(labels) => labels.clone(),
            None => {
                let only = Files::builder().path(&recording.path).table(table.clone().only(column));
                table = table.ignore(column);
                label_file::from_column(self.order.apply(only.open()?), column).map_err(
                    |cause| {
                        Error::input(format!(
                            "cannot read labels from the column {column:?} ({cause}); \
                         give --labels or --label-column"
                        ))
                    },
                )?
            }
        };
        let files = Files::builder().path(&recording.path).table(table).on_notice(|notice| {
            if notice.kind() == NoticeKind::Warning {
                console::warn(notice);
            }
        });
        let files =
            models.metadata.clone().into_iter().fold(files, FilesBuilder::metadata).open()?;
        let progress = files.progress();
        let emit = if self.every_anomaly { Emit::Anomalies } else { Emit::Incidents };
        let pipeline = models.tick().into_iter().fold(Pipeline::builder(), Pipeline::tick);
        let pipeline = pipeline.threads(threads).operator(models.detect(emit));
        let score = evaluate(pipeline, self.order.apply(files), &labels)?;
        for line in input::left_out(&progress) {
            console::warn(format_args!("{}: {line}", recording.name));
        }
        Ok(score)
    }

    fn write(&self, lines: Vec<Line>) -> Result<()> {
        let json = |path: &Path| OutputFormat::of_path(path) == Some(OutputFormat::Jsonl);
        let format = match (self.output_format.as_deref(), self.output.as_deref()) {
            (None, None) => return table::print(&lines),
            (Some("jsonl"), _) => OutputFormat::Jsonl,
            (None, Some(path)) if json(path) => OutputFormat::Jsonl,
            _ => OutputFormat::Csv,
        };
        let encoder = Encoder::new(format, table::COLUMNS);
        let mut writer = match &self.output {
            Some(path) => Writer::file(path, Opening::default(), encoder)?,
            None => Writer::stdout(encoder),
        };
        lines.into_iter().try_for_each(|line| writer.write(line))?;
        Sink::<Line>::flush(&mut writer)
    }
}
