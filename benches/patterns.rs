//! The stock rules against the same written by hand, and selections at 1,000 and 20,000 open.

#[path = "../examples/stock_rules/market.rs"]
mod market;

use std::{hint::black_box, time::Duration};

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use market::{Candle, DAYS, Quote, Signal};
use streamlearner::{
    Emitter, Operator, Pipeline, Reading, Result, Timestamp, cep::Selections, sink, source,
};

type Company = &'static str;
type Match = Reading<Company, Signal>;

/// The six rules in one function. Its running sum is exact only because prices are whole cents.
struct ByHand;

#[derive(Default)]
struct Recent {
    closes: [f64; DAYS],
    sum: f64,
    days: usize,
    candle: Option<Candle>,
}

impl Operator<Company, Candle> for ByHand {
    type State = Recent;
    type Output = Match;

    fn init(&self, _: &Company) -> Result<Recent> {
        Ok(Recent::default())
    }

    #[inline]
    fn process(
        &self,
        recent: &mut Recent,
        quote: &Quote,
        out: &mut Emitter<'_, Match>,
    ) -> Result<()> {
        let mut emit = |signal| out.emit(quote.with_value(signal));
        let today = quote.value();
        let before = recent.sum / DAYS as f64;
        let oldest = &mut recent.closes[recent.days % DAYS];
        recent.sum += today.close - std::mem::replace(oldest, today.close);
        recent.days += 1;

        let average = recent.sum / DAYS as f64;
        let trends = recent.days > DAYS && average != before;
        if trends {
            emit(if average > before { Signal::UpTrend } else { Signal::DownTrend });
        }
        let Some(yesterday) = recent.candle.replace(today) else { return Ok(()) };
        if market::is_bullish(&[yesterday, today]) {
            emit(Signal::EngulfingBullish);
            if trends && average < before {
                emit(Signal::BullishInDownTrend);
            }
        } else if market::is_bearish(&[yesterday, today]) {
            emit(Signal::EngulfingBearish);
            if trends && average > before {
                emit(Signal::BearishInUpTrend);
            }
        }
        Ok(())
    }
}

fn run<O>(rules: O, quotes: &[Quote], take: impl FnMut(Match) + Send)
where
    O: Operator<Company, Candle, State: Send, Output = Match> + Sync,
{
    let quotes = source::iter(quotes.iter().cloned());
    Pipeline::builder_for().operator(rules).run(quotes, sink::for_each(take)).unwrap();
}

/// Runs the rules with no pipeline, whose cost would be the same for both versions.
fn run_bare(rules: impl Operator<Company, Candle, Output = Match>, quotes: &[Quote]) {
    let mut states = market::COMPANIES.map(|company| rules.init(&company).unwrap());
    let mut matches = Vec::new();
    for day in quotes.chunks(states.len()) {
        for (state, quote) in states.iter_mut().zip(day) {
            rules.process(state, quote, &mut Emitter::new(&mut matches)).unwrap();
        }
        black_box(&mut matches).clear();
    }
}

fn stock_rules(criterion: &mut Criterion) {
    let quotes = market::quotes(20_000);
    let (mut composed, mut by_hand) = (Vec::new(), Vec::new());
    run(market::rules(), &quotes, |found| composed.push(found));
    run(ByHand, &quotes, |found| by_hand.push(found));
    assert!(!composed.is_empty() && composed == by_hand, "the matches differ");

    let mut group = criterion.benchmark_group("stock_rules");
    group.throughput(Throughput::Elements(quotes.len() as u64));
    let take = |found| _ = black_box(found);
    group.bench_function("by_hand", |bencher| bencher.iter(|| run(ByHand, &quotes, take)));
    group
        .bench_function("composed", |bencher| bencher.iter(|| run(market::rules(), &quotes, take)));
    group.bench_function("by_hand_bare", |bencher| bencher.iter(|| run_bare(ByHand, &quotes)));
    group.bench_function("composed_bare", |bencher| {
        bencher.iter(|| run_bare(market::rules(), &quotes))
    });
}

type Numbered<'a> = Selections<'a, (), i64>;

/// Every reading opens a selection, and once `open` are open, each also closes one.
fn closing_by<'a>(rule: &str, open: i64) -> Numbered<'a> {
    match rule {
        "count" => Numbered::windows(open as usize, 1),
        "time" => Numbered::windows(Duration::from_secs(open as u64), Duration::from_secs(1)),
        "key" => Numbered::by_key(|r| Some(r.value()), move |r| Some(r.value() - open)),
        _ => Numbered::between(|_| true, move |first, r| r.value() == first.value() + open),
    }
}

/// The splitter's own time over `timed` readings, once `open` selections are open.
fn time_splitter(rule: &str, open: i64, timed: i64) -> Duration {
    let (mut spent, filled) = (Duration::ZERO, Timestamp::from_secs(open));
    let readings = (0..open + timed).map(|n| Reading::new((), Timestamp::from_secs(n), n));
    closing_by(rule, open)
        .on_split(|split| spent += split.latency() * (split.time() >= filled).into())
        .run(source::iter(readings), sink::for_each(drop), |_| Some(()))
        .unwrap();
    spent
}

fn selections(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("splitter");
    group.sampling_mode(SamplingMode::Flat);
    for (rule, timed) in
        [("count", 200_000), ("time", 200_000), ("key", 200_000), ("predicate", 2_000)]
    {
        group.throughput(Throughput::Elements(timed as u64));
        for open in [1_000, 20_000] {
            group.bench_function(BenchmarkId::new(rule, open), |bencher| {
                bencher
                    .iter_custom(|runs| (0..runs).map(|_| time_splitter(rule, open, timed)).sum());
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = stock_rules, selections
}
criterion_main!(benches);
