//! Queueing models against textbook values, and plans made from them.

use std::time::Duration;

use streamlearner::capacity::{Dealing, Limit, Profile, Queue, Variation};

const MS: Duration = Duration::from_millis(1);
const D: Variation = Variation::FIXED;
const M: Variation = Variation::EXPONENTIAL;

/// A queue with a service time of one second.
fn queue(arrivals: Variation, service: Variation, workers: usize, utilisation: f64) -> Queue {
    let interval = Duration::from_secs_f64(1.0 / (workers as f64 * utilisation));
    Queue::new(interval, 1000 * MS).arrivals(arrivals).service(service).workers(workers)
}

#[track_caller]
fn assert_wait(queue: Queue, expected: f64, tolerance: f64) {
    let wait = queue.mean_latency().unwrap().as_secs_f64() - 1.0;
    assert!((wait / expected - 1.0).abs() <= tolerance, "{wait} is not {expected}");
}

#[test]
fn exact_models_give_the_textbook_waits() {
    // M/M/1 waits ρ / (1 - ρ), M/M/2 ρ² / (1 - ρ²), and M/D/1 half as long as M/M/1.
    assert_wait(queue(M, M, 1, 0.8), 4.0, 1e-6);
    assert_wait(queue(M, M, 2, 0.5), 1.0 / 3.0, 1e-6);
    assert_wait(queue(M, D, 1, 0.8), 2.0, 1e-6);
    // Erlang's C formula is 4/9 for 2 erlangs on 3 servers, and 0.4092 for 8 on 10.
    assert_wait(queue(M, M, 3, 2.0 / 3.0), 4.0 / 9.0, 1e-6);
    assert_wait(queue(M, M, 10, 0.8), 0.4092 / 2.0, 1e-3);
    // Pollaczek and Khinchine: λ E[S²] / 2(1 - ρ).
    assert_wait(queue(M, Variation::of([500 * MS, 1500 * MS]), 1, 0.5), 0.625, 1e-6);
    // Jackson: each of four stages is M/M/1.
    assert_wait(queue(M, M, 1, 2.0).stages(4), 1.0, 1e-6);
}

/// The exact wait in M/D/c, by Crommelin's series.
fn crommelin(workers: usize, utilisation: f64) -> f64 {
    let offered = workers as f64 * utilisation;
    let term = |i: usize| {
        let mean = i as f64 * offered;
        let mut log = -mean;
        let excess = (1..3 * i * workers + 60).map(|j| {
            log += (mean / j as f64).ln();
            log.exp() * j.saturating_sub(i * workers) as f64
        });
        excess.sum::<f64>() / mean
    };
    (1..=200).map(term).sum()
}

#[test]
fn approximations_are_close_to_the_exact_waits() {
    for (workers, utilisation) in [(1, 0.5), (2, 0.5), (2, 0.8), (5, 0.8), (15, 0.8)] {
        assert_wait(queue(M, D, workers, utilisation), crommelin(workers, utilisation), 0.02);
    }
    // G/M/1 waits σ / (1 - σ), where σ is the fixed point of the intervals' Laplace transform.
    let exact = |transform: &dyn Fn(f64) -> f64| {
        let sigma = (0..1000).fold(0.5, |sigma, _| transform(1.0 - sigma));
        sigma / (1.0 - sigma)
    };
    assert_wait(queue(D, M, 1, 0.8), exact(&|s| (-s / 0.8).exp()), 0.02);
    // Dealt out in turn, four workers are four E4/M/1, and wait three times as long as M/M/4.
    let each = queue(M, M, 4, 0.8).dealing(Dealing::Each);
    assert_wait(each, exact(&|s| (3.2 / (3.2 + s)).powi(4)), 0.03);
    assert_wait(each.dealing(Dealing::Shared), 0.7455, 1e-3);
}

#[test]
fn finite_runs_of_fixed_times_are_counted_out() {
    let queue = Queue::new(9 * MS, 90 * MS);
    let micros = |queue: Queue| (queue.mean_latency_of(100).as_secs_f64() * 1e6).round();
    // Each event waits 81 ms longer than the one before; on three workers, each third 63 ms.
    assert_eq!(micros(queue), 90_000.0 + 49.5 * 81_000.0);
    assert_eq!(micros(queue.workers(3)), 90_000.0 + 16.17 * 63_000.0);
    assert_eq!(micros(queue.stages(5)), 90_000.0 + 49.5 * 9_000.0);
    assert_eq!(micros(queue.stages(45)), 90_000.0);
    assert_eq!(queue.workers(9).mean_latency(), None);
    assert_eq!(queue.workers(10).mean_latency(), Some(90 * MS));
    assert_eq!(queue.workers(3).stages(15).stability_point(), 2 * MS);
    assert_eq!(Queue::new(Duration::ZERO, Duration::ZERO).mean_latency_of(0), Duration::ZERO);
}

#[test]
fn a_plan_is_the_fewest_threads_or_says_what_is_in_the_way() {
    let (profile, budget) = (Profile::new(5 * MS), 20 * MS);
    for rate in [1.0, 300.0, 4000.0] {
        let threads = profile.fewest_threads(rate, budget).unwrap();
        assert!(profile.latency(rate, threads).unwrap() <= budget);
        assert!(threads == 1 || profile.latency(rate, threads - 1).is_none_or(|p99| p99 > budget));
        assert!(profile.stable_rate(threads) > rate);
    }
    for (profile, limit, machines) in [
        (Profile::new(21 * MS), Limit::Service, false),
        (profile.clone().hottest(0.25), Limit::HotSensor, false),
        (profile.clone().serial(MS, MS / 10), Limit::Splitter, true),
        (profile.clone().serial(MS / 10, MS), Limit::Merger, true),
        (profile.clone().cores(4), Limit::Cores, true),
    ] {
        assert_eq!(profile.fewest_threads(1000.0, budget), Err(limit));
        assert_eq!(profile.fewest_machines(1000.0, budget).map(|(n, _)| n), machines.then_some(2));
    }
}
