//! Wires the rules to a job's input and outputs, and says what they left out.

use std::{path::Path, sync::atomic::Ordering::Relaxed, time::Duration};

use super::{reload::RulesText, stage::RuleStage};
use crate::{
    cep::{
        RuleResult,
        rules::{Counts, RuleSet, Rules},
    },
    connector::Opening,
    error::{Error, Result},
    event::Sensor,
    format::OF_RULES,
    job::{Messages, Rows, feed::Needs, session::Session},
    metrics::Summary,
    report::text::{counted, number},
    runtime::{FanOut, Pipeline, sink},
    state::Signature,
};

const SECOND: Duration = Duration::from_secs(1);

pub(in crate::job) fn run(mut session: Session<'_>, place: &Path) -> Result<Summary> {
    let (job, messages) = (session.job, session.messages.clone());
    let of_detectors = job.model.is_some() || job.overrides.is_some() || job.emit.is_some();
    if of_detectors || job.metadata.is_some() || job.report.is_some() {
        let cause = "a job with rules can have no model, metadata, overrides, emit or report";
        return Err(Error::usage(cause));
    }
    let no_triples = Some("output-format must be csv or jsonl for rules, found ntriples");
    let rows = Rows { columns: OF_RULES, readings: false, no_triples };
    session.check_formats(rows)?;

    let text = RulesText::open(place, &messages)?;
    let signature = Signature::default().with("model", "rules");
    let mut feed = session.open_feed(Needs { signature, ..Needs::default() })?;
    let rules = Rules::new(move |group| {
        messages
            .warn(format_args!("{group}: a result is not finite; such are counted and left out"));
    });
    let mut stage = RuleStage::new(text, rules.clone(), &session, feed.partitions)?;
    // A Kafka group's checkpoints are those of partitions, so they do not hold the rules.
    let saved = feed.checkpoints.is_some() && feed.partitions.is_none();
    let tick = tick(stage.preview(saved)?.as_ref(), feed.live);

    let opening = Opening { append: feed.live, checkpointed: feed.checkpoints.is_some() };
    let mut sinks = session.open_outputs(rows, opening)?;
    if let Some(own) = session.sink.take() {
        sinks = sinks.and(sink::filter_map(own, |result: RuleResult| Some(result.into())));
    }
    let pipeline = Pipeline::builder_for().clock_by(|group: &Sensor| group.machine().to_owned());
    let pipeline = pipeline.tick(tick).operator(rules.clone());
    let outcome = session.run(
        pipeline,
        &mut stage.after(&mut feed.source),
        sinks,
        feed.checkpoints,
        &mut |_| Ok(false),
    );

    session.report_input(&*feed.source);
    report(&session.messages, &rules.counts, stage.unlabelled);
    let summary = outcome?;
    for rule in rules.unmatched().iter().filter(|_| stage.events > 0) {
        session.messages.warn(format_args!("the names in the rule {rule:?} matched no event"));
    }
    session.report_end(&summary, "idle group");
    let seconds = summary.elapsed().as_secs_f64();
    session.messages.say(format_args!(
        "{}, {} in {seconds:.2} s ({} events/s)",
        counted(stage.events, "event"),
        counted(summary.results(), "result"),
        number((stage.events as f64 / seconds) as u64),
    ));
    Ok(summary)
}

/// How often groups are told the time. On live input the rules may yet change to shorter windows.
fn tick(rules: Option<&RuleSet>, live: bool) -> Duration {
    let tick = rules.and_then(RuleSet::deadline).map_or(SECOND, |shortest| shortest / 4);
    if live { tick.min(SECOND) } else { tick }.max(Duration::from_millis(10))
}

fn report(messages: &Messages, counts: &Counts, unlabelled: u64) {
    let Counts { not_finite, incomplete, too_soon, late, dropped } = counts;
    let full = "left out of windows: not finite, or the window was full";
    for (count, noun, what) in [
        (not_finite.load(Relaxed), "result", "left out: not finite"),
        (dropped.load(Relaxed), "number", full),
        (late.load(Relaxed), "event", "came late for a window, and counted as on time"),
        (unlabelled, "event", "left out of a rule: the machine has no label"),
    ] {
        if count > 0 {
            messages.warn(format_args!("{} {what}", counted(count, noun)));
        }
    }
    for (count, why) in [(incomplete, "a stream had no value"), (too_soon, "sooner than `every`")] {
        if let count @ 1.. = count.load(Relaxed) {
            messages.say(format_args!("{} left out: {why}", counted(count, "result")));
        }
    }
}
