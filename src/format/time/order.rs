//! Tells from a column's dates whether the day, the month or the year comes first.

use super::parts::{DAY, DateOrder, Day, SECOND, TimeParts, date_in, only_order};

const ORDERS: [DateOrder; 3] = [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst];
/// After this many changes of the date, their jumps have shown all that they will.
const ENOUGH_CHANGES: u32 = 64;
/// The longest step over a midnight that still shows the next day to have begun.
const MAX_MIDNIGHT_STEP: i64 = 6 * 3600 * SECOND;

/// What the dates so far say about their order.
#[derive(Clone, Debug, Default)]
pub(crate) struct OrderEvidence {
    /// The last date's numbers and separator, and its time of day.
    last: Option<([i16; 3], u8, i64)>,
    /// The first date that can be only day-first or only month-first, as `31/01/24`.
    proved: Option<DateOrder>,
    /// The sum and the count of the steps within a day.
    steps: (i64, i64),
    changes: u32,
    month_changed: bool,
    /// How many days the dates jump in all, under each of the `ORDERS`.
    travelled: [i64; 3],
}

impl OrderEvidence {
    /// Whether `cell` is a date whose order later dates could show to be another than it seems.
    pub(crate) fn could_settle(cell: &[u8]) -> bool {
        let Some((numbers, ..)) = numbers(cell) else { return false };
        ORDERS.into_iter().filter(|&order| date_in(order, numbers).is_some()).count() > 1
    }

    /// Takes the next row's time, and says the order once there is no doubt.
    pub(crate) fn add(&mut self, cell: &[u8]) -> Option<DateOrder> {
        let (numbers, separator, clock) = numbers(cell)?;
        self.proved = self.proved.or(only_order(numbers));
        let has_full_year = numbers[2] >= 100;
        if has_full_year && self.proved.is_some() {
            return self.proved;
        }
        let (before, _, clock_before) = self.last.replace((numbers, separator, clock))?;
        if before == numbers {
            let step = (clock - clock_before).abs();
            self.steps = (self.steps.0.saturating_add(step), self.steps.1 + i64::from(step > 0));
            return None;
        }
        self.changes += 1;
        self.month_changed |= before[1] != numbers[1];
        let usual_step = self.steps.0.checked_div(self.steps.1).unwrap_or(0);
        for (order, travelled) in ORDERS.into_iter().zip(&mut self.travelled) {
            let Some((from, to)) = date_in(order, before).zip(date_in(order, numbers)) else {
                *travelled += i64::from(u32::MAX);
                continue;
            };
            let days = to.duration_since(from).as_hours() / 24;
            *travelled += days.abs();
            // Rows that keep their pace over a midnight have gone on to the very next day.
            if days.abs() == 1
                && (days * DAY + clock - clock_before).abs()
                    <= usual_step.saturating_mul(3).min(MAX_MIDNIGHT_STEP)
                && (order == DateOrder::YearFirst || self.proved.is_none_or(|it| it == order))
            {
                return Some(order);
            }
        }
        (self.changes >= ENOUGH_CHANGES).then(|| self.conclude()).flatten()
    }

    /// The order that the dates so far show, if any.
    pub(crate) fn conclude(&self) -> Option<DateOrder> {
        let (_, separator, _) = self.last?;
        let [day_first, month_first, year_first] = self.travelled;
        let year_last =
            if self.proved == Some(DateOrder::MonthFirst) { month_first } else { day_first };
        // Yearly figures jump by years as well, but stay in one month.
        if self.month_changed && 8 * year_first < year_last {
            return Some(DateOrder::YearFirst);
        }
        // With dashes, the year comes first as often as last.
        self.proved.filter(|_| separator != b'-' || 8 * year_last < year_first)
    }
}

fn numbers(cell: &[u8]) -> Option<([i16; 3], u8, i64)> {
    let parts = TimeParts::parse(cell)?;
    let Day::Numbers { numbers, separator } = parts.day? else { return None };
    Some((numbers, separator, parts.clock.unwrap_or(0)))
}
