//! A date that stands beside its time of day, as spreadsheets and databases write it.

use std::borrow::Cow;

use jiff::{SignedDuration, civil::date};

use super::{
    epoch::Epoch,
    parts::{TimeParts, value},
};

/// The date in `cell`, if that has a midnight after it, or is a spreadsheet's serial date.
pub(crate) fn bare_date(cell: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some(colon) = cell.iter().position(|&byte| byte == b':') else {
        let is_whole = cell.len() == 5 && cell.iter().all(u8::is_ascii_digit);
        Epoch::parse(is_whole.then_some(cell)?).filter(|it| it.may_be_serial())?;
        let day = date(1899, 12, 30) + SignedDuration::from_hours(24 * value(cell));
        return Some(day.to_string().into_bytes().into());
    };
    let end = cell[..colon].iter().rposition(|byte| b" T".contains(byte))?;
    let TimeParts { clock, offset, .. } = TimeParts::parse_any(&cell[end + 1..])?;
    (clock == Some(0) && offset.unwrap_or(0) == 0).then(|| cell[..end].into())
}
