//! A job that runs a detector.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{Models, Rows, feed::Needs, session::Session, with_detector};
use crate::{
    connector::Opening,
    error::{Error, Result},
    metrics::Summary,
    model::{DetectionCounts, Emit, Finding},
    report::{
        Report,
        text::{counted, number},
    },
    runtime::{
        Pipeline,
        sink::{self, Tee},
    },
};

pub(super) fn run(mut session: Session<'_>) -> Result<Summary> {
    let job = session.job;
    let models = Models::load(job, &session.messages)?;
    let emit = job.emit.unwrap_or(models.default_rows());
    if matches!(emit, Emit::Anomalies | Emit::Scores) && models.shortest_silence().is_some() {
        return Err(Error::usage("a silence is an incident: use --emit incidents"));
    }
    let no_scores = "N-Triples can only say anomalies; use --output-format csv or jsonl for scores";
    let no_triples = (emit == Emit::Scores).then_some(no_scores);
    let rows = Rows { columns: emit.columns(), readings: false, no_triples };
    session.check_formats(rows)?;
    job.check_report()?;

    let (metadata, signature) = (models.metadata.as_ref(), models.signature());
    let mut page = job
        .report
        .as_ref()
        .map(|path| (path, Report::new(signature.to_string()).in_zone(job.local_time())));
    let mut feed = session.open_feed(Needs { metadata, signature, tuning: models.threshold() })?;
    let opening = Opening { append: feed.live, checkpointed: feed.checkpoints.is_some() };
    let mut sinks = session.open_outputs(rows, opening)?;
    if let Some(own) = session.sink.take() {
        sinks = sinks.and(sink::filter_map(own, |finding: Finding| Some(finding.into())));
    }
    let mut made = emit;
    if let Some((_, page)) = &mut page {
        // The page needs every reading, and the outputs only the rows that were asked for.
        let written = Arc::clone(session.status.written.insert(Arc::default()));
        let gather = move |finding: Finding| {
            page.add(&finding);
            let is_wanted = is_among(&finding, emit);
            written.fetch_add(is_wanted.into(), Relaxed);
            is_wanted.then_some(finding)
        };
        (sinks, made) = (Tee::new().and(sink::filter_map(Box::new(sinks), gather)), Emit::Trace);
    }

    let outcome = with_detector!(models.kind, D => {
        let detect = models.detect::<D>(made);
        session.status.tally = Some(detect.counts());
        let pipeline = models.ticking(Pipeline::builder()).operator(detect);
        let source = &mut models.without_missing(&mut feed.source);
        session.run(pipeline, source, sinks, feed.checkpoints, &mut |_| Ok(false))
    });

    let left_out = session.report_input(&*feed.source);
    let written = page.map_or(Ok(()), |(path, mut page)| {
        session.write_report(path, &outcome, left_out, |warnings, file| {
            warnings.into_iter().for_each(|warning| page.warn(warning));
            page.write_html(file)
        })
    });
    let summary = outcome?;
    report(&session, &summary, &session.status.tally.clone().unwrap_or_default(), &models, emit);
    written.map(|()| summary)
}

/// Whether a row of a trace is one of those that `emit` makes.
fn is_among(finding: &Finding, emit: Emit) -> bool {
    match (emit, finding.incident()) {
        (Emit::Trace, _) | (Emit::Incidents, Some(_)) | (Emit::Scores, None) => true,
        (Emit::Anomalies, None) => finding.verdict().is_some_and(|verdict| verdict.is_anomaly()),
        _ => false,
    }
}

fn report(
    session: &Session<'_>,
    summary: &Summary,
    tally: &DetectionCounts,
    models: &Models,
    emit: Emit,
) {
    let messages = &session.messages;
    models.report(messages);
    if summary.readings() > 0 && !tally.any_judged() {
        messages.warn(format_args!(
            "no sensor got past warm-up, so nothing was judged: that takes {}, and the most for \
             one sensor was {}",
            models.warm_up(),
            counted(tally.longest_warm_up(), "reading"),
        ));
    }
    session.report_end(summary, "idle sensor");
    messages.say(format_args!(
        "{}, {}, {} in {:.2} s ({} readings/s)",
        counted(summary.readings(), "reading"),
        counted(summary.sensors(), "sensor"),
        match emit {
            Emit::Incidents => counted(tally.incidents(), "incident"),
            _ => counted(tally.anomalies(), "anomaly"),
        },
        summary.elapsed().as_secs_f64(),
        number(summary.rate() as u64),
    ));
}
