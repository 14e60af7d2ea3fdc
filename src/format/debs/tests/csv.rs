use super::{sample::Sample, *};
use crate::format::debs::{
    csv::{Dialect, fast, row},
    recognise,
    sensors::SensorSet,
};

#[test]
fn every_way_of_saving_gives_the_same_readings() {
    for_seeds(300, |random| {
        let sample = Sample::new(random);
        let delimiter = random.choice([", ", ",", ";", "; ", "\t", " , "]).unwrap();
        let ending = random.choice(["\n", "\r\n", "\r", "\n\n", " \r\n\r\n"]).unwrap();
        let point = if delimiter.starts_with(';') && random.bool() { "," } else { "." };
        let quote = random.choice(["", "", "\""]).unwrap();
        let cell = |cell: &String| format!("{quote}{}{quote}", cell.replace('.', point));
        let row = |cells: &Vec<String>| cells.iter().map(cell).collect::<Vec<_>>().join(delimiter);
        let text = sample.cells().iter().map(row).collect::<Vec<_>>().join(ending);
        let text = (text + random.choice(["", ending]).unwrap()).into_bytes();
        let decoder = decoder(&text, sample.metadata.as_ref());
        assert_eq!(decode_in_pieces(decoder, &text, random_cuts(&text, random)), sample.expected());
    });
}

#[test]
fn the_cuts_change_nothing_in_damaged_text() {
    for_seeds(1000, |random| {
        let sample = Sample::new(random);
        let (clean, metadata) = (sample.csv(), sample.metadata.as_ref());
        let text = mutate(&clean, random);
        let run = |cuts| decode_in_pieces(decoder(clean.as_ref(), metadata), &text, cuts);
        assert_eq!(run(random_cuts(&text, random)), run(Vec::new()));
        assert!(recognise(&text, metadata).is_ok());
    });
}

#[test]
fn the_fast_path_agrees_with_the_plain_one() {
    let taken = std::cell::Cell::new(0);
    for_seeds(2000, |random| {
        let sample = Sample::new(random);
        let clean = sample.csv().replace(", ", random.choice([", ", ",", ";", "\t"]).unwrap());
        let dialect = Dialect::recognise(clean.as_bytes(), true).unwrap();
        let (mut sensors, mut scratch) = (SensorSet::new(sample.metadata), Default::default());
        for line in mutate(&clean, random).split(|byte| b"\r\n".contains(byte)) {
            let (mut quick, mut plain) = (Vec::new(), Vec::new());
            let [mut ours, mut theirs] = [&mut quick, &mut plain].map(|it| Decoded::new(it, 1));
            if fast::decode(line, dialect, &mut sensors, &mut scratch, &mut ours).is_some() {
                row::decode(line, dialect, &mut sensors, &mut theirs).unwrap();
                taken.set(taken.get() + 1);
            }
            // They are compared as text, since as floats -0 equals 0.
            assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
        }
    });
    assert!(taken.get() > 4000);
}

#[test]
fn a_bad_row_is_rejected_whole_even_if_it_is_the_first() {
    let sample = Sample::small();
    for (bad, cause) in [
        ("59, 20170101, 01:00:00, 13, 1, 2", "expected 7 cells, found 6"),
        ("59, 20170101, 01:00:00, 13, 1, 2, 3, 4", "expected 7 cells, found 8"),
        ("59, 20170101, 01:00:00, 13, 1, 2x, 3", "expected a number for dimension 5"),
        ("59, 20170230, 01:00:00, 13, 1, 2, 3", "expected a date and time"),
        ("59, 99990101, 01:00:00, 13, 1, 2, 3", "expected a date and time"),
        ("\x1b[2J, 20170101, 01:00:00, 13, 1, 2, 3", r#"number, found "\u{1b}[2J""#),
    ] {
        let outcome = decode(format!("{bad}\n{}", sample.csv()), sample.metadata.as_ref());
        assert_eq!(outcome.readings, sample.expected().readings);
        let [reject] = &outcome.rejects[..] else { panic!("{outcome:?}") };
        assert!(reject.cause.contains(cause), "{}", reject.cause);
        assert_eq!((reject.line, &reject.text[..]), (1, bad.as_bytes()));
    }
}

#[test]
fn whole_numbers_may_be_saved_as_floats() {
    let sample = Sample::small();
    let text = sample.csv().replace("59, 20170101", "59.0, 2.0170101E7").replace(" 13,", " 13.0,");
    for text in [text.replace(',', ";").replace('.', ","), text] {
        assert_eq!(decode(text, sample.metadata.as_ref()), sample.expected());
    }
}

#[test]
fn a_truncated_last_row_is_an_error() {
    let sample = Sample::small();
    let outcome = decode(sample.csv() + "59, 20170101, 01:00:03, 13, 1", sample.metadata.as_ref());
    assert_eq!(outcome.readings, sample.expected().readings);
    assert!(outcome.error.unwrap().starts_with("line 4: the last row is truncated"));

    let only = decode("59, 20170101, 01:00:03, 13, 1", sample.metadata.as_ref());
    assert!(only.error.unwrap().ends_with("expected at least 6 cells, found 5"));
}

#[test]
fn other_tables_are_left_alone() {
    let titled = format!("machine,date,time,cycle,a,b,c\n{}", Sample::small().csv());
    for text in [&titled, "1,2,3,4,5,6\n", "<time>,<value>\n1,2\n", "# note\ntime,value\n"] {
        assert!(recognise(text.as_bytes(), None).unwrap().is_none(), "{text}");
    }
}
