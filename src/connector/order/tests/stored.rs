//! What a checkpoint keeps of held readings.

use super::*;
use crate::{connector::order::stored, event::Attributes};

/// A source that holds all of its input, whose readings `make` has changed; and that input.
fn holding(
    (origin, lateness): (Origin, Lateness),
    make: impl Fn(Reading) -> Reading,
) -> (InOrder<Script>, Vec<Reading>) {
    let input: Vec<_> = rows("m", [1, 4, 2, 5, 3, 6]).into_iter().map(make).collect();
    let mut source = InOrder::new(Script::new(&[(origin, &input)])).max_lateness(lateness);
    let mut out = Vec::new();
    fill(&mut source, input.len(), &mut out).unwrap();
    assert_eq!(out, []);
    (source, input)
}

#[test]
fn held_results_keep_their_attributes_and_format_1_is_unpacked() {
    let typed = |reading: Reading| {
        let score = Some(reading.value());
        reading.with_attributes(Attributes { status: "opened".into(), rule: "hot".into(), score })
    };
    let packed = |it: Reading| {
        let name = format!("\0opened\0hot\0{:?}\0{}", it.value(), it.sensor().name());
        Reading::new(Sensor::new("m", &name), it.time(), it.value())
    };
    for way in [(PIPE, seconds(60)), (FILE, seconds(60)), (PIPE, Lateness::All)] {
        let (mut source, input) = holding(way, typed);
        let old = holding(way, packed).0.save().unwrap();
        let format_1 = codec::encode(&stored::decode(&old).unwrap().unwrap()).unwrap();
        for saved in [source.save().unwrap(), format_1] {
            let mut source = InOrder::new(Script::new(&[])).max_lateness(way.1);
            source.restore(&saved).unwrap();
            assert!(!source.save().unwrap().windows(7).any(|bytes| bytes == b"\0opened"));
            let mut out = Vec::new();
            while fill(&mut source, 100, &mut out).unwrap() != Flow::End {}
            assert_eq!(out, sorted(&input));
        }
    }
}
