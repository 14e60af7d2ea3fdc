use super::{
    sample::{Sample, respelled, usual},
    *,
};
use crate::format::debs::{ntriples::NTriples, sensors::SensorSet, triple};

fn fresh(sample: &Sample) -> Box<dyn Decoder> {
    Box::new(NTriples::new(SensorSet::new(sample.metadata.clone())))
}

/// Cuts after every line. The template needs the next group in view, so it is never used.
fn line_by_line(text: &[u8]) -> impl Iterator<Item = (usize, Offer)> {
    memchr::memchr2_iter(b'\n', b'\r', text).map(|at| (at + 1, PAUSE))
}

/// The values and the error that come of the small sample with its lines edited.
fn edited(edit: impl FnOnce(&mut Vec<String>)) -> (Vec<f64>, String) {
    let sample = Sample::small();
    let mut lines = sample.ntriples().lines().map(str::to_owned).collect();
    edit(&mut lines);
    let outcome = decode(lines.join("\n"), sample.metadata.as_ref());
    (outcome.readings.iter().map(Reading::value).collect(), outcome.error.unwrap_or_default())
}

#[test]
fn every_spelling_and_order_gives_the_same_readings() {
    for_seeds(100, |random| {
        let sample = Sample::new(random);
        let mut text = String::new();
        for mut group in sample.groups(random.bool()) {
            if random.bool() {
                random.shuffle(&mut group);
            }
            text += &match random.u8(..3) {
                0 => usual(&group),
                1 => usual(&group).replace('\n', "\r\n"),
                _ => respelled(&group, random) + "\n",
            };
        }
        let text = if random.bool() { text.trim_end() } else { &text }.as_bytes();
        let decoder = decoder(text, sample.metadata.as_ref());
        assert_eq!(decode_in_pieces(decoder, text, random_cuts(text, random)), sample.expected());
    });
}

#[test]
fn the_template_and_the_cuts_change_nothing_in_damaged_text() {
    for_seeds(400, |random| {
        let mut sample = Sample::new(random);
        sample.rows.iter_mut().for_each(|(_, cells)| cells.truncate(6));
        let text = mutate(&usual(&sample.groups(random.u8(..5) == 0).concat()), random);
        let plain = decode_in_pieces(fresh(&sample), &text, line_by_line(&text));
        assert_eq!(decode_in_pieces(fresh(&sample), &text, []), plain);
        assert_eq!(decode_in_pieces(fresh(&sample), &text, random_cuts(&text, random)), plain);
        assert!(plain.error.is_none_or(|error| error.starts_with("line ")));
    });
}

#[test]
fn the_template_checks_every_byte() {
    let mut sample = Sample::small();
    sample.rows.iter_mut().for_each(|(_, cells)| cells.truncate(2));
    let groups: Vec<_> = sample.groups(false).iter().map(|group| usual(group)).collect();
    let mut text = groups.concat().into_bytes();
    for at in (groups[0].len()..).take(groups[1].len()) {
        let byte = std::mem::replace(&mut text[at], b'\xff');
        assert!(decode_in_pieces(fresh(&sample), &text, []).error.is_some(), "byte {at}");
        text[at] = byte;
    }
}

#[test]
fn the_quick_line_parser_agrees_with_the_general_one() {
    for_seeds(100, |random| {
        let mut agreed = 0;
        for statement in Sample::small().groups(false).concat().chunks(1) {
            let line = if random.bool() { usual(statement) } else { respelled(statement, random) };
            let mut line = if random.bool() { mutate(&line, random) } else { line.into_bytes() };
            line.extend(b"\n# The next line.");
            let Some((quick, rest)) = triple::plain(&line) else { continue };
            let check = |general: triple::Triple<'_>| {
                assert_eq!(quick, general);
                agreed += 1;
                Ok(())
            };
            triple::general(&line[..line.len() - rest.len()], check).unwrap();
        }
        assert!(agreed > 0);
    });
}

#[test]
fn a_group_is_passed_on_at_its_last_modelled_value() {
    let sample = Sample::small();
    let (mut decoder, mut outcome) = (fresh(&sample), Outcome::default());
    for (at, line) in sample.ntriples().split_inclusive('\n').enumerate() {
        outcome.feed(&mut *decoder, line.as_bytes(), PAUSE);
        // A group has 32 lines, and line 24 completes its last modelled observation.
        assert_eq!(outcome.readings.len(), (at + 1 + 8) / 32 * 2);
    }
}

#[test]
fn a_cut_that_loses_part_of_a_group_is_an_error() {
    for kept in 1..=96 {
        let (values, error) = edited(|lines| lines.truncate(kept));
        assert_eq!(values.len(), (kept + 8) / 32 * 2);
        // After line 24, only an observation that is not modelled is gone without a trace.
        let noticed = error.starts_with(&format!("line {kept}: the input ends in a truncated"));
        assert_eq!(noticed, !matches!(kept % 32, 0 | 24), "{kept}: {error}");
    }
}

#[test]
fn faults_name_their_line_and_keep_earlier_readings() {
    let replace = |line: usize, from: &str, to: &str| {
        edited(|lines| lines[line - 1] = lines[line - 1].replace(from, to))
    };
    for ((values, error), expected) in [
        (replace(41, "> .", ">"), "line 41: malformed or truncated triple"),
        (replace(35, "#machine>", "#other>"), "line 33: truncated or incomplete"),
        (replace(46, "Value_3", "Value_33"), "line 46: truncated or incomplete"),
        (replace(35, "Machine_59", "Press"), "line 35: expected a machine"),
        (replace(44, "_59_4", "_58_4"), "line 48: machine 59 observes _58_4"),
        (replace(52, "_59_5", "_59_4"), "line 56: a second observation of _59_4"),
        (edited(|it| it.insert(48, it[47].replace("\"4\"", "\"0\""))), "line 49: a second, diff"),
    ] {
        assert!(error.starts_with(expected), "{error}");
        assert_eq!(values, [1.0, 2.0]);
    }
}

#[test]
fn a_damaged_first_line_is_named() {
    let sample = Sample::small();
    let error = decode(&sample.ntriples()[20..], sample.metadata.as_ref()).error.unwrap();
    assert!(error.starts_with("line 1: malformed or truncated triple"), "{error}");
}

#[test]
fn an_absent_observation_is_missing_and_a_bad_literal_rejects_its_group() {
    assert_eq!(edited(|it| _ = it.drain(40..48)), (vec![1.0, 2.0, 5.0, 7.0, 8.0], String::new()));

    let sample = Sample::small();
    let outcome = decode(sample.ntriples().replace("\"5\"", "\"five\""), sample.metadata.as_ref());
    assert_eq!((outcome.readings.len(), outcome.rejects[0].line, outcome.error), (4, 56, None));
}

#[test]
fn a_group_that_never_ends_is_refused() {
    let sample = Sample::small();
    let line = usual(&sample.groups(false)[0][15..16]);
    let line = line.replace("\"1\"", &format!("\"{}\"", "1".repeat(1 << 16)));
    let (mut decoder, mut outcome) = (fresh(&sample), Outcome::default());
    for _ in 0..1000 {
        outcome.feed(&mut *decoder, line.as_bytes(), PAUSE);
    }
    assert!(outcome.error.unwrap().contains("too large"));
}
