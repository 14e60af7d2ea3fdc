//! How fast the judge's memories fade, and how long its episodes last.

/// An episode is over once its evidence has stayed below this share of the limit,
pub(super) const CALM_EVIDENCE: f64 = 0.7;
/// for at least this many rows.
pub(super) const CALM_ROWS: u64 = 20;

/// What is usual is averaged over the last third of all rows, but over no more than this many.
const MEMORY: f64 = 10_000.0;

/// The weight of row number `rows` in an average of what is usual. It favours the later rows,
/// since a young model's errors soon shrink.
pub(super) fn rate(rows: u64) -> f64 {
    (3.0 / rows as f64).clamp(MEMORY.recip(), 1.0)
}

/// Takes `value` into a `peak` that fades over all `rows` so far, but over at most `memory`.
pub(super) fn raise(peak: &mut f64, value: f64, rows: u64, memory: f64) {
    *peak = (*peak * (1.0 - memory.min(rows as f64).recip())).max(value);
}

/// Moves a fading average towards `value`.
pub(super) fn blend(average: &mut f64, value: f64, rate: f64) {
    *average += rate * (value - *average);
    // Subnormal numbers, which a long rest would lead to, are many times slower to work with.
    if !average.is_normal() {
        *average = 0.0;
    }
}

/// `size` in units of `unit`, where any size at all is vast if the unit is 0.
pub(super) fn ratio(size: f64, unit: f64) -> f64 {
    (size / unit.max(f64::MIN_POSITIVE)).min(1e6)
}
