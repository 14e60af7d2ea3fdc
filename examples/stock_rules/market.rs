//! Generated prices, and the six rules of the CEPlin paper.

use std::time::Duration;

use streamlearner::{
    Reading, Timestamp,
    cep::{self, Aggregate, Pattern, Step, Windowing},
};

pub(crate) const COMPANIES: [&str; 5] = ["ACME", "BOLT", "CRUX", "DUNE", "ECHO"];
/// The length of the moving average.
pub(crate) const DAYS: usize = 10;
/// How near a candle pattern must be to a trend: on the same day.
pub(crate) const WITHIN: Duration = Duration::from_secs(12 * 3600);

/// A day's prices, in cents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candle {
    pub(crate) open: f64,
    pub(crate) close: f64,
}

/// A company's candle.
pub(crate) type Quote = Reading<&'static str, Candle>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Signal {
    UpTrend,
    DownTrend,
    EngulfingBullish,
    EngulfingBearish,
    BullishInDownTrend,
    BearishInUpTrend,
}

pub(crate) fn is_bullish([a, b]: &[Candle; 2]) -> bool {
    a.close < a.open && b.open <= a.close && b.close > a.open
}

pub(crate) fn is_bearish([a, b]: &[Candle; 2]) -> bool {
    a.close > a.open && b.open >= a.close && b.close < a.open
}

pub(crate) fn rules() -> Pattern<impl Step<Input = Quote, Output = Signal>> {
    use Signal::*;

    let trends = cep::events()
        .map(|quote: &Quote| quote.value().close)
        .aggregate(Aggregate::Average, Windowing::sliding(DAYS))
        .sequence(|[a, b]| a != b)
        .map(|[a, b]| if b > a { UpTrend } else { DownTrend });

    let candles = cep::events()
        .map(Quote::value)
        .sequence(|pair| is_bullish(pair) || is_bearish(pair))
        .map(|[a, _]| if a.close < a.open { EngulfingBullish } else { EngulfingBearish });

    let is_trend = |signal: &Signal| matches!(signal, UpTrend | DownTrend);
    let reversals = cep::events()
        .filter(move |signal| !is_trend(signal))
        .together(cep::events().filter(is_trend), WITHIN)
        .filter(|pair| matches!(pair, (EngulfingBullish, DownTrend) | (EngulfingBearish, UpTrend)))
        .map(|&(_, trend)| if trend == DownTrend { BullishInDownTrend } else { BearishInUpTrend });

    trends.or(candles).then(cep::events().or(reversals))
}

/// A seeded random walk for each company.
pub(crate) fn quotes(days: i64) -> Vec<Quote> {
    let mut rng = fastrand::Rng::with_seed(2018);
    let mut walk = |price: f64, most: i32| (price + f64::from(rng.i32(-most..=most))).max(100.0);
    let mut closes = COMPANIES.map(|company| (company, 10_000.0));
    let mut quotes = Vec::new();
    for day in 0..days {
        for (company, close) in &mut closes {
            let open = walk(*close, 60);
            *close = walk(open, 200);
            let time = Timestamp::from_secs((17_532 + day) * 86_400);
            quotes.push(Reading::new(*company, time, Candle { open, close: *close }));
        }
    }
    quotes
}
