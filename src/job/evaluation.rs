//! Scores a job's detector against labelled recordings.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use rayon::prelude::*;

use super::{Job, Messages, Models, feed::until, left_out};
use crate::{
    connector::{Files, NoticeKind},
    error::{Error, Result},
    evaluate::{
        Score,
        columns::FileScore,
        corpus::{self, Recording},
        evaluate_where, label_file,
    },
    metrics::cores,
    model::{Emit, Finding},
    report::text::counted,
    runtime::Pipeline,
};

/// Each of the job's inputs, or each data file in those that are folders, is run by itself.
pub(crate) struct Evaluation<'a> {
    pub(crate) job: &'a Job,
    /// A file of labels. Without one, they are in this column of the data.
    pub(crate) labels: Option<PathBuf>,
    pub(crate) label_column: &'a str,
    /// Whether every anomalous reading is an alarm, and not each incident.
    pub(crate) every_anomaly: bool,
    pub(crate) messages: Messages,
    pub(crate) stop: Arc<AtomicBool>,
}

impl Evaluation<'_> {
    /// Each recording's score, and then that of `all`. Before any is read, `check` is shown all the
    /// files that will be.
    pub(crate) fn run(
        &self,
        check: impl FnOnce(&[PathBuf]) -> Result<()>,
    ) -> Result<Vec<FileScore>> {
        let Self { job, labels, label_column: column, messages, .. } = self;
        let models = Models::load(job, messages)?;
        let mut files: Vec<_> =
            [&job.metadata, &job.overrides, labels].into_iter().flatten().cloned().collect();
        let mut recordings = match &job.inputs[..] {
            [path] if job.in_memory.contains_key(path) => {
                vec![Recording {
                    path: path.clone(),
                    name: path.display().to_string(),
                    labels: None,
                }]
            }
            inputs => corpus::find(inputs, &files)?,
        };
        if let Some(labels) = labels {
            corpus::attach_labels(&mut recordings, labels)?.iter().for_each(|it| messages.warn(it));
        }
        files.extend(recordings.iter().map(|recording| recording.path.clone()));
        check(&files)?;

        let threads = (cores() / recordings.len()).max(1);
        let scores: Vec<_> =
            recordings.par_iter().map(|it| self.score(it, &models, threads)).collect();
        let scores = scores.into_iter().collect::<Result<Vec<_>>>()?;
        let unlabelled: Vec<_> =
            recordings.iter().zip(&scores).filter(|it| it.1.is_none()).collect();
        if let Some((first, _)) = unlabelled.first() {
            if unlabelled.len() == recordings.len() {
                let cause =
                    format!("there is no column {column:?}; give --labels or --label-column");
                return Err(Error::input(cause).at(first.path.display()));
            }
            let count = counted(unlabelled.len() as u64, "file");
            let (name, more) = (&first.name, if unlabelled.len() > 1 { ", …" } else { "" });
            messages.warn(format_args!("left out {count} with no column {column:?}: {name}{more}"));
        }
        let mut scores: Vec<_> = scores.into_iter().flatten().collect();
        let total: Score = scores.iter().map(|it| it.score.clone()).sum();
        models.report(messages);
        if total.labels_outside() > 0 {
            messages.warn(format_args!(
                "left out {} that no reading falls in; check their names, times and --timezone",
                counted(total.labels_outside(), "label")
            ));
        }
        scores.push(FileScore { file: "all".into(), score: total });
        Ok(scores)
    }

    /// `None` for a recording that has no labels.
    fn score(
        &self,
        recording: &Recording,
        models: &Models,
        threads: usize,
    ) -> Result<Option<FileScore>> {
        let Self { job, label_column: column, messages, .. } = self;
        let mut table = job.table.clone();
        let input = || Files::builder().input(&recording.path, &job.in_memory);
        let in_order = |files| until(job.in_order(files, messages), Arc::clone(&self.stop));
        let labels = match &recording.labels {
            Some(labels) => labels.clone(),
            None => {
                let only = input().table(table.clone().only(column));
                table = table.ignore(*column);
                let labels = label_file::from_column(in_order(only.open()?), column)?;
                let Some(labels) = labels else { return Ok(None) };
                labels
            }
        };
        let warnings = messages.clone();
        let mut files = input().table(table).on_notice(move |notice| {
            if notice.kind() == NoticeKind::Warning {
                warnings.warn(notice);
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
            messages.warn(format_args!("{}: {line}", recording.name));
        }
        Ok(Some(FileScore { file: recording.name.clone(), score }))
    }
}
