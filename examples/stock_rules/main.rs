//! Trends, engulfing candles and reversals in five years of generated stock prices.

mod market;

use std::collections::BTreeMap;

use market::Signal;
use streamlearner::{Pipeline, Result, source};

fn main() -> Result<()> {
    let mut matches = Vec::new();
    let summary = Pipeline::builder_for()
        .operator(market::rules())
        .threads(2)
        .run(source::iter(market::quotes(5 * 365)), &mut matches)?;

    let mut counts = BTreeMap::new();
    for found in &matches {
        *counts.entry(found.value()).or_insert(0) += 1;
    }
    println!("{} quotes of {} companies", summary.readings(), summary.sensors());
    for (signal, count) in counts {
        println!("{count:>6}  {signal:?}");
    }

    println!("\nThe first reversals:");
    let reversals = [Signal::BullishInDownTrend, Signal::BearishInUpTrend];
    for found in matches.iter().filter(|found| reversals.contains(&found.value())).take(5) {
        println!("{:.10}  {}  {:?}", found.time(), found.sensor(), found.value());
    }
    Ok(())
}
