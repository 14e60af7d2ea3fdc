//! Pipelines go on from stored checkpoints of each format, a program's or the command's.

use std::{fmt::Debug, fs, path::Path, time::Duration};

use streamlearner::{
    Operator, Pipeline, Reading, Result, Sensor, Source,
    cep::{
        self,
        Aggregate::{Average, Max, Percentile, Sum, Variance},
        Windowing,
    },
    connector::{Files, InOrder},
    model::{Adaptive, Debs, Detect, Emit, Finding, Parameters},
    state::Checkpoints,
};

use serde::{Serialize, de::DeserializeOwned};
use tempfile::TempDir;

use crate::common::fixtures::{Format, SEEN, in_each_format, rows};

/// The files of the days, and the state folders `old`, which holds a fixture, `new` and `none`.
struct Upgrade(TempDir);

impl Upgrade {
    fn new(format: Format, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("mon.csv"), rows(0, SEEN)).unwrap();
        fs::write(folder.path().join("tue.csv"), rows(SEEN, 910)).unwrap();
        format.restore(name, folder.path().join("old"));
        Self(folder)
    }

    fn file(&self, name: &str) -> Files {
        Files::builder().paths([self.0.path().join(name)]).open().unwrap()
    }

    fn checkpoints<K>(&self, state: &str) -> Checkpoints<K> {
        Checkpoints::open(self.0.path().join(state), "my model").unwrap()
    }

    /// Asserts that `run` goes on from the fixture as from this build's own state after Monday.
    /// Returns Tuesday's results, and those of a run that has not seen Monday.
    #[track_caller]
    fn assert_goes_on<K, T>(
        &self,
        run: impl Fn(Files, Checkpoints<K>) -> Result<Vec<T>>,
    ) -> [Vec<T>; 2]
    where
        T: PartialEq + Debug,
    {
        let day = |file, state| run(self.file(file), self.checkpoints(state)).unwrap();
        day("mon.csv", "new");
        let [old, new, none] = ["old", "new", "none"].map(|state| day("tue.csv", state));
        assert_eq!(old, new);
        assert_ne!(old, none);
        [old, none]
    }
}

fn run<O, S>(operator: O, source: S, checkpoints: Checkpoints) -> Result<Vec<O::Output>>
where
    O: Operator<State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
    S: Source + Send,
{
    let mut results = Vec::new();
    Pipeline::builder().operator(operator).run_with_state(source, &mut results, checkpoints)?;
    Ok(results)
}

/// Asserts that `Adaptive` is warm after the fixture `name`, counts on, and closes the incident `id`.
/// The model may improve, so its results need not equal those of a fresh run.
fn assert_adaptive_goes_on<S>(format: Format, name: &str, source: impl Fn(Files) -> S, id: &str)
where
    S: Source + Send,
{
    let tuesday = |emit| {
        let upgrade = Upgrade::new(format, name);
        let day = |file| {
            let detect = Detect::new(|_| Ok(Adaptive::default())).emit(emit);
            run(detect, source(upgrade.file(file)), upgrade.checkpoints("old")).unwrap()
        };
        assert_eq!(day("mon.csv").len(), 0, "Monday's file is known");
        day("tue.csv")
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
    assert_eq!(first.incident_id().unwrap().to_string(), id);
}

#[test]
fn detect_with_adaptive_is_warm_counts_on_and_closes_its_open_incident() {
    in_each_format(|format| {
        assert_adaptive_goes_on(format, "library-adaptive", |files| files, "facaa51db0fbcc67");
    });
}

#[test]
fn a_program_goes_on_from_the_commands_adaptive() {
    let in_order = |files| InOrder::new(files).max_lateness(Duration::from_secs(2));
    in_each_format(|format| {
        assert_adaptive_goes_on(format, "adaptive", in_order, "73d28018b38b431b");
    });
}

#[test]
fn a_program_goes_on_from_the_commands_debs() {
    let parameters = Parameters::builder().window(Duration::from_secs(30)).build().unwrap();
    in_each_format(|format| {
        for emit in [Emit::Incidents, Emit::Scores] {
            Upgrade::new(format, "debs").assert_goes_on(|files, checkpoints| {
                run(Detect::new(|_| Ok(Debs::new(parameters))).emit(emit), files, checkpoints)
            });
        }
    });
}

/// The fixture holds the values 1 to 9.
#[test]
fn a_program_releases_the_readings_that_the_command_held() {
    in_each_format(|format| {
        let upgrade = Upgrade::new(format, "order-undecided");
        let next = "time,machine,oil\n1800000002,a,10\n1700000003,b,11\n";
        fs::write(upgrade.0.path().join("next.csv"), next).unwrap();
        let source = InOrder::new(upgrade.file("next.csv")).max_lateness(Duration::from_secs(5));
        let detect = Detect::new(|_| Ok(Adaptive::default())).emit(Emit::Scores);
        let scores = run(detect, source, upgrade.checkpoints("old")).unwrap();
        let values = Vec::from_iter(scores.iter().map(|finding| finding.reading().value()));
        assert_eq!(values, [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 10].map(f64::from));
    });
}

/// The name and the bytes of each checkpoint in `folder`.
fn checkpoints_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()))
        .filter(|(name, _)| name != "lock")
        .collect()
}

#[test]
fn a_program_with_debs_is_refused_and_leaves_the_commands_adaptive_untouched() {
    in_each_format(|format| {
        let upgrade = Upgrade::new(format, "adaptive");
        let state = upgrade.0.path().join("old");
        let before = checkpoints_in(&state);
        let detect = Detect::new(|_| Ok(Debs::new(Parameters::default())));
        let refused = run(detect, upgrade.file("tue.csv"), upgrade.checkpoints("old"));
        let error = refused.unwrap_err();
        let cause = r#"with "adaptive", but this run has "debs""#;
        assert!(error.to_string().contains(cause), "{error}");
        assert!(checkpoints_in(&state) == before, "the state has changed");
    });
}

/// Running means, of which a merger drops every fifth, and then `Debs` in a second stage.
fn run_chain(files: Files, checkpoints: Checkpoints<()>) -> Result<Vec<Finding>> {
    let means = Pipeline::builder()
        .model(|_| 0.0)
        .train(|mean, reading| *mean += (reading.value() - *mean) / 8.0)
        .predict(|&mean, reading| Some(reading.with_value(mean)))
        .merge(0_u64, |count, reading| {
            *count += 1;
            (*count % 5 > 0).then_some(reading)
        });
    let detect = Detect::new(|_| Ok(Debs::new(Parameters::default()))).emit(Emit::Scores);
    let chain = means.savable().then(Pipeline::builder().operator(detect).savable());
    let mut scores = Vec::new();
    chain.run_with_state(files, &mut scores, checkpoints)?;
    Ok(scores)
}

#[test]
fn each_stage_of_a_chain_goes_on() {
    Upgrade::new(Format::V2, "library-chain").assert_goes_on(run_chain);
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
fn assert_completes<O>(format: Format, name: &str, operator: impl Fn() -> O, kinds: &[&str])
where
    O: Operator<State: Send + Serialize + DeserializeOwned, Output = Reading<Sensor, String>>
        + Sync,
{
    let [old, none] = Upgrade::new(format, name)
        .assert_goes_on(|files, checkpoints| run(operator(), files, checkpoints));
    for kind in kinds {
        let [old, none] = [&old, &none].map(|matches| {
            Vec::from_iter(matches.iter().filter(|found| found.value_ref().starts_with(kind)))
        });
        assert_ne!(old, none, "{kind} needs what was seen on Monday");
    }
}

#[test]
fn a_pattern_completes_its_half_finished_matches() {
    in_each_format(|format| {
        assert_completes(
            format,
            "library-pattern",
            pattern,
            &["sequence", "pair", "sliding", "tumbling"],
        );
        assert_completes(format, "library-pattern-around-debs", pattern_around_debs, &["scores"]);
    });
}
