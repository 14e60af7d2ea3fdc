//! Turns a column's values into cells, by their declared type.

use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type},
    data_type::ByteArray,
    schema::types::ColumnDescriptor,
};

use crate::{event::Timestamp, format::table::Cell};

const DAY: i64 = 86_400_000_000_000;

/// What a column's stored values stand for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// Themselves: numbers, truth values or text.
    Plain,
    Unsigned,
    /// A whole number, to be divided by this.
    Decimal(f64),
    /// A count of so many nanoseconds since 1970, in UTC or on a local clock.
    Time {
        nanos: i64,
        is_utc: bool,
    },
    Date,
    /// A count of so many nanoseconds since midnight.
    TimeOfDay(i64),
    Uuid,
}

impl Kind {
    /// `None` for a list, and for a type that is neither a number, a time nor a name.
    pub(super) fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        Some(match (column.logical_type_ref(), column.converted_type()) {
            _ if column.max_rep_level() > 0 => return None,
            (Some(LogicalType::Timestamp(time)), _) => {
                Self::Time { nanos: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), _) => Self::TimeOfDay(nanos(&time.unit)),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Old::TIMESTAMP_MILLIS) => Self::Time { nanos: 1_000_000, is_utc: true },
            (_, Old::TIMESTAMP_MICROS) => Self::Time { nanos: 1_000, is_utc: true },
            (_, Old::TIME_MILLIS) => Self::TimeOfDay(1_000_000),
            (_, Old::TIME_MICROS) => Self::TimeOfDay(1_000),
            (_, Old::DATE) => Self::Date,
            (_, Old::DECIMAL) => Self::Decimal(10_f64.powi(column.type_scale())),
            (_, Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            _ if column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY => return None,
            _ => Self::Plain,
        })
    }

    /// `unsigned` has the same bits as `value` had in the file.
    #[inline]
    pub(super) fn integer(self, value: i64, unsigned: u64) -> Slot {
        let time = |nanos| value.checked_mul(nanos).map(Timestamp::from_nanos);
        // Written out, these two can be joined as a CSV's are, and a wild time makes a bad row.
        let written = |nanos, part: std::ops::Range<usize>| {
            let text = time(nanos).map(|time| time.to_string().replace('Z', ""));
            Slot::text(
                text.as_ref().map_or("out of range", |it| &it[part.start..part.end.min(it.len())]),
            )
        };
        Slot::Typed(match self {
            Self::Plain | Self::Uuid => Cell::Integer(value),
            Self::Unsigned => {
                unsigned.try_into().map_or(Cell::Float(unsigned as f64), Cell::Integer)
            }
            Self::Decimal(divisor) => Cell::Float(value as f64 / divisor),
            Self::Time { nanos, is_utc } => match time(nanos) {
                Some(time) if is_utc => Cell::Time(time),
                Some(time) => Cell::LocalTime(time),
                None => return written(nanos, 0..0),
            },
            Self::Date => return written(DAY, 0..10),
            Self::TimeOfDay(nanos) => return written(nanos, 11..usize::MAX),
        })
    }

    #[inline]
    pub(super) fn bytes(self, bytes: ByteArray) -> Slot {
        match (self, bytes.data()) {
            (Self::Decimal(divisor), digits @ [first, ..]) if digits.len() <= 16 => {
                let sign = i128::from(*first as i8 >> 7);
                let whole = digits.iter().fold(sign, |sum, &byte| sum << 8 | i128::from(byte));
                Slot::Typed(Cell::Float(whole as f64 / divisor))
            }
            (Self::Decimal(_), _) => Slot::text("out of range"),
            (Self::Uuid, id) => {
                let dash = |at| if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
                let digits =
                    id.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", dash(at)));
                Slot::text(&digits.collect::<String>())
            }
            _ => Slot::Text(bytes),
        }
    }
}

/// A cell that owns its text.
pub(super) enum Slot {
    Typed(Cell<'static>),
    Text(ByteArray),
}

impl Slot {
    #[inline]
    pub(super) fn cell(&self) -> Cell<'_> {
        match self {
            Self::Typed(cell) => *cell,
            Self::Text(text) => Cell::Text(text.data().trim_ascii()),
        }
    }

    fn text(text: &str) -> Self {
        Self::Text(text.into())
    }
}
