//! A job that judges machines.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{
    Job, Models, Rows,
    feed::Needs,
    models::BuiltIn,
    session::Session,
    supervision::Lingering,
    training::{Pretrained, Trained},
    with_detector,
};
use crate::{
    connector::Opening,
    error::{Error, Result},
    metrics::Summary,
    model::{DetectionCounts, Emit, MACHINE_WARM_UP, MachineFinding},
    report::{
        AlertReport,
        text::{counted, number},
    },
    runtime::{Pipeline, Source, sink},
    state::Checkpoints,
};

impl Job {
    /// Refuses the settings that do not go with the job's kind of rows.
    pub(super) fn check_machine_settings(&self) -> Result<()> {
        let is_of_sensors = |pattern: &&String| !pattern.ends_with("/*") && *pattern != "*";
        let cause = if !self.judges_machines() {
            let given = [("--train-on", self.train_on.len()), ("--group", self.group.len())];
            let Some((flag, _)) = given.iter().find(|it| it.1 > 0) else { return Ok(()) };
            format!("{flag} needs --emit alerts or --emit machine-scores")
        } else if !self.train_on.is_empty() && self.tuning.train_for.is_some() {
            "--train-on and --train-for both say when learning stops; give one".into()
        } else if let Some(pattern) = self.reset.iter().find(is_of_sensors) {
            format!("a machine is reset as a whole: give --reset as 'MACHINE/*', not {pattern:?}")
        } else {
            return Ok(());
        };
        Err(Error::usage(cause))
    }
}

pub(super) fn run(session: Session<'_>, emit: Emit) -> Result<Summary> {
    let models = Models::load(session.job, &session.messages)?;
    with_detector!(models.kind, D => run_with::<D>(session, &models, emit))
}

fn run_with<D: BuiltIn>(mut session: Session<'_>, models: &Models, emit: Emit) -> Result<Summary> {
    let job = session.job;
    let no_triples = Some("N-Triples can only say anomalies; use --output-format csv or jsonl");
    let rows = Rows { columns: emit.columns(), readings: false, no_triples };
    session.check_formats(rows)?;
    job.check_report()?;
    let trained = Trained::on_files::<D>(&session, models)?;

    let (metadata, signature) = (models.metadata.as_ref(), models.signature());
    let mut feed = session.open_feed(Needs { metadata, signature, tuning: models.threshold() })?;
    let opening = Opening { append: feed.live, checkpointed: feed.checkpoints.is_some() };
    let mut page = job.report.as_ref().map(|path| (path, AlertReport::new(job.local_time())));
    let mut sinks = session.open_outputs(rows, opening)?;
    if let Some(own) = session.sink.take() {
        sinks = sinks.and(sink::filter_map(own, |row: MachineFinding| Some(row.into())));
    }
    let (mut made, is_supervised) = (emit, session.supervision.is_some());
    if page.is_some() || is_supervised {
        // A page needs every row, and the outputs only those that were asked for.
        let is_wanted = move |row: &MachineFinding| row.alert().is_some() == (emit == Emit::Alerts);
        let written = Arc::clone(session.status.written.insert(Arc::default()));
        let count = sink::for_each(move |_| _ = written.fetch_add(1, Relaxed));
        sinks = sinks.and_named("count".into(), count);
        (sinks, made) = (sinks.filtered(is_wanted), Emit::Trace);
    }
    if let Some((_, page)) = &mut page {
        sinks = sinks.and_named("--report".into(), page);
    }
    let mut attend = None;
    if let Some(supervision) = session.supervision.take() {
        sinks = sinks.and_named("supervisor".into(), sink::filter_map(supervision.sink, Some));
        attend = Some(supervision.attend);
    }

    let alerts = trained.alerts::<D>(job, models)?.emit(made).keep_mutes(is_supervised);
    let tally = alerts.counts();
    session.status.tally = Some(tally.clone());
    let operator =
        Pretrained { operator: alerts, trained: &trained, messages: session.messages.clone() };
    let pipeline = models.ticking(Pipeline::builder()).by_machine().operator(operator);
    let checkpoints = feed.checkpoints.map(Checkpoints::adopt_sensors::<D>);
    let outcome = {
        let source = models.without_missing(&mut feed.source);
        let (stop, has_ended) = (Arc::clone(&session.stop), Arc::clone(&session.status.has_ended));
        let source: &mut dyn Source = if is_supervised {
            &mut Lingering { source, stop, has_ended, messages: session.messages.clone() }
        } else {
            &mut { source }
        };
        session.run(pipeline, source, sinks, checkpoints, &mut |run| {
            attend.as_mut().map_or(Ok(false), |attend| attend(run))
        })
    };

    let left_out = session.report_input(&*feed.source);
    let written = page.map_or(Ok(()), |(path, page)| {
        session.write_report(path, &outcome, left_out, |notes, file| page.write_html(&notes, file))
    });
    let summary = outcome?;
    models.report(&session.messages);
    report(&session, &summary, &tally);
    written.map(|()| summary)
}

fn report(session: &Session<'_>, summary: &Summary, tally: &DetectionCounts) {
    if summary.readings() > 0 && !tally.any_machine_judged() {
        session.messages.warn(format_args!(
            "no machine got past warm-up and training, so none was judged as a whole: warm-up \
             takes {MACHINE_WARM_UP} rows, and the most for one machine was {}",
            counted(tally.most_rows(), "row"),
        ));
    }
    session.report_end(summary, "idle machine");
    session.messages.say(format_args!(
        "{}, {}, {} in {:.2} s ({} readings/s)",
        counted(summary.readings(), "reading"),
        counted(summary.sensors(), "machine"),
        counted(tally.alerts(), "alert"),
        summary.elapsed().as_secs_f64(),
        number(summary.rate() as u64),
    ));
}
