//! Pipelines go on from the checkpoints that the release's library saved.

use std::{fs, path::Path, time::Duration};

use streamlearner::{
    Operator, Pipeline, Reading, Sensor,
    cep::{
        self,
        Aggregate::{Average, Max, Percentile, Sum, Variance},
        Windowing,
    },
    connector::Files,
    model::{Adaptive, Debs, Detect, Emit, Finding, Parameters},
    state::Checkpoints,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::common::fixtures::{self, SEEN, rows};

/// Runs `operator` over files of these `days`, with its checkpoints in `state`.
fn run<O>(operator: O, days: &[&str], state: &Path) -> Vec<O::Output>
where
    O: Operator<State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
{
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mon.csv"), rows(0, SEEN)).unwrap();
    fs::write(folder.path().join("tue.csv"), rows(SEEN, 910)).unwrap();
    let mut results = Vec::new();
    let (paths, checkpoints) = (
        days.iter().map(|day| folder.path().join(format!("{day}.csv"))),
        Checkpoints::open(state, "my model").unwrap(),
    );
    let files = Files::builder().paths(paths).open().unwrap();
    Pipeline::builder()
        .operator(operator)
        .run_with_state(files, &mut results, checkpoints)
        .unwrap();
    results
}

/// The model may improve, so its results need not equal those of a fresh run.
#[test]
fn detect_with_adaptive_is_warm_counts_on_and_closes_its_open_incident() {
    let tuesday = |emit| {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().join("old");
        fixtures::restore("library-adaptive", &state);
        let detect = || Detect::new(|_| Ok(Adaptive::default())).emit(emit);
        assert_eq!(run(detect(), &["mon"], &state).len(), 0, "Monday's file is known");
        run(detect(), &["tue"], &state)
    };
    let scores = tuesday(Emit::Scores);
    assert_eq!(scores.len() as u64, 3 * (910 - SEEN));
    for finding in &scores[..3] {
        assert_eq!((finding.index(), finding.verdict().is_some()), (SEEN, true));
    }

    let incidents = tuesday(Emit::Incidents);
    let first = incidents.iter().find(|finding| finding.sensor().name() == "c").unwrap();
    let incident = first.incident().unwrap();
    assert_eq!((incident.is_open(), incident.start_index()), (false, 395));
    assert_eq!(first.incident_id().unwrap().to_string(), "facaa51db0fbcc67");
}

/// Sequences, coincidences and each kind of window, all of which are half full after Monday.
fn pattern()
-> impl Operator<State: Send + Serialize + DeserializeOwned, Output = Reading<Sensor, String>> + Sync
{
    let values = || cep::readings().map(Reading::value);
    let lasting = |seconds| Duration::from_secs(seconds);
    let sequences = values().sequence(|_: &[f64; 3]| true).map(|it| format!("sequence {it:?}"));
    let pairs = (values().filter(|&value| value > 15.0))
        .together(values().filter(|&value| value < 2.0), lasting(600))
        .map(|it| format!("pair {it:?}"));
    let sliding = values()
        .aggregates([Average, Max, Variance, Percentile(90.0)], Windowing::sliding(lasting(20)))
        .map(|it| format!("sliding {it:?}"));
    let tumbling =
        values().aggregate(Sum, Windowing::tumbling(50)).map(|it| format!("tumbling {it}"));
    sequences.or(pairs).or(sliding).or(tumbling)
}

/// A pattern on either side of a detector.
fn pattern_around_debs()
-> impl Operator<State: Send + Serialize + DeserializeOwned, Output = Reading<Sensor, String>> + Sync
{
    let averages = cep::readings().map(Reading::value).aggregate(Average, Windowing::tumbling(4));
    let detect = Detect::new(|_| Ok(Debs::new(Parameters::default()))).emit(Emit::Scores);
    let scores = cep::events().map(Finding::score).sequence(|_: &[f64; 2]| true);
    scores.map(|it| format!("scores {it:?}")).after(averages.before(detect))
}

/// Asserts that each kind of match goes on from the fixture `name` as from this build's own state.
fn assert_goes_on<O>(name: &str, operator: impl Fn() -> O, kinds: &[&str])
where
    O: Operator<State: Send + Serialize + DeserializeOwned, Output = Reading<Sensor, String>>
        + Sync,
{
    let folder = tempfile::tempdir().unwrap();
    let states = ["old", "new", "none"].map(|state| folder.path().join(state));
    fixtures::restore(name, &states[0]);
    run(operator(), &["mon"], &states[1]);
    let [old, new, none] = states.map(|state| run(operator(), &["tue"], &state));
    assert_eq!(old, new);
    for kind in kinds {
        let [old, none] = [&old, &none].map(|matches| {
            Vec::from_iter(matches.iter().filter(|found| found.value_ref().starts_with(kind)))
        });
        assert_ne!(old, none, "{kind} needs what was seen on Monday");
    }
}

#[test]
fn a_pattern_completes_its_half_finished_matches() {
    assert_goes_on("library-pattern", pattern, &["sequence", "pair", "sliding", "tumbling"]);
    assert_goes_on("library-pattern-around-debs", pattern_around_debs, &["scores"]);
}
