use super::{
    sample::{Sample, respelled, usual},
    *,
};
use crate::{event::Sensor, format::debs::recognise};

fn error(text: &str) -> String {
    Metadata::read(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn every_spelling_and_order_gives_the_same_settings() {
    for_seeds(50, |random| {
        let sample = Sample::new(random);
        let mut statements = sample.settings();
        statements.extend_from_within(..3);
        random.shuffle(&mut statements);
        let metadata = Metadata::read(respelled(&statements, random).as_bytes()).unwrap();
        assert_eq!(metadata.sensors().count(), sample.modelled.len());
        for (found, ((machine, at), &expected)) in metadata.sensors().zip(&sample.modelled) {
            let sensor = Sensor::new(&machine.to_string(), &at.to_string());
            assert_eq!(found, (&sensor, metadata.get(&sensor).unwrap()));
            assert_eq!((found.1.clusters(), found.1.threshold()), expected);
        }
        assert_eq!(metadata.get(&Sensor::new("7", "4")), None);
    });
}

#[test]
fn damaged_text_gives_an_error_or_possible_settings() {
    let text = usual(&Sample::small().settings());
    for_seeds(1000, |random| match Metadata::read(&mutate(&text, random)[..]) {
        Ok(it) => assert!(it.sensors().all(|(_, it)| it.clusters() > 0 && it.threshold() >= 0.0)),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    });
}

#[test]
fn faults_name_their_line() {
    let text = usual(&Sample::small().settings());
    for (from, to, expected) in [
        ("\"2\"", "\"0\"", "line 8: expected a number of clusters of at least 1"),
        ("\"0.5\"", "\"NaN\"", "line 9: property _59_5 has a threshold that is not"),
        ("isThreshold", "other", "line 2: property _59_4 has no threshold"),
        ("hasNumber", "other", "line 2: property _59_4 has no number of clusters"),
        ("#_59_5", "#_59_4", "line 8: \"_59_4\" has a second, different number of clusters"),
        ("#_59_5", "#_59_2", "line 7: expected a property such as _59_31"),
        ("\"2\"", "\"2", "line 8: malformed or truncated triple"),
        ("Stateful", "Stateless", "expected DEBS metadata, found no StatefulProperty"),
    ] {
        let error = error(&text.replace(from, to));
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn data_and_metadata_in_each_others_place_are_named() {
    let sample = Sample::small();
    assert!(error(&sample.csv()).contains("expected metadata, found DEBS data"));
    assert!(error(&sample.ntriples()).contains("expected metadata, found DEBS data"));
    let error = recognise(usual(&sample.settings()).as_bytes(), None).err().unwrap();
    assert!(error.to_string().contains("--metadata"));
}
