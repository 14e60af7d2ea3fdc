use fastrand::Rng;

use super::{readings::Readings, *};
use crate::{
    event::Timestamp,
    model::{MarkovChain, clustering::nearest, streams},
};

/// The mean from an exact sum in integers, for values such as `streams::ordinary` gives.
fn mean(members: &[f64]) -> f64 {
    let unit = 2f64.powi(80);
    let sum: i128 = members.iter().map(|value| (value * unit) as i128).sum();
    let [low, high] =
        [f64::min, f64::max].map(|pick| members.iter().copied().reduce(pick).unwrap());
    (sum as f64 / unit / members.len() as f64).clamp(low, high)
}

/// Warm-started k-means that looks at every reading in every round.
fn plain_kmeans(centres: &mut Vec<f64>, window: &[f64], parameters: &Parameters) {
    let assign = |centres: &mut Vec<f64>| {
        let mut clusters = vec![Vec::new(); centres.len()];
        window.iter().for_each(|&value| clusters[nearest(centres, value)].push(value));
        let occupied = centres.iter().zip(clusters).filter(|(_, members)| !members.is_empty());
        let clusters: Vec<Vec<f64>>;
        (*centres, clusters) = occupied.map(|(&centre, members)| (centre, members)).unzip();
        clusters
    };
    let mut clusters = assign(centres);
    for _ in 0..parameters.max_iterations() {
        *centres = clusters.iter().map(|members| mean(members)).collect();
        let offsets = clusters.iter().zip(&*centres).flat_map(|(members, centre)| {
            members.iter().map(move |&value| (-(value - centre).abs(), value))
        });
        let (offset, furthest) = offsets.min_by(|a, b| a.partial_cmp(b).unwrap()).unwrap();
        if centres.len() < parameters.clusters() && offset != 0.0 {
            centres.insert(centres.partition_point(|&centre| centre < furthest), furthest);
        }
        if std::mem::replace(&mut clusters, assign(centres)) == clusters {
            break;
        }
    }
}

fn trained(parameters: Parameters, values: impl IntoIterator<Item = f64>) -> Incremental {
    let mut model = Incremental::new(parameters);
    for (second, value) in (0..).zip(values) {
        model.train(Sample::new(Timestamp::from_secs(second), value));
    }
    model
}

#[test]
fn it_agrees_with_plain_warm_started_kmeans() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let parameters = streams::parameters(rng, 40);
        let values = streams::ordinary(rng, 150);
        let samples = streams::timed(rng, values);
        let (mut model, mut centres) = (Incremental::new(parameters), vec![0.0]);
        model.kmeans.readings = Readings::starting_at(u32::MAX - 70);
        let mut restored = model.clone();
        for (index, &sample) in samples.iter().enumerate() {
            if index % 50 == 0 {
                restored = streams::restored(&restored);
            }
            let verdict = model.observe(sample);
            assert_eq!(restored.observe(sample), verdict, "seed {seed}, reading {index}");
            let window = streams::window(&samples[..=index], parameters.window());
            let window: Vec<f64> = window.iter().map(Sample::value).collect();
            plain_kmeans(&mut centres, &window, &parameters);
            let states: Vec<usize> = window.iter().map(|&value| nearest(&centres, value)).collect();
            let expected = Clustering::new(&centres, states.iter().copied());
            assert_eq!(model.clustering(), expected, "seed {seed}, reading {index}");

            let Some(verdict) = verdict else { continue };
            let sequences = states.windows(parameters.transitions() + 1);
            let chain = expected.chain();
            let all: Vec<f64> = sequences.map(|s| chain.sequence_probability(s.to_vec())).collect();
            assert_eq!(verdict.probability(), all.last().copied());
            assert_eq!(verdict.start_index(), Some((index - parameters.transitions()) as u64));

            let scanned = model.clone().with_scan(true).predict().unwrap();
            let least = all.iter().copied().fold(1.0, f64::min);
            let position = all.iter().rposition(|&p| p <= least * (1.0 + 1e-12)).unwrap();
            let start = index + 1 - window.len() + position;
            assert_eq!(scanned.probability(), Some(all[position]));
            assert_eq!(scanned.start_index(), Some(start as u64));
            assert_eq!(scanned.start_time(), Some(samples[start].time()));
        }
    }
}

#[test]
fn extreme_values_keep_the_centres_ordered_and_the_counts_true() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut model = Incremental::new(streams::parameters(rng, 30));
        let values = streams::awkward(rng, 100);
        for sample in streams::timed(rng, values) {
            let mut restored = streams::restored(&model);
            assert_eq!(restored.observe(sample), model.observe(sample), "seed {seed}");
            assert!(restored.centres().eq(model.centres()), "seed {seed}");
            assert!(model.centres().all(f64::is_finite), "seed {seed}");
            assert!(model.centres().is_sorted_by(|a, b| a < b), "seed {seed}");
            let chain = MarkovChain::from_states(model.states());
            for (from, to) in model.states().zip(model.states().skip(1)) {
                assert_eq!(model.transition_probability(from, to), chain.probability(from, to));
            }
        }
    }
}

#[test]
fn the_papers_examples() {
    let settings = Parameters::builder().transitions(3);
    let model = trained(settings.window(5).build().unwrap(), [2.0, 3.0, 2.0, 2.0, 1.0]);
    assert_eq!(model.transition_probability(1, 0), 1.0 / 3.0);

    // The sequences have 1/6, 3/8, 27/64, 9/64 and 1/8.
    let model =
        trained(settings.window(8).build().unwrap(), [1, 1, 2, 2, 2, 2, 1, 2].map(f64::from));
    let product = |states: [usize; 4]| -> f64 {
        states.windows(2).map(|pair| model.transition_probability(pair[0], pair[1])).product()
    };
    assert_eq!([product([0, 0, 1, 1]), product([0, 1, 1, 1])], [1.0 / 6.0, 3.0 / 8.0]);
    let scanned = model.with_scan(true).predict().unwrap();
    assert_eq!((scanned.probability(), scanned.start_index()), (Some(1.0 / 8.0), Some(4)));
}

#[test]
fn the_centres_follow_a_level_shift_within_a_window() {
    let cycle =
        |level: f64, count| [level, level + 1.0, level + 2.0].into_iter().cycle().take(count);
    let parameters = Parameters::builder().window(30).build().unwrap();
    let model = trained(parameters, cycle(0.0, 100).chain(cycle(500.0, 30)));
    assert_eq!(model.clustering().centres(), [500.0, 501.0, 502.0]);
    assert_eq!(model.predict().unwrap().probability(), Some(1.0));
}

#[test]
fn spikes_leave_no_trace_in_a_mean() {
    let parameters = Parameters::builder().window(8).clusters(1).build().unwrap();
    let spikes = [0.1, 1e300, 1e200, -1e100, f64::MAX, f64::MAX, 0.7];
    let model = trained(parameters, spikes.into_iter().chain([1.0, 2.0].repeat(4)));
    assert_eq!(model.clustering().centres(), [1.5]);
}

#[test]
fn values_that_are_not_finite_are_ignored() {
    let mut model = trained(Parameters::default(), (0..20).map(f64::from));
    let before = model.predict();
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(model.observe(Sample::new(Timestamp::default(), value)), None);
    }
    assert!(before.is_some() && model.predict() == before);
}
