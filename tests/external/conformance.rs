//! The nine cases of the DEBS 2017 Grand Challenge, against the organisers' reference detector.

use std::fs::{self, File};

use crate::{
    common::{Run, column, mirror, streamlearner},
    needs::shared,
};

/// Each anomaly's machine, sensor and start index, and the bits of its probability.
fn anomalies(csv: &str) -> Vec<String> {
    let [machines, sensors, starts, probabilities] =
        ["machine", "sensor", "start_index", "probability"].map(|name| column(csv, name));
    let bits = |row: usize| probabilities[row].parse::<f64>().unwrap().to_bits();
    (0..machines.len())
        .map(|row| format!("{} {} {} {:x}", machines[row], sensors[row], starts[row], bits(row)))
        .collect()
}

fn conforms(case: &str) {
    let folder = shared("debs2017");
    let cases = fs::read_to_string(folder.join("cases.csv")).unwrap();
    let row = column(&cases, "case").iter().position(|name| name == case).unwrap();
    let cell = |name| column(&cases, name).swap_remove(row);
    let packed = File::open(folder.join(format!("expected/{case}.csv.zst"))).unwrap();
    let expected = anomalies(&String::from_utf8(zstd::decode_all(packed).unwrap()).unwrap());
    assert_eq!(expected.len().to_string(), cell("anomalies"));

    let mut outputs = Vec::new();
    for input in [cell("csv"), cell("ntriples")].iter().filter(|input| !input.is_empty()) {
        for threads in [1, 2, 7] {
            let mut detect = streamlearner(&format!("detect {input} --threads {threads}"));
            for name in ["metadata", "window", "transitions", "max_iterations", "threshold"] {
                if !cell(name).is_empty() {
                    detect.arg(format!("--{}={}", name.replace('_', "-"), cell(name)));
                }
            }
            outputs.push(detect.current_dir(&folder).run().ok().stdout);
        }
    }
    let found = anomalies(&outputs[0]);
    assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
    assert_eq!(outputs.iter().position(|output| *output != outputs[0]), None);
}

/// A test for each case, and the list of this module's tests.
macro_rules! cases {
    ($($case:ident),*) => {
        $(fn $case() {
            conforms(&stringify!($case).replace('_', "-"));
        })*
        tests![$($case,)* the_published_sample_gives_the_published_triples, the_sample_is_fetched_once_and_replayed];
    };
}

cases![
    sample_w10,
    sample_w20_n3,
    growing_w10,
    growing_w30_n8,
    ten_w10,
    ten_w50,
    long_w10,
    long_w100,
    long_w500
];

fn the_published_sample_gives_the_published_triples() {
    let folder = shared("debs2017/published");
    let ran = streamlearner("detect molding_machine_10M.csv --output-format ntriples")
        .args(["--metadata", "molding_machine_10M.metadata.nt"])
        .current_dir(&folder)
        .run();
    let published = fs::read_to_string(folder.join("molding_machine_10M.anomalies.nt")).unwrap();
    assert_eq!(ran.ok().stdout, published + "\n");
}

fn the_sample_is_fetched_once_and_replayed() {
    let (url, folder) =
        (mirror::serve(&shared("debs2017/published")), tempfile::tempdir().unwrap());
    let replay = |url: &str| {
        let ran = streamlearner("debs-sample --from").arg(url).current_dir(&folder).run();
        ran.ok().says("its 4 anomalies are the published ones")
    };
    let ran = replay(&url).says("downloaded debs2017/molding_machine_10M.csv");
    assert_eq!(ran.column("sensor").len(), 4);
    // Nothing is to be had at this URL, so the files must come from the folder.
    assert_eq!(replay(&format!("{url}nowhere/")).stdout, ran.stdout);
}
