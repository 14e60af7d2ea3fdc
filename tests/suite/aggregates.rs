//! Incremental aggregates against the same worked out from scratch.

use std::time::Duration;

use fastrand::Rng;
use streamlearner::{
    Timestamp,
    cep::{
        Aggregate::{self, *},
        Aggregator, Totals,
        Windowing::{self, Sliding, Tumbling, Whole},
    },
    model::Window,
};

const ALL: [Aggregate; 13] = [
    Count,
    Sum,
    Min,
    Max,
    Average,
    Expected,
    Variance,
    Probability,
    Distinct,
    Percentile(0.0),
    Percentile(50.0),
    Percentile(99.5),
    Percentile(100.0),
];

fn seconds(length: u64) -> Window {
    Window::Time(Duration::from_secs(length))
}

fn plain(aggregate: Aggregate, values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let share = |of: f64| values.iter().filter(|&&value| value == of).count() as f64 / count;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let distinct = sorted.chunk_by(|a, b| a == b);
    match aggregate {
        Count => count,
        Sum => values.iter().sum(),
        Min => sorted[0],
        Max => sorted[sorted.len() - 1],
        Average => mean,
        Expected => distinct.map(|equal| equal[0] * (equal.len() as f64 / count)).sum(),
        Variance => values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count,
        Probability => share(values[values.len() - 1]),
        Distinct => distinct.count() as f64,
        Percentile(percent) => {
            let rank = percent / 100.0 * (count - 1.0);
            let (low, high) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
            low + (high - low) * rank.fract()
        }
        _ => unreachable!(),
    }
}

/// The values of each window that has a result. A late value counts as coming now.
fn plain_windows(windowing: Windowing, stream: &[(i64, f64)]) -> Vec<Vec<f64>> {
    let mut stream = stream.to_vec();
    (1..stream.len()).for_each(|i| stream[i].0 = stream[i].0.max(stream[i - 1].0));
    let so_far = (1..=stream.len()).map(|end| &stream[..end]);
    let windows: Vec<&[(i64, f64)]> = match windowing {
        Sliding(Window::Count(size)) => stream.windows(size).collect(),
        Tumbling(Window::Count(size)) => stream.chunks(size).collect(),
        Sliding(Window::Time(length)) => so_far
            .map(|seen| {
                let too_old = seen[seen.len() - 1].0 - length.as_secs() as i64;
                &seen[seen.partition_point(|&(time, _)| time <= too_old)..]
            })
            .collect(),
        Tumbling(Window::Time(length)) => {
            let number = |time: i64| time.div_euclid(length.as_secs() as i64);
            stream.chunk_by(|a, b| number(a.0) == number(b.0)).collect()
        }
        _ => so_far.collect(),
    };
    windows.iter().map(|window| window.iter().map(|&(_, value)| value).collect()).collect()
}

/// Each result's time in seconds, and its aggregate.
fn run(
    windowing: Windowing,
    aggregate: Aggregate,
    stream: impl IntoIterator<Item = (i64, f64)>,
) -> Vec<(i64, f64)> {
    let (mut window, mut results) = (Aggregator::new(windowing, [aggregate]).unwrap(), Vec::new());
    let mut keep = |totals: Totals<'_>| {
        results.push((totals.time().as_nanos() / 1_000_000_000, totals.get(aggregate).unwrap()));
    };
    for (second, value) in stream {
        window.push(Timestamp::from_secs(second), value, &mut keep);
    }
    window.finish(keep);
    results
}

fn assert_matches_plain(windowing: Windowing, aggregate: Aggregate, stream: &[(i64, f64)]) {
    let found = run(windowing, aggregate, stream.iter().copied());
    let windows = plain_windows(windowing, stream);
    assert_eq!(found.len(), windows.len(), "{windowing:?}");
    for ((_, found), values) in found.into_iter().zip(windows) {
        let expected = plain(aggregate, &values);
        let close = (found - expected).abs() <= 1e-9 * expected.abs().max(1.0);
        assert!(close, "{aggregate} of {windowing:?}: {found} for {expected} in {values:?}");
    }
}

/// With repeats, huge values, equal times, gaps and late times.
fn rough_stream(rng: &mut Rng, length: usize) -> Vec<(i64, f64)> {
    let mut now = -40;
    let mut next = || {
        now += [0, 0, 1, 1, 1, 2, 3, 25][rng.usize(..8)];
        let value = match rng.u8(..40) {
            0 => 1e100,
            1..20 => f64::from(rng.i8(-3..3)),
            _ => rng.f64() * 200.0 - 100.0,
        };
        (if rng.u8(..10) == 0 { now - rng.i64(0..30) } else { now }, value)
    };
    (0..length).map(|_| next()).collect()
}

#[test]
fn every_aggregate_of_every_window_matches_the_plain_one() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let stream = rough_stream(rng, 120);
        let (count, time) = (Window::Count(rng.usize(1..15)), seconds(rng.u64(1..30)));
        for windowing in [Sliding(count), Sliding(time), Tumbling(count), Tumbling(time), Whole] {
            ALL.iter().for_each(|&aggregate| assert_matches_plain(windowing, aggregate, &stream));
        }
    }
}

#[test]
fn a_long_window_of_drifting_values_has_exact_percentiles() {
    let mut rng = Rng::with_seed(1);
    let stream: Vec<_> = (0..2500).map(|i| (i, i as f64 + rng.f64() * 900.0)).collect();
    assert_matches_plain(Sliding(Window::Count(1200)), Percentile(70.0), &stream);
}

#[test]
fn a_flat_signal_has_a_flat_average_and_no_variance_after_any_spike() {
    let stream = || (0..100).map(|i| (i, if i < 3 { f64::MAX } else { 0.1 }));
    let window = Sliding(Window::Count(7));
    let averages = run(window, Average, stream());
    assert!(averages[3..].iter().all(|&(_, average)| average == 0.1 * 7.0 / 7.0));
    let variances = run(window, Variance, stream());
    assert!(variances[..3].iter().all(|&(_, variance)| variance == f64::INFINITY));
    assert!(variances[3..].iter().all(|&(_, variance)| variance == 0.0));
}

#[test]
fn neither_an_offset_nor_a_long_stream_costs_digits() {
    let offset = (0..3000).map(|i| (i, 1e15 + (i % 3) as f64));
    assert!((run(Whole, Variance, offset)[2999].1 - 2.0 / 3.0).abs() < 1e-12);
    assert_eq!(run(Whole, Sum, (0..100_000).map(|i| (i, 0.1)))[99_999].1, 10_000.0);
}

#[test]
fn a_percentile_of_the_whole_stream_is_bounded_and_close() {
    let mut rng = Rng::with_seed(2);
    let values: Vec<_> = (0..150_000).map(|_| rng.f64() * 1000.0).collect();
    let mut whole = Aggregator::new(Whole, [Percentile(95.0)]).unwrap();
    values.iter().for_each(|&value| whole.push(Timestamp::default(), value, |_| {}));
    assert!(whole.totals().get(Distinct).unwrap() <= 65_536.0);
    let found = whole.totals().get(Percentile(95.0)).unwrap();
    assert!((found / plain(Percentile(95.0), &values) - 1.0).abs() < 1e-4, "{found}");
}

#[test]
fn time_alone_ends_a_tumbling_window_once_and_empties_a_sliding_one() {
    let at = Timestamp::from_secs;
    let mut results = Vec::new();
    let mut keep = |totals: Totals<'_>| results.push((totals.time(), totals.get(Sum).unwrap()));
    let mut window = Aggregator::new(Tumbling(seconds(10)), [Sum]).unwrap();
    window.push(at(3), 1.0, &mut keep);
    window.advance(at(9), |_| panic!("it has not ended"));
    window.advance(at(10), &mut keep);
    window.push(at(9), 2.0, &mut keep);
    window.push(at(11), f64::NAN, &mut keep);
    window.advance(at(500), &mut keep);
    window.finish(keep);
    assert_eq!(results, [(at(10), 1.0), (at(20), 2.0)]);
    assert_eq!((window.late(), window.dropped()), (1, 1));

    let mut window = Aggregator::new(Sliding(seconds(10)), [Max]).unwrap();
    window.push(at(3), 1.0, |_| {});
    window.advance(at(13), |_| panic!("only a value gives a result"));
    assert_eq!((window.totals().get(Count), window.totals().get(Max)), (Some(0.0), None));
}

#[test]
fn a_window_follows_a_clock_that_is_set_back() {
    let stream = || [1000].into_iter().chain(0..20).map(|second| (second, 1.0));
    assert_eq!(run(Tumbling(seconds(10)), Count, stream()), [(1010, 8.0), (10, 3.0), (20, 10.0)]);
    assert_eq!(run(Sliding(seconds(10)), Count, stream())[20], (19, 10.0));
}

#[test]
fn a_sliding_window_is_bounded_when_the_clock_stands_still() {
    let mut window = Aggregator::new(Sliding(seconds(1)), []).unwrap();
    (0..Window::MAX_COUNT + 5).for_each(|_| window.push(Timestamp::default(), 1.0, |_| {}));
    assert_eq!((window.totals().get(Count), window.dropped()), (Some(1e6), 5));
}

#[test]
fn a_restored_window_goes_on_bit_for_bit() {
    for windowing in [Sliding(seconds(20)), Tumbling(Window::Count(9)), Whole] {
        let mut kept = Aggregator::new(windowing, ALL).unwrap();
        let mut restored = kept.clone();
        for (second, value) in rough_stream(&mut Rng::with_seed(3), 200) {
            restored = postcard::from_bytes(&postcard::to_stdvec(&restored).unwrap()).unwrap();
            let [a, b] = [&mut kept, &mut restored].map(|window| {
                window.push(Timestamp::from_secs(second), value, |_| {});
                ALL.map(|aggregate| window.totals().get(aggregate).map(f64::to_bits))
            });
            assert_eq!(a, b);
        }
    }
}

#[test]
fn names_round_trip_and_nonsense_is_refused() {
    for aggregate in ALL {
        assert_eq!(aggregate.to_string().parse::<Aggregate>().unwrap(), aggregate);
    }
    for text in ["", "p", "p101", "p-1", "pNaN", "total"] {
        assert!(text.parse::<Aggregate>().unwrap_err().to_string().contains("must be"), "{text}");
    }
    for window in [Window::Count(0), Window::Count(usize::MAX), seconds(0)] {
        assert!(Aggregator::new(Tumbling(window), []).is_err());
    }
}
