//! The defaults on public labelled data, through the command.

#![cfg(feature = "cli")]

use crate::common::{Run, shared, streamlearner};

#[test]
fn nab_scores_at_least_72() {
    let Some(nab) = shared("nab") else { return };
    let mut evaluate = streamlearner("evaluate data --labels windows.json --output-format csv");
    let scores = evaluate.current_dir(nab).run().ok().column("nab_standard");
    let total: f64 = scores.last().unwrap().parse().unwrap();
    assert!(total >= 72.0, "{total}");
}

#[test]
fn the_faults_of_both_skab_files_are_caught() {
    let Some(skab) = shared("skab") else { return };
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
