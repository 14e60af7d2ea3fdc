//! How to read the lines of one series, once all that can be worked out in advance has been.

use crate::{
    event::{Reading, Sensor, Timestamp},
    format::{
        Decoded, Table,
        table::{
            Cell,
            column::{DecimalMarks, Spellings, Value},
        },
        time::TimeParser,
    },
};

pub(super) struct Plan {
    /// The time's position, and a parser that has seen no other time.
    pub(super) time: Option<(usize, TimeParser)>,
    pub(super) values: Box<[(usize, Spellings, Target)]>,
}

/// Where a value goes.
pub(super) enum Target {
    Sensor(Sensor),
    /// The metadata does not list its sensor.
    Unlisted,
    /// The user leaves its sensor out.
    Ignored,
}

impl Target {
    #[inline]
    pub(super) fn take(&self, time: Timestamp, value: f64, out: &mut Decoded<'_>) {
        match self {
            Self::Sensor(sensor) => out.readings.push(Reading::new(sensor.clone(), time, value)),
            Self::Unlisted => out.unlisted += 1,
            Self::Ignored => {}
        }
    }
}

impl Plan {
    /// Adds the readings of a line to `out`, and says whether it had its own time. Gives up at
    /// anything but a sound time and numbers.
    #[inline]
    pub(super) fn read<'a>(
        &self,
        cell: impl Fn(usize) -> Cell<'a>,
        arrived: Timestamp,
        table: &Table,
        out: &mut Decoded<'_>,
    ) -> Option<bool> {
        let time = match &self.time {
            Some((position, parser)) => parser.clone().parse(&cell(*position).text()).ok()?,
            None => arrived,
        };
        let mut marks = DecimalMarks { shown: table.decimal, trust_points: true };
        for (position, spellings, target) in &self.values {
            match marks.read(cell(*position), &mut { table.decimal }, *spellings).ok()? {
                Value::Number(value) | Value::Quantity(value, _) => target.take(time, value, out),
                Value::Missing => out.missing += 1,
                _ => return None,
            }
        }
        Some(self.time.is_some())
    }

    /// About how much memory it holds.
    pub(super) fn bytes(&self) -> usize {
        let names = self.values.iter().map(|(.., target)| match target {
            Target::Sensor(sensor) => sensor.machine().len() + sensor.name().len(),
            _ => 0,
        });
        size_of_val(&*self.values) + names.sum::<usize>()
    }
}
