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
