//! Measures a job's detector over windows, clusters and threads.

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use itertools::Itertools;

use super::{Job, Messages, ModelKind, Models, feed::until, left_out, with_detector};
use crate::{
    capacity::{
        Throughput,
        sweep::{
            Sweep,
            case::{self, Case},
        },
    },
    connector::InOrder,
    error::{Error, ErrorKind, Result},
    event::Reading,
    metrics::cores,
    model::Window,
    report::text::counted,
    runtime::{Batch, Flow, Source, sink},
};

/// Every window has more readings than clusters, so that there is something to cluster.
const WINDOWS: [Window; 3] = [Window::Count(20), Window::Count(100), Window::Count(500)];
const CLUSTERS: [usize; 3] = [2, 4, 8];

/// A sweep over the job's inputs, or else over generated data. An empty list stands for the usual.
pub(crate) struct SweepPlan<'a> {
    pub(crate) job: &'a Job,
    /// In place of the job's own.
    pub(crate) models: &'a [ModelKind],
    pub(crate) windows: &'a [Window],
    pub(crate) clusters: &'a [usize],
    pub(crate) threads: &'a [usize],
    pub(crate) repeats: usize,
    pub(crate) run_time: Duration,
    pub(crate) max_readings: usize,
    pub(crate) messages: Messages,
    pub(crate) stop: Arc<AtomicBool>,
}

impl SweepPlan<'_> {
    /// Every case to measure, with its models. There is at least one.
    pub(crate) fn cases(&self) -> Result<Vec<(Case, Models)>> {
        let given = self.models.iter().unique_by(|kind| kind.to_string()).copied().map(Some);
        let kinds = if self.models.is_empty() { vec![self.job.model] } else { given.collect() };
        let of_kind = |model| self.cases_of(&Job { model, ..self.job.clone() });
        kinds.into_iter().map(of_kind).flatten_ok().collect()
    }

    fn cases_of(&self, job: &Job) -> Result<Vec<(Case, Models)>> {
        let models = Models::load(job, &self.messages)?;
        if models.kind == ModelKind::Adaptive {
            return Ok(vec![(Case::default(), models)]);
        }
        let windows = if self.windows.is_empty() { &WINDOWS } else { self.windows };
        let clusters = match self.clusters {
            [] if models.metadata.is_some() => vec![None],
            [] => CLUSTERS.map(Some).into(),
            given => given.iter().copied().map(Some).collect(),
        };
        let with_models = |case: Case| Ok((case, models.resized(case.warm_up(), case.clusters)?));
        Case::grid(windows, &clusters)?.into_iter().map(with_models).collect()
    }

    /// Measures its `cases`, and calls `on_case` after each.
    pub(crate) fn run(&self, cases: &[(Case, Models)], mut on_case: impl FnMut()) -> Result<Sweep> {
        let (first, is_generated) = (&cases[0].1, self.job.inputs.is_empty());
        let readings = match &first.metadata {
            _ if !is_generated => self.read(first)?,
            None => case::generate(&cases.iter().map(|it| it.0).collect_vec(), self.max_readings)?,
            Some(_) => return Err(Error::usage("--metadata needs its INPUT")),
        };
        let throughput = Throughput::new(&readings).threads(self.threads()).repeats(self.repeats);
        let (mut sweep, mut too_short) = (Sweep::new(&self.input_name()), Vec::new());
        for (case, models) in cases {
            let throughput = throughput.clone().run_time(self.run_time).warm_up(case.warm_up());
            let rates = with_detector!(models.kind, D => throughput.measure(|pipeline, source| {
                let (detect, stop) = (models.detect::<D>(models.default_rows()), Arc::clone(&self.stop));
                models.ticking(pipeline).operator(detect).run(until(source, stop), sink::for_each(drop))
            }));
            match rates {
                Ok(rates) => sweep.add(&models.kind.to_string(), case.window, case.clusters, rates),
                Err(error) if error.kind() == ErrorKind::Input => too_short.push(error),
                Err(error) => return Err(error),
            }
            on_case();
        }
        if sweep.is_empty() {
            return Err(too_short.remove(0));
        }
        too_short.iter().map(Error::to_string).unique().for_each(|line| self.messages.warn(line));
        sweep.warnings().for_each(|warning| self.messages.warn(warning));
        Ok(sweep)
    }

    fn input_name(&self) -> String {
        let name = |path: &Path| match path.file_name() {
            _ if path == "-" => "standard input".to_owned(),
            name => name.unwrap_or_default().display().to_string(),
        };
        match &self.job.inputs[..] {
            [] => "generated data".to_owned(),
            [only] => name(only),
            [first, others @ ..] => format!("{} and {} more", name(first), others.len()),
        }
    }

    /// The numbers of threads to sweep, fewest first.
    fn threads(&self) -> impl Iterator<Item = usize> {
        let usual = (0..=cores().ilog2()).map(|power| 1 << power).chain([cores()]).collect();
        let threads = if self.threads.is_empty() { usual } else { self.threads.to_vec() };
        threads.into_iter().sorted().dedup()
    }

    fn read(&self, models: &Models) -> Result<Vec<Reading>> {
        let Self { job, messages, max_readings: most, .. } = self;
        job.check_paths()?;
        let files = job.open_files(models.metadata.as_ref(), messages)?;
        let (progress, mut batch) = (files.progress(), Batch::new(1 << 12));
        let mut source = until(InOrder::new(files), Arc::clone(&self.stop));
        let (mut readings, mut flow) = (Vec::new(), Flow::More);
        while flow != Flow::End && readings.len() <= *most {
            flow = source.fill(&mut batch)?;
            readings.extend(batch.drain());
        }
        left_out(&progress).for_each(|line| messages.warn(line));
        if readings.len() > *most {
            readings.truncate(*most);
            let taken = counted(*most as u64, "reading");
            messages.say(format_args!("using the first {taken}; --max-readings takes more"));
        }
        Ok(readings)
    }
}
