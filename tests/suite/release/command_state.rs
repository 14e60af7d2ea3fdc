//! The command goes on from stored checkpoints of each format.

#![cfg(feature = "cli")]

use std::fs;

use tempfile::TempDir;

use crate::common::{
    Ran, Run,
    fixtures::{self, Format, SEEN, in_each_format, rows},
    streamlearner,
};

const RULES_OVER_READINGS: &str = r#"
[[rule]]
name = "sliding"
window = "10m"
aggregates = ["p95", "variance", "max"]

[[rule]]
name = "tumbling"
by = "machine"
window = "7m"
tumbling = true
formula = "average + sensors"
"#;

/// Each of these needs a field that only results have: the status, the score or the rule.
const RULES_OVER_RESULTS: &str = r#"
[[rule]]
name = "openings"
status = "opened"
formula = "count"

[[rule]]
name = "closing_scores"
status = "closed"
of = "score"
formula = "sum"

[[rule]]
name = "upstream"
from = "power_per_flow"
formula = "sum"
"#;

/// A folder with the inputs `mon.csv` and `tue.csv`, and in `old` a fixture's state after Monday.
struct Upgrade(TempDir);

impl Upgrade {
    fn new(format: Format, name: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in files {
            fs::write(folder.path().join(file), text).unwrap();
        }
        format.restore(name, folder.path().join("old"));
        Self(folder)
    }

    fn of_readings(format: Format, name: &str) -> Self {
        let (monday, tuesday) = (rows(0, SEEN), rows(SEEN, 910));
        let rules = ("rules.toml", RULES_OVER_READINGS);
        Self::new(format, name, &[("mon.csv", &monday), ("tue.csv", &tuesday), rules])
    }

    #[track_caller]
    fn run(&self, words: &str, file: &str, state: &str) -> Ran {
        streamlearner(&format!("{words} {file} --state {state}")).current_dir(&self.0).run().ok()
    }
}

#[test]
fn stored_state_opens_whole() {
    in_each_format(|format| {
        for (name, words) in [
            ("debs", "detect --model debs --window 30s --emit incidents"),
            ("incremental", "detect --model incremental --window 50 --emit incidents"),
            ("rules", "rules rules.toml"),
        ] {
            let upgrade = Upgrade::of_readings(format, name);
            upgrade.run(words, "mon.csv", "old").says("passed over");
            upgrade.run(words, "mon.csv", "new");
            let [old, new, none] =
                ["old", "new", "none"].map(|it| upgrade.run(words, "tue.csv", it).stdout);
            assert_eq!(old, new, "{name}");
            assert_ne!(old, none, "{name}");
        }
    });
}

/// The model may improve, so its results need not equal those of a fresh run.
#[test]
fn adaptive_is_warm_counts_on_and_closes_its_open_incident() {
    in_each_format(|format| {
        let words = "detect --max-lateness 2s --silence 1m";
        let upgrade = Upgrade::of_readings(format, "adaptive");
        upgrade.run(words, "mon.csv", "old").says("passed over");
        fixtures::assert_incident_closes(&upgrade.run(words, "tue.csv", "old"), "73d28018b38b431b");

        let words = "detect --max-lateness 2s --emit scores";
        fixtures::assert_warm(
            &Upgrade::of_readings(format, "adaptive").run(words, "tue.csv", "old"),
        );
    });
}

#[test]
fn results_that_rules_held_back_keep_their_status_score_and_rule() {
    in_each_format(|format| {
        for (name, rules) in
            [("incidents", &["closing_scores", "openings"][..]), ("derived", &["upstream"])]
        {
            let results = fs::read_to_string(Format::V1.fixture(&format!("{name}.csv"))).unwrap();
            // The fixture has read the first half of the lines, from a pipe.
            let lines: Vec<_> = results.split_inclusive('\n').collect();
            let half = lines.len() / 2;
            let tuesday = lines[0].to_owned() + &lines[half..].concat();
            let files =
                [("all.csv", &*results), ("tue.csv", &tuesday), ("rules.toml", RULES_OVER_RESULTS)];
            let upgrade = Upgrade::new(format, &format!("rules-over-{name}"), &files);
            let words = "rules rules.toml --max-lateness 1m";
            let (ran, whole) =
                (upgrade.run(words, "tue.csv", "old"), upgrade.run(words, "all.csv", "new"));
            let (_header, found) = ran.stdout.split_once('\n').unwrap();
            assert!(whole.stdout.ends_with(found), "{} does not end with {found}", whole.stdout);

            // Only an event that was held can give a result that is older than Tuesday's first event.
            let tuesday_begins = lines[half].split(',').next().unwrap();
            let results = ran.column("timestamp").into_iter().zip(ran.column("rule"));
            let mut held: Vec<_> = results
                .filter(|(time, _)| time.as_str() < tuesday_begins)
                .map(|(_, rule)| rule)
                .collect();
            held.sort();
            held.dedup();
            assert_eq!(held, rules);
        }
    });
}

#[test]
fn the_command_goes_on_from_a_programs_state() {
    in_each_format(|format| {
        let upgrade = Upgrade::of_readings(format, "library-adaptive");
        upgrade.run("detect", "mon.csv", "old").says("passed over");
        let incidents = upgrade.run("detect", "tue.csv", "old");
        fixtures::assert_incident_closes(&incidents, "facaa51db0fbcc67");

        let upgrade = Upgrade::of_readings(format, "library-adaptive");
        fixtures::assert_warm(&upgrade.run("detect --emit scores", "tue.csv", "old"));
    });
}

#[test]
fn each_of_two_outputs_goes_on_from_its_own_position() {
    let words = "detect --model debs --emit scores -o out.csv -o out.jsonl";
    let upgrade = Upgrade::of_readings(Format::V2, "two-outputs");
    let outputs = ["out.csv", "out.jsonl"].map(|name| upgrade.0.path().join(name));
    upgrade.run(words, "mon.csv", "new");
    upgrade.run(words, "tue.csv", "new");
    let whole = outputs.each_ref().map(|path| fs::read_to_string(path).unwrap());

    // As if killed on Tuesday. An output that had lost its position would get rows twice.
    for (path, text) in outputs.iter().zip(&whole) {
        fs::write(path, &text[..text.len() * 3 / 4]).unwrap();
    }
    upgrade.run(words, "tue.csv", "old");
    for (path, text) in outputs.iter().zip(&whole) {
        assert!(fs::read_to_string(path).unwrap() == *text, "{} differs", path.display());
    }
}
