//! A sensor's series as inline SVG. It holds numbers only, never users' text.

use std::fmt;

use super::{series::Series, time::LocalTime};

const LEFT: f64 = 76.0;
const WIDTH: f64 = 920.0;
const TOP: f64 = 14.0;
const HEIGHT: f64 = 140.0;

pub(super) fn write_svg(
    f: &mut fmt::Formatter<'_>,
    series: &Series,
    local: &LocalTime,
) -> fmt::Result {
    let buckets = &series.buckets;
    let (Some(low), Some(high)) = (
        buckets.iter().map(|bucket| bucket.low).reduce(f64::min),
        buckets.iter().map(|bucket| bucket.high).reduce(f64::max),
    ) else {
        return f.write_str("<p class=note>It had no reading in this run.</p>");
    };
    let step = WIDTH / buckets.len() as f64;
    let x = |at: usize| LEFT + (at as f64 + 0.5) * step;
    // Values are halved first, so that the widest range of values does not overflow.
    let share = |value: f64| (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    let y = |value| {
        let share = if share(value).is_nan() { 0.5 } else { share(value).clamp(0.0, 1.0) };
        TOP + HEIGHT * (1.0 - share)
    };

    write!(f, r#"<svg viewBox="0 0 1000 180" role="img" aria-label="The sensor's readings">"#)?;
    for value in [high, low / 2.0 + high / 2.0, low] {
        let (y, label) = (y(value), axis_label(value, high - low));
        write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}h{WIDTH}"/>"#)?;
        let (x, y) = (LEFT - 6.0, y + 4.0);
        write!(f, r#"<text x="{x}" y="{y:.1}" text-anchor="end">{label}</text>"#)?;
    }
    let last = buckets.len() - 1;
    for (at, anchor) in [(0, "start"), (last / 2, "middle"), (last, "end")] {
        let (x, time) = (x(at), local.date_time(buckets[at].time));
        write!(f, r#"<text x="{x:.1}" y="175" text-anchor="{anchor}">{time}</text>"#)?;
    }

    write!(f, r#"<path class="incident" stroke-width="{:.1}" d=""#, step.max(4.0))?;
    for (at, _) in buckets.iter().enumerate().filter(|(_, bucket)| bucket.marked) {
        write!(f, "M{:.1} 2v158", x(at))?;
    }
    write!(f, r#""/><path class="value" d=""#)?;
    for (at, bucket) in buckets.iter().enumerate() {
        write!(f, "{}{:.1} {:.1}", if at == 0 { 'M' } else { 'L' }, x(at), y(bucket.low))?;
        if bucket.high > bucket.low || last == 0 {
            write!(f, "V{:.1}", y(bucket.high))?;
        }
    }
    write!(f, r#""/><path class="state" d=""#)?;
    for (at, bucket) in buckets.iter().enumerate() {
        let [lowest, highest] = bucket.states;
        let states = [Some(lowest), Some(highest).filter(|_| highest > lowest)];
        for state in states.into_iter().flatten().filter(|state| !state.is_nan()) {
            write!(f, "M{:.1} {:.1}h{step:.1}", x(at) - step / 2.0, y(state))?;
        }
    }
    f.write_str(r#""/></svg>"#)
}

/// A number on an axis, with the digits that the axis' `range` calls for.
pub(super) fn axis_label(number: f64, range: f64) -> String {
    let scale = if range > 0.0 { range } else { number.abs().max(1e-3) };
    let decimals = (2.0 - scale.log10().floor()).clamp(0.0, 20.0) as usize;
    let plain = format!("{number:.decimals$}");
    if plain.len() <= 10 { plain } else { format!("{number:.3e}") }
}
