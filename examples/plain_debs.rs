//! The DEBS 2017 rules the plain way, with the window clustered afresh at every reading. It is the
//! yardstick of `scripts/speed`, and prints the anomalies that `streamlearner detect` finds.
//!
//! `cargo run --release --example plain_debs DATA METADATA WINDOW MAX_ITERATIONS [THRESHOLD]`

use std::{
    collections::{HashMap, VecDeque},
    env,
    error::Error,
    io::{self, BufWriter, Write},
};

use streamlearner::{Batch, Flow, Source, connector::Files, format::debs::Metadata};

const TRANSITIONS: usize = 5;
/// A centre moves to its cluster's mean only if they differ by more than this.
const PRECISION: f64 = 1e-5;

/// The buffers of k-means, which all windows share.
#[derive(Default)]
struct KMeans {
    centres: Vec<f64>,
    /// Each cluster's sum and size.
    totals: Vec<(f64, f64)>,
    states: Vec<usize>,
}

impl KMeans {
    /// Gives each reading's cluster.
    fn run(&mut self, window: &[f64], clusters: usize, rounds: usize) -> &[usize] {
        self.centres.clear();
        for value in window {
            if self.centres.len() < clusters && !self.centres.contains(value) {
                self.centres.push(*value);
            }
        }
        for _ in 0..rounds {
            self.assign(window);
            if !self.move_centres() {
                break;
            }
        }
        &self.states
    }

    /// A reading that is equally near to two centres goes to the higher.
    fn assign(&mut self, window: &[f64]) {
        self.states.clear();
        self.totals.clear();
        self.totals.resize(self.centres.len(), (0.0, 0.0));
        for value in window {
            let (mut state, mut nearest) = (0, (f64::INFINITY, f64::INFINITY));
            for (number, centre) in self.centres.iter().enumerate() {
                let rank = ((value - centre).abs(), -centre);
                if rank < nearest {
                    (state, nearest) = (number, rank);
                }
            }
            self.states.push(state);
            self.totals[state].0 += value;
            self.totals[state].1 += 1.0;
        }
    }

    /// Says whether clustering goes on, which an empty cluster ends.
    fn move_centres(&mut self) -> bool {
        let mut has_moved = false;
        for (centre, &(sum, size)) in self.centres.iter_mut().zip(&self.totals) {
            if size == 0.0 {
                return false;
            }
            if (sum / size - *centre).abs() > PRECISION {
                (*centre, has_moved) = (sum / size, true);
            }
        }
        has_moved
    }
}

/// The probability of the last transitions, by the counts of all.
fn probability(states: &[usize]) -> f64 {
    let of_transition = |&[from, to]: &[usize; 2]| {
        let leaving = || states.array_windows().filter(|[state, _]| *state == from);
        leaving().filter(|[_, next]| *next == to).count() as f64 / leaving().count() as f64
    };
    states[states.len() - TRANSITIONS - 1..].array_windows().map(of_transition).product()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [data, metadata, size, rounds, threshold @ ..] = &arguments[..] else {
        return Err("expected DATA METADATA WINDOW MAX_ITERATIONS [THRESHOLD]".into());
    };
    let (size, rounds): (usize, usize) = (size.parse()?, rounds.parse()?);
    let threshold = threshold.first().map(|text| text.parse::<f64>()).transpose()?;
    if size <= TRANSITIONS || rounds == 0 {
        return Err("expected a window of at least 6, and at least 1 iteration".into());
    }
    let metadata = Metadata::open(metadata)?;
    let mut files = Files::builder().path(data).metadata(metadata.clone()).open()?;

    let fresh = |(sensor, settings): (&streamlearner::Sensor, _)| {
        (sensor.clone(), (settings, VecDeque::new(), 0))
    };
    let mut sensors: HashMap<_, _> = metadata.sensors().map(fresh).collect();
    let (mut batch, mut flow, mut kmeans) = (Batch::new(1024), Flow::More, KMeans::default());
    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "machine,sensor,start_index,probability")?;
    while flow != Flow::End {
        flow = files.fill(&mut batch)?;
        for reading in batch.drain() {
            let sensor = reading.sensor();
            let (settings, window, seen) = sensors.get_mut(sensor).ok_or("unlisted sensor")?;
            if window.len() == size {
                window.pop_front();
            }
            window.push_back(reading.value());
            *seen += 1;
            if window.len() == size {
                let states = kmeans.run(window.make_contiguous(), settings.clusters(), rounds);
                let (probability, start) = (probability(states), *seen - TRANSITIONS - 1);
                if probability < threshold.unwrap_or(settings.threshold()) {
                    writeln!(
                        out,
                        "{},{},{start},{probability:?}",
                        sensor.machine(),
                        sensor.name()
                    )?;
                }
            }
        }
    }
    Ok(out.flush()?)
}
