//! VUS-PR: how well scores rank labelled rows above the others, with no threshold to choose.
//!
//! It is the area under the curve of precision and recall, averaged over margins around each label
//! in which a high score earns part of the credit (Paparrizos et al., "Volume Under the Surface",
//! VLDB 2022). The details follow the benchmark TSB-AD, so that figures can be compared with it.

use std::ops::RangeInclusive;

/// The number of thresholds on the curve.
const THRESHOLDS: usize = 250;

/// The period is estimated from this many of a series' first values.
pub(super) const PERIOD_VALUES: usize = 20_000;

/// The widest margin for a series with these first `values`: its period, as the highest peak of
/// its autocorrelation, or 125 rows if it has none that is plausible.
pub(super) fn widest_margin(values: &[f64]) -> usize {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let centred: Vec<_> = values.iter().map(|value| value - mean).collect();
    let covariance = |lag| centred.iter().zip(&centred[lag..]).map(|(a, b)| a * b).sum::<f64>();
    let covariances: Vec<_> =
        (3..values.len().min(401)).map(|lag| (lag, covariance(lag))).collect();
    let peaks = covariances.array_windows().filter(|[a, b, c]| b.1 > a.1 && b.1 > c.1);
    let highest = peaks.map(|[_, peak, _]| *peak).max_by(|a, b| a.1.total_cmp(&b.1));
    highest.map(|(lag, _)| lag).filter(|lag| (6..=303).contains(lag)).unwrap_or(125)
}

/// The VUS-PR of each row's score, over margins of up to `widest` rows. `None` with no label.
pub(super) fn vus_pr(
    scores: &[f64],
    labels: &[RangeInclusive<usize>],
    widest: usize,
) -> Option<f64> {
    let events = merged(labels);
    let rows: usize = events.iter().map(|(first, last)| last - first + 1).sum();
    if rows == 0 {
        return None;
    }
    let levels = levels(scores);
    let flagged = cumulative(levels.iter().map(|&level| (level, 1.0)));
    let labelled = events.iter().flat_map(|&(first, last)| &levels[first..=last]);
    let inside = cumulative(labelled.map(|&level| (level, 1.0)));
    let rim = rim(&events, scores.len(), widest / 2);
    // For each event, the first threshold that flags a row of it or of its margin.
    let least = |&(first, last): &(usize, usize)| levels[first..=last].iter().copied().min();
    let mut touched: Vec<_> = events.iter().filter_map(least).collect();

    let mut volume = 0.0;
    for width in 0..=widest {
        let half = width / 2;
        let extra = cumulative(rim.iter().map(|near| (levels[near.row], near.credit(width))));
        for (level, &(first, last)) in touched.iter_mut().zip(&events) {
            let ends = [first.saturating_sub(half), (last + half).min(levels.len() - 1)];
            *level = (*level).min(levels[ends[0]]).min(levels[ends[1]]);
        }
        // Events whose margins meet count as one.
        let both: Vec<_> = events.iter().zip(&touched).collect();
        let groups = both.chunk_by(|(a, _), (b, _)| a.1 + 2 * half >= b.0);
        let found =
            cumulative(groups.filter_map(|it| Some((*it.iter().map(|it| it.1).min()?, 1.0))));
        let mut recalled = 0.0;
        for at in 0..THRESHOLDS {
            let hits = inside[at] + extra[at];
            let share = (hits / (rows as f64 + extra[at] / 2.0)).min(1.0);
            let recall = share * found[at] / found[THRESHOLDS - 1];
            volume += (recall - recalled) * hits / flagged[at];
            recalled = recall;
        }
    }
    Some(volume / (widest + 1) as f64)
}

/// The first and last row of each run of labelled rows, in order.
fn merged(labels: &[RangeInclusive<usize>]) -> Vec<(usize, usize)> {
    let mut events: Vec<_> = labels.iter().map(|rows| (*rows.start(), *rows.end())).collect();
    events.sort_unstable();
    events.dedup_by(|next, event| {
        let touches = next.0 <= event.1 + 1;
        if touches {
            event.1 = event.1.max(next.1);
        }
        touches
    });
    events
}

/// For each score, the first threshold that flags it. Thresholds are evenly spaced by rank.
fn levels(scores: &[f64]) -> Vec<u8> {
    let mut sorted = scores.to_vec();
    sorted.sort_unstable_by(|a, b| b.total_cmp(a));
    let (last, step) = (sorted.len() - 1, (sorted.len() - 1) as f64 / (THRESHOLDS - 1) as f64);
    let ranks = (0..THRESHOLDS - 1).map(|at| (at as f64 * step) as usize).chain([last]);
    let thresholds: Vec<_> = ranks.map(|rank| sorted[rank]).collect();
    scores.iter().map(|score| thresholds.partition_point(|it| it > score) as u8).collect()
}

/// For each threshold, the total weight of the rows that it flags.
fn cumulative(rows: impl Iterator<Item = (u8, f64)>) -> [f64; THRESHOLDS] {
    let mut totals = [0.0; THRESHOLDS];
    rows.for_each(|(level, weight)| totals[usize::from(level)] += weight);
    (1..THRESHOLDS).for_each(|at| totals[at] += totals[at - 1]);
    totals
}

/// An unlabelled row, and how far it is from the two nearest events.
struct Near {
    row: usize,
    distances: [usize; 2],
}

impl Near {
    /// What flagging it earns, if margins are `width` rows in all.
    fn credit(&self, width: usize) -> f64 {
        match self.distances.map(|distance| distance <= width / 2) {
            [_, true] => 1.0,
            [true, false] => (1.0 - self.distances[0] as f64 / width as f64).sqrt(),
            [false, false] => 0.0,
        }
    }
}

/// The unlabelled ones among so many `rows` that are within `reach` of an event.
fn rim(events: &[(usize, usize)], rows: usize, reach: usize) -> Vec<Near> {
    let mut rim = Vec::new();
    for next in 0..=events.len() {
        let (before, after) = events.split_at(next);
        for row in before.last().map_or(0, |it| it.1 + 1)..after.first().map_or(rows, |it| it.0) {
            let back = |at| before.iter().nth_back(at).map_or(usize::MAX, |it| row - it.1);
            let ahead = |at: usize| after.get(at).map_or(usize::MAX, |it| it.0 - row);
            let mut distances = [back(0), back(1), ahead(0), ahead(1)];
            distances.sort_unstable();
            if distances[0] <= reach {
                rim.push(Near { row, distances: [distances[0], distances[1]] });
            }
        }
    }
    rim
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_the_period() {
        let wave = |period: f64| (0..3_000).map(move |at| (f64::from(at) / period).fract());
        assert_eq!(widest_margin(&wave(48.0).collect::<Vec<_>>()), 48);
        assert_eq!(widest_margin(&wave(1_000.0).collect::<Vec<_>>()), 125);
        assert_eq!(widest_margin(&[]), 125);
    }

    #[test]
    fn it_runs_from_the_share_of_labelled_rows_to_one() {
        let labels = [100..=109, 105..=119, 700..=729];
        let is_labelled = |row| labels.iter().any(|rows| rows.contains(&row));
        let perfect: Vec<_> = (0..1_000).map(|row| f64::from(is_labelled(row))).collect();
        assert_eq!(vus_pr(&perfect, &labels, 20), Some(1.0));
        assert_eq!(vus_pr(&[0.5; 1_000], &labels, 0), Some(0.05));
        assert_eq!(vus_pr(&perfect, &[], 20), None);
    }
}
