//! Typed rows must be read as their text is.

use super::{
    Cell::{self, *},
    Origin, Place, Row, RowReader,
    error::RowError,
    schema::Schema,
};
use crate::{
    event::{Reading, Timestamp},
    format::{Context, Decoded, sniff},
};

pub(super) struct TypedRow<'a>(pub(super) &'a Schema, pub(super) &'a [Cell<'a>]);

impl Row for TypedRow<'_> {
    fn schema(&self) -> &Schema {
        self.0
    }

    fn place(&self) -> Place {
        Place("row", 1)
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.1.iter().copied().enumerate()
    }

    fn get(&self, column: usize) -> Cell<'_> {
        self.1[column]
    }
}

#[cfg(feature = "parquet")]
impl super::fast::TypedRow for TypedRow<'_> {
    fn number(&self, column: usize) -> Option<f64> {
        match self.1[column] {
            Empty => Some(f64::NAN),
            Float(value) => Some(value),
            Integer(value) => Some(value as f64),
            _ => None,
        }
    }

    /// The same code means another text in the next generation.
    fn code(&self, column: usize) -> Option<u64> {
        Some(u64::from(*self.1[column].text().first()?) ^ self.generation() as u64)
    }

    fn generation(&self) -> usize {
        usize::from(matches!(self.1[0], LocalTime(time) if time > Timestamp::from_secs(120)))
    }
}

/// Checks that `rows`, under the header of `csv`, give its readings, missing values and summary.
#[track_caller]
fn assert_same(csv: &str, rows: &[&[Cell<'_>]], sensors: &[&str]) {
    let (context, mut from_text, mut from_cells) = (Context::default(), Vec::new(), Vec::new());
    let mut expected = Decoded::new(&mut from_text, usize::MAX);
    sniff(csv.as_bytes(), &context).unwrap().decode(csv.as_bytes(), true, &mut expected).unwrap();

    let mut schema = Schema::default();
    schema.columns_of_header(csv.lines().next().unwrap().split(',').map(str::as_bytes));
    let origin = Origin { format: "comma-separated".to_owned(), ..Origin::default() };
    let mut reader = RowReader::new(&context, origin);
    let mut found = Decoded::new(&mut from_cells, usize::MAX);
    for cells in rows {
        let row = TypedRow(&schema, cells);
        if let Err(RowError::Ambiguous(doubt)) = reader.read(&row, &mut found) {
            rows.iter().for_each(|cells| _ = reader.settle(&doubt, &TypedRow(&schema, cells)));
            reader.read(&row, &mut found).unwrap();
        }
    }
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    let name = |reading: &Reading| reading.sensor().to_string();
    assert_eq!(from_cells.iter().map(name).collect::<Vec<_>>(), sensors);
}

#[test]
fn typed_rows_give_the_readings_of_the_equal_csv() {
    let at = |second| Time(Timestamp::from_secs(second));
    assert_same(
        "id,logged,device,oil,on,anomaly\n0,1970-01-01 00:00:01,7,1.234,true,0\n1,1970-01-01 00:00:02,8,NaN,,1",
        &[
            &[Integer(0), at(1), Integer(7), Float(1.234), Bool(true), Integer(0)],
            &[Integer(1), at(2), Integer(8), Float(f64::NAN), Empty, Integer(1)],
        ],
        &["7/oil", "7/on"],
    );
    assert_same(
        "when,host,sensor,value\n1700000000123456789,7.0,4,2.0",
        &[&[Integer(1_700_000_000_123_456_789), Float(7.0), Integer(4), Float(2.0)]],
        &["7.0/4"],
    );
    assert_same(
        "date,time,tag,v\n1970-01-02,08:30,oil,3",
        &[&[at(86_400), Text(b"08:30"), Text(b"oil"), Integer(3)]],
        &["machine/oil"],
    );
}

#[cfg(feature = "parquet")]
#[test]
fn the_fast_path_gives_what_the_plain_one_does() {
    use crate::format::Table;

    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..60 {
        let header =
            ["time,host,tag,value,x", "time,host,note,a,b", "time,quality,id,a,b"][case % 3];
        let mut schema = Schema::default();
        schema.columns_of_header(header.split(',').map(str::as_bytes));
        let table = [Table::new(), Table::new().ignore("p/*"), Table::new().ignore("1")];
        let context = Context { table: table[case / 3 % 3].clone(), ..Context::default() };
        let row = |n: i64| {
            let mut pick = |cells: &[Cell<'static>]| cells[random.usize(..cells.len())];
            let time = LocalTime(Timestamp::from_secs(n - n / 100));
            let (host, value) =
                (pick(&[Text(b"p"), Text(b"q"), Text(b"P")]), Float(n as f64 / 8.0));
            let third = match case % 3 {
                1 => pick(&[Empty, Empty, Empty, Text(b"oiled")]),
                _ => pick(&[Integer(1), Integer(2)]),
            };
            let last = if case % 2 == 0 { Integer(n) } else { Bool(n % 2 == 0) };
            let mut cells = [time, host, third, pick(&[value, value, Float(f64::NAN)]), last];
            // The last column begins empty, and now and then any other cell is.
            cells[if n < 40 { 4 } else { random.usize(..5) }] = Empty;
            if n >= 40 && random.u8(..8) > 0 { [time, host, third, value, last] } else { cells }
        };
        let rows: Vec<_> = (0..200).map(row).collect();
        let [plain, fast] = [false, true].map(|is_fast| {
            let (mut readings, mut errors) = (Vec::new(), Vec::new());
            let mut out = Decoded::new(&mut readings, usize::MAX);
            let mut reader = RowReader::new(&context, Origin::default());
            for cells in &rows {
                let row = TypedRow(&schema, cells);
                let mut read = |it: &mut RowReader| match is_fast {
                    true => it.read_typed(&row, &mut out),
                    false => it.read(&row, &mut out),
                };
                let mut outcome = read(&mut reader);
                if let Err(RowError::Ambiguous(doubt)) = &outcome {
                    rows.iter().for_each(|it| _ = reader.settle(doubt, &TypedRow(&schema, it)));
                    outcome = read(&mut reader);
                }
                errors.extend(outcome.err());
            }
            assert!(out.readings.len() > 30, "{header}: {errors:?}");
            format!("{out:?} {errors:?}")
        });
        assert_eq!(fast, plain, "{header}");
    }
}
