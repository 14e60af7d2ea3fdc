//! `streamlearner evaluate`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{
    console::{self, counted},
    input::OrderArgs,
    model::ModelArgs,
    table::TableArgs,
};
use crate::{
    connector::{Files, NoticeKind, Opening, Writer},
    error::{Error, Result},
    evaluate::{
        Score,
        columns::FileScore,
        corpus::{self, Recording},
        evaluate_where, label_file,
    },
    format::{Encoder, OutputFormat},
    job::{Job, Models, cores, left_out, refuse_overwriting},
    model::{Emit, Finding},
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
    let mut job = Job { table: args.table.table()?, ..args.model.job() };
    args.order.fill(&mut job);
    let models = Models::load(&job, &console::messages())?;
    let mut others = [job.files_read(), args.labels.iter().cloned().collect()].concat();
    let mut recordings = corpus::find(&args.inputs, &others)?;
    if let Some(labels) = &args.labels {
        corpus::attach_labels(&mut recordings, labels)?.iter().for_each(console::warn);
    }
    others.extend(recordings.iter().map(|recording| recording.path.clone()));
    if let Some(path) = &args.output {
        refuse_overwriting("-o", path, &others)?;
    }

    let threads = (cores() / recordings.len()).max(1);
    let scores: Vec<_> =
        recordings.par_iter().map(|it| args.score(it, &job, &models, threads)).collect();
    let scores = scores.into_iter().collect::<Result<Vec<_>>>()?;
    let unlabelled: Vec<_> = recordings.iter().zip(&scores).filter(|it| it.1.is_none()).collect();
    if let Some((first, _)) = unlabelled.first() {
        let (count, column) = (counted(unlabelled.len() as u64, "file"), &args.label_column);
        if unlabelled.len() == recordings.len() {
            let cause = format!("there is no column {column:?}; give --labels or --label-column");
            return Err(Error::input(cause).at(first.path.display()));
        }
        let more = if unlabelled.len() > 1 { ", …" } else { "" };
        console::warn(format_args!(
            "left out {count} with no column {column:?}: {}{more}",
            first.name
        ));
    }
    let mut scores: Vec<_> = scores.into_iter().flatten().collect();
    let total: Score = scores.iter().map(|it| it.score.clone()).sum();
    models.report(&console::messages());
    if total.labels_outside() > 0 {
        console::warn(format_args!(
            "left out {} that no reading falls in; check their names, times and --timezone",
            counted(total.labels_outside(), "label")
        ));
    }
    scores.push(FileScore { file: "all".into(), score: total });
    args.write(scores)
}

impl Args {
    /// `None` for a recording that has no labels.
    fn score(
        &self,
        recording: &Recording,
        job: &Job,
        models: &Models,
        threads: usize,
    ) -> Result<Option<FileScore>> {
        let (mut table, column) = (job.table.clone(), &self.label_column);
        let in_order = |files| job.in_order(files, &console::messages());
        let labels = match &recording.labels {
            Some(labels) => labels.clone(),
            None => {
                let only = Files::builder().path(&recording.path).table(table.clone().only(column));
                table = table.ignore(column);
                let labels = label_file::from_column(in_order(only.open()?), column)?;
                let Some(labels) = labels else { return Ok(None) };
                labels
            }
        };
        let mut files = Files::builder().path(&recording.path).table(table).on_notice(|notice| {
            if notice.kind() == NoticeKind::Warning {
                console::warn(notice);
            }
        });
        if let Some(metadata) = &models.metadata {
            files = files.metadata(metadata.clone());
        }
        let files = files.open()?;
        let progress = files.progress();
        let emit = if self.every_anomaly { Emit::Scores } else { Emit::Trace };
        let detect = models.detect_with(|sensor| models.boxed(sensor), emit);
        let pipeline = models.ticking(Pipeline::builder()).threads(threads).operator(detect);
        let counts = |row: &Finding| self.every_anomaly || row.incident().is_some();
        let source = models.without_missing(in_order(files));
        let score = evaluate_where(pipeline, source, &labels, counts)?;
        for line in left_out(&progress) {
            console::warn(format_args!("{}: {line}", recording.name));
        }
        Ok(Some(FileScore { file: recording.name.clone(), score }))
    }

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
