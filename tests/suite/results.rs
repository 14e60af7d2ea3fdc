//! Label files, reports and serialised results, through the library alone.

use std::fs;

use serde_json::json;
use streamlearner::{
    Batch, Flow, Pipeline, Reading, Result, Sensor, Source, Timestamp,
    evaluate::{Label, evaluate, read_labels},
    generate::Factory,
    model::{Adaptive, Detect, Emit, Finding},
    report::Report,
    sink,
};

fn span(start: i64, end: i64) -> Label {
    Label::new(Timestamp::from_secs(start), Timestamp::from_secs(end))
}

fn findings(emit: Emit) -> Vec<Finding> {
    let (detect, mut found) = (Detect::new(|_| Ok(Adaptive::default())).emit(emit), Vec::new());
    let factory = Factory::builder().build().unwrap();
    Pipeline::builder().operator(detect).run(factory, &mut found).unwrap();
    found
}

#[test]
fn a_recording_gets_its_own_labels_and_those_for_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("labels.csv");
    let row = |file, minute| format!("{file},1970-01-01 00:0{minute},1970-01-01 00:09\n");
    let named = format!("file,start,end\n{}{}", row("press/a.csv", 1), row("b.csv", 2));

    fs::write(&path, &named).unwrap();
    assert_eq!(read_labels(&path, "data/press/a.csv").unwrap(), [span(60, 540)]);
    let error = read_labels(&path, "oven/a.csv").unwrap_err().to_string();
    assert!(error.contains("labels.csv: it labels only other files"), "{error}");

    fs::write(&path, named + &row("", 3)).unwrap();
    assert_eq!(read_labels(&path, "b.csv").unwrap(), [span(180, 540), span(120, 540)]);
}

#[test]
fn a_trace_holds_both_scores_and_incidents_and_makes_a_report() {
    let ids = |rows: &[Finding]| rows.iter().map(Finding::id).collect::<Vec<_>>();
    let trace = findings(Emit::Trace);
    let (incidents, scores): (Vec<_>, Vec<_>) =
        trace.iter().cloned().partition(|row| row.incident().is_some());
    assert_eq!(ids(&incidents), ids(&findings(Emit::Incidents)));
    assert_eq!(ids(&scores), ids(&findings(Emit::Scores)));

    let (mut report, mut page) = (Report::new("a <b>old run"), Vec::new());
    trace.into_iter().try_for_each(|row| streamlearner::Sink::write(&mut report, row)).unwrap();
    report.write_html(&mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    for words in ["a &#60;b&#62;old run", "<dd>8,000</dd>", "<figure id=s0>"] {
        assert!(page.contains(words), "{words}");
    }
}

/// Gives one reading, and no more until that is committed, as a broker might.
struct Acknowledged(i64);

impl Source for Acknowledged {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        batch.push(Reading::new(Sensor::new("m", "a"), Timestamp::from_secs(self.0), 0.0));
        Ok(if self.0 < 3 { Flow::Commit } else { Flow::End })
    }

    fn commit(&mut self) -> Result<()> {
        self.0 += 1;
        Ok(())
    }
}

#[test]
fn a_source_that_is_evaluated_gets_its_commits_and_the_score_serialises() {
    let pipeline = Pipeline::builder().model(|_| ()).train(|(), _| ()).predict(|(), reading| {
        (reading.time() == Timestamp::from_secs(2)).then(|| reading.clone())
    });
    let score = json!(evaluate(pipeline, Acknowledged(0), &[span(1, 3)]).unwrap());
    let figures = ["readings", "found", "precision", "delay_s"].map(|name| score[name].clone());
    assert_eq!(figures, [json!(4), json!(1), json!(1.0), json!(1.0)]);
    assert_eq!(score.as_object().unwrap().len(), 14);
}

#[test]
fn a_summary_serialises() {
    let pipeline = Pipeline::builder().round_robin(|reading| Some(reading.value()));
    let summary = pipeline.run(Factory::builder().rows(10).build().unwrap(), sink::for_each(drop));
    let summary = json!(summary.unwrap());
    assert_eq!([&summary["readings"], &summary["results"]], [80, 80]);
    assert_eq!(summary["parts"][1]["name"], "tube 1");
}
