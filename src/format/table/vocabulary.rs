//! What a column's name suggests, and names that match patterns.

use crate::format::EpochUnit;

/// The meaning of a column's name. Of two ranks, the lower is the surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// With the unit that the name gives, as `time_ms` does.
    Time(Option<EpochUnit>),
    Machine(usize),
    Sensor(usize),
    /// A machine or a sensor if it holds text, though it could be a quantity: `pump`, `signal`.
    MaybeMachine,
    MaybeSensor,
    /// A machine's number, or what a value is measured in.
    Unit,
    Value,
    Label,
    /// Counts or identifies rows.
    Index,
    /// A part of a date: `year`, `hour`.
    Calendar,
    /// Says something about a row, and never names its sensor: `quality`, `comment`.
    Remark,
    Other,
}

/// How many cells of a line are looked up to tell whether it is a header: a look-up is slow.
pub(super) const MAX_WORDS: usize = 500;

const TIME: &str = "timestamp datetime dateandtime time date ts epoch stamp created createdat \
    recordedat measuredat zeitstempel datumzeit datumuhrzeit uhrzeit zeit datum fecha hora heure \
    horodatage";
const BEFORE_TIME: &str = "unix epoch utc local iso event source sample reading record log \
    measurement elapsed";
const AFTER_TIME: &str = "utc gmt local iso unix epoch";
const MACHINE: &str = "machine maschine device asset equipment host hostname anlage gerät";
const MAYBE_MACHINE: &str = "unit station node instance line plant site location source system \
    pump turbine engine motor robot vehicle meter";
const SENSOR: &str = "metric tag sensor variable parameter messstelle capteur";
const MAYBE_SENSOR: &str = "signal channel field measurement measure name key series point \
    datapoint topic item property attribute quantity kpi param";
/// What makes `pump_id` a name for certain.
const IDENTITY: &str = "id name no nr number key code path";
const VALUE: &str = "value val reading sensorvalue metricvalue tagvalue measuredvalue \
    measurementvalue sensorreading wert messwert valeur valor valore";
const LABEL: &str = "anomaly anomalies anomalous isanomaly label labels anomalylabel changepoint \
    ischangepoint isoutlier groundtruth";
const INDEX: &str = "index idx id uuid row rowid rownum rownumber rowno no nr record recno seq \
    sequence sample unnamed0";
const CALENDAR: &str = "year month day hour minute second millisecond millitm weekday";
const REMARK: &str = "quality qualität units uom einheit status state mode flag comment comments \
    remark remarks note notes description message text info kommentar bemerkung operator user \
    shift batch lot product recipe result";

fn rank(words: &str, name: &str) -> Option<usize> {
    words.split(' ').position(|word| word == name)
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The meaning of `name`, whatever its letter case, punctuation and remark in brackets.
pub(super) fn word(name: &str) -> Word {
    let (stem, aside) = name.split_once(['(', '[', '（']).unwrap_or((name, ""));
    if aside.starts_with(|c: char| c.is_ascii_digit()) {
        // An item of an array is one of many.
        return Word::Other;
    }
    let key = letters(stem);
    if let Some(unit) = time(&key) {
        return Word::Time(unit.or_else(|| epoch_unit(&letters(aside))));
    }
    let thing = IDENTITY.split(' ').find_map(|end| key.strip_suffix(end));
    let ranked = |sure, maybe| {
        let identified = |thing| rank(sure, thing).or(rank(maybe, thing).map(|_| usize::MAX));
        rank(sure, &key).or_else(|| thing.and_then(identified))
    };
    let plain = [
        ("unit", Word::Unit),
        (MAYBE_MACHINE, Word::MaybeMachine),
        (MAYBE_SENSOR, Word::MaybeSensor),
        (VALUE, Word::Value),
        (LABEL, Word::Label),
        (CALENDAR, Word::Calendar),
        (REMARK, Word::Remark),
        (INDEX, Word::Index),
    ];
    let known = (ranked(MACHINE, MAYBE_MACHINE).map(Word::Machine))
        .or_else(|| ranked(SENSOR, MAYBE_SENSOR).map(Word::Sensor))
        .or_else(|| plain.iter().find_map(|&(words, word)| rank(words, &key).map(|_| word)));
    match (known, stem.trim()) {
        // In capitals, it is nitric oxide.
        (_, "NO") => Word::Other,
        (Some(word), _) => word,
        (None, stem) if stem == "#" || is_id(stem) => Word::Index,
        (None, _) => Word::Other,
    }
}

/// As [`word`]; but a `nested` JSON key such as `tags.machine` may also go by its last part.
pub(super) fn word_in(name: &str, nested: bool) -> Word {
    match (word(name), name.rsplit_once('.')) {
        (Word::Other | Word::Index, Some((_, last))) if nested && !name.contains('[') => word(last),
        (word, _) => word,
    }
}

/// `batch_id`, `Order ID` or `jobId`, but not `humid`.
fn is_id(name: &str) -> bool {
    match name.as_bytes() {
        [.., b'_' | b' ' | b'-' | b'.', b'i' | b'I', b'd' | b'D'] => true,
        [.., before, b'I', b'd' | b'D'] => before.is_ascii_lowercase(),
        _ => false,
    }
}

/// If `key` names a time, the unit that it ends with.
fn time(key: &str) -> Option<Option<EpochUnit>> {
    let starts = BEFORE_TIME.split(' ').chain([""]).filter_map(|start| key.strip_prefix(start));
    let mut ends =
        starts.flat_map(|rest| TIME.split(' ').filter_map(|stem| rest.strip_prefix(stem)));
    ends.find_map(|end| match end {
        _ if end.is_empty() || rank(AFTER_TIME, end).is_some() => Some(None),
        // More often a plural than a unit.
        "s" => Some(None),
        _ => epoch_unit(end).map(Some),
    })
}

fn epoch_unit(name: &str) -> Option<EpochUnit> {
    let units = [
        ("ns nanos nanoseconds", EpochUnit::Nanoseconds),
        ("us µs μs micros microseconds", EpochUnit::Microseconds),
        ("ms msec millis milliseconds", EpochUnit::Milliseconds),
        ("s sec secs seconds", EpochUnit::Seconds),
        ("min minutes", EpochUnit::Minutes),
        ("h hours", EpochUnit::Hours),
        ("days", EpochUnit::Days),
    ];
    units.into_iter().find_map(|(names, unit)| rank(names, name).map(|_| unit))
}

/// Whether `cell` is more likely a unit of measurement than a name.
pub(super) fn is_unit(cell: &str) -> bool {
    const UNITS: &str = "- s ms min h c k f v mv kv a ma w kw kwh hz rpm bar mbar pa kpa psi m mm \
        g kg l n nm ppm degc degf";
    cell.starts_with(['(', '['])
        || cell.contains(['°', '%', '/', '^'])
        || cell.ends_with("m2")
        || cell.ends_with("m3")
        || rank(UNITS, &cell.to_lowercase()).is_some()
}

/// Whether two names are the same but for letter case.
pub(super) fn same(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// Whether `name` matches one of `patterns`, in any letter case; `*` is any text and `?` one
/// character. Brackets, which are common in names, stand for themselves.
pub(super) fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| wildmatch::WildMatch::new_case_insensitive(pattern).matches(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_known_however_they_are_written() {
        for (name, expected) in [
            ("@timestamp", Word::Time(None)),
            ("Date/Time (UTC)", Word::Time(None)),
            ("unixTimeMs", Word::Time(Some(EpochUnit::Milliseconds))),
            ("Time [min]", Word::Time(Some(EpochUnit::Minutes))),
            ("Machine ID", Word::Machine(0)),
            ("unit_nr", Word::Machine(usize::MAX)),
            ("TagName", Word::Sensor(1)),
            ("Value (bar)", Word::Value),
            ("is_anomaly", Word::Label),
            ("Unnamed: 0", Word::Index),
            ("batchId", Word::Index),
        ] {
            assert_eq!(word(name), expected, "{name}");
        }
        for name in
            ["cycle_time", "sensor_1", "humid", "NO", "T", "value[0]", "uptime", "motor_temp"]
        {
            assert_eq!(word(name), Word::Other, "{name}");
        }
    }
}
