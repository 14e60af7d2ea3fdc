//! What alerts cost beside incidents, on Linux: `cargo bench --bench alerts [-- FILE]`.
//!
//! It runs the command on `FILE`, or else on generated pumps, and then on one machine with ever
//! more sensors.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

const REPEATS: usize = 3;

/// The CPU seconds, in user and system mode, of all the children that have been waited for.
fn cpu_of_children() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").expect("this benchmark needs Linux");
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

/// Runs the command in `folder`, and gives its CPU seconds.
fn run(folder: &Path, words: &str, file: &Path) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_streamlearner"));
    command.args(words.split(' ')).arg(file).current_dir(folder).stdout(Stdio::null());
    let before = cpu_of_children();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    cpu_of_children() - before
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let generate = |flags: &str| {
        run(folder, &format!("generate --pumps {flags} -o"), Path::new("in.csv"));
        PathBuf::from("in.csv")
    };
    let given = env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let file = match given {
        Some(path) => fs::canonicalize(path).unwrap(),
        None => generate("--machines 10 --dimensions 16 --rows 50000"),
    };

    // The two take turns, so that a busy moment affects them alike.
    let mut ratios = [(); REPEATS].map(|()| {
        let [incidents, alerts] = ["incidents", "alerts"]
            .map(|rows| run(folder, &format!("detect --threads 1 --emit {rows}"), &file));
        println!("incidents {incidents:.2} s, alerts {alerts:.2} s of CPU");
        alerts / incidents
    });
    ratios.sort_by(f64::total_cmp);
    println!("alerts take {:.2} times as long, by the median", ratios[REPEATS / 2]);

    for sensors in [500, 2_000] {
        let file = generate(&format!("--dimensions {sensors} --rows 2000"));
        let seconds =
            run(folder, &format!("detect --threads 1 --emit alerts --state {sensors}"), &file);
        let checkpoints = fs::read_dir(folder.join(sensors.to_string())).unwrap();
        let bytes = checkpoints.map(|it| it.unwrap().metadata().unwrap().len()).max().unwrap();
        let (each, kilobytes) = (1e3 * seconds / sensors as f64, bytes / sensors / 1_000);
        println!("{sensors} sensors: {each:.1} ms of CPU and {kilobytes} KB of state for each");
    }
}
