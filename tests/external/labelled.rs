//! The defaults on public labelled data, through the command.

use std::{fs, process::Command};

use crate::{
    common::{Run, streamlearner},
    needs::{missing, shared},
};

tests![
    nab_scores_at_least_72,
    the_faults_of_both_skab_files_are_caught,
    the_nab_score_is_that_of_an_independent_scorer,
];

const EVALUATE_NAB: &str = "evaluate data --labels windows.json --output-format csv";

fn nab_scores_at_least_72() {
    let nab = shared("nab");
    let mut evaluate = streamlearner(EVALUATE_NAB);
    let scores = evaluate.current_dir(nab).run().ok().column("nab_standard");
    let total: f64 = scores.last().unwrap().parse().unwrap();
    assert!(total >= 72.0, "{total}");
}

fn the_faults_of_both_skab_files_are_caught() {
    let skab = shared("skab");
    // The rows that SKAB's authors labelled.
    for (file, fault) in [("other-5.csv", 572..982), ("valve1-0.csv", 573..974)] {
        let found = streamlearner("detect").arg(skab.join(file)).run().ok();
        assert!(!found.column("sensor").iter().any(|sensor| sensor == "anomaly"));
        let rows = found.column("index").into_iter().zip(found.column("status"));
        let opened = rows.filter(|(_, status)| status == "opened");
        let opened: Vec<usize> = opened.map(|(index, _)| index.parse().unwrap()).collect();
        let early = opened.iter().filter(|&&index| index < fault.start).count();
        let first = opened.iter().find(|&&index| index >= fault.start).unwrap();
        assert!(*first < fault.start + 60 && early <= 6, "{file}: {opened:?}");
    }
}

fn the_nab_score_is_that_of_an_independent_scorer() {
    let (nab, scorer) = (shared("nab"), shared("tools/nab_score.py"));
    if Command::new("python3").arg("--version").output().is_err() {
        missing("python3");
    }
    for model in ["--model adaptive", "--model debs --window 30"] {
        let ran = streamlearner(&format!("{EVALUATE_NAB} {model}")).current_dir(&nab).run().ok();
        let folder = tempfile::tempdir().unwrap();
        for (file, rows) in ran.column("file").iter().zip(ran.column("readings")).take(29) {
            let mut detect = streamlearner(&format!("detect data/{file} --emit incidents {model}"));
            let found = detect.current_dir(&nab).run().ok();
            let mut scores = vec!["0"; rows.parse().unwrap()];
            for (index, status) in found.column("index").iter().zip(found.column("status")) {
                if status == "opened" {
                    scores[index.parse::<usize>().unwrap()] = "1";
                }
            }
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("score\n{}\n", scores.join("\n"))).unwrap();
        }
        let theirs = Command::new("python3").args([&scorer, &nab, folder.path()]).arg("0.5").run();
        let ours: f64 = ran.column("nab_standard").last().unwrap().parse().unwrap();
        assert_eq!(theirs.ok().stdout, format!("NAB standard {ours:.2} at threshold 0.5\n"));
    }
}
