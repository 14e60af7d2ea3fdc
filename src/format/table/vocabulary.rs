//! What a column's name suggests, and names that match patterns.

use crate::format::EpochUnit;

/// The meaning of a column's name. The number in `Machine` and `Sensor` ranks the name: if two
/// columns compete for a role, the lower number wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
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

/// How many names are looked up to tell whether a row is a header, since a look-up is slow.
pub(crate) const MAX_LOOKUPS: usize = 500;

const TIME: &str = "timestamp datetime dateandtime time date ts epoch stamp created createdat \
    recordedat measuredat zeitstempel datumzeit datumuhrzeit uhrzeit zeit datum fecha hora heure \
    horodatage yyyymmdd yyyymmddhh yyyymmddhhmm";
const BEFORE_TIME: &str = "unix epoch utc local iso event source sample reading record log \
    measurement elapsed";
const AFTER_TIME: &str = "utc gmt local iso unix epoch";
const MACHINE: &str = "machine maschine device asset equipment host hostname anlage gerät";
const MAYBE_MACHINE: &str = "unit station node instance line plant site location source system \
    pump turbine engine motor robot vehicle meter";
const SENSOR: &str = "metric tag sensor variable parameter messstelle capteur";
const MAYBE_SENSOR: &str = "signal channel field measurement measure name key series point \
    datapoint topic item property attribute quantity kpi param";
/// Endings that show that a column holds names: `pump` could be a quantity, but not `pump_id`.
const IDENTITY: &str = "id name no nr number key code path";
const VALUE: &str = "value val reading sensorvalue metricvalue tagvalue measuredvalue \
    measurementvalue sensorreading wert messwert valeur valor valore";
const LABEL: &str = "anomaly anomalies anomalous isanomaly label labels anomalylabel changepoint \
    ischangepoint isoutlier groundtruth";
const INDEX: &str = "index idx id uuid row rowid rownum rownumber rowno no nr record recno seq \
    sequence sample unnamed0 indexlevel0";
const CALENDAR: &str = "year month day hour minute second millisecond millitm weekday";
const REMARK: &str = "quality qualität units uom einheit status state mode flag comment comments \
    remark remarks note notes description message text info kommentar bemerkung operator user \
    shift batch lot product recipe result";

/// The position of `name` in a list of `words`.
fn rank(words: &str, name: &str) -> Option<usize> {
    words.split(' ').position(|word| word == name)
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The meaning of `name`, whatever its letter case, punctuation and remark in brackets.
pub(crate) fn meaning(name: &str) -> Meaning {
    let (stem, aside) = name.split_once(['(', '[', '（']).unwrap_or((name, ""));
    if aside.starts_with(|c: char| c.is_ascii_digit()) {
        // `value[0]` is one of several values, so it has no special role.
        return Meaning::Other;
    }
    let key = letters(stem);
    if let Some(unit) = time(&key) {
        return Meaning::Time(unit.or_else(|| epoch_unit(&letters(aside))));
    }
    let thing = IDENTITY.split(' ').find_map(|end| key.strip_suffix(end));
    let ranked = |sure, maybe| {
        let identified = |thing| rank(sure, thing).or(rank(maybe, thing).map(|_| usize::MAX));
        rank(sure, &key).or_else(|| thing.and_then(identified))
    };
    let plain = [
        ("unit", Meaning::Unit),
        (MAYBE_MACHINE, Meaning::MaybeMachine),
        (MAYBE_SENSOR, Meaning::MaybeSensor),
        (VALUE, Meaning::Value),
        (LABEL, Meaning::Label),
        (CALENDAR, Meaning::Calendar),
        (REMARK, Meaning::Remark),
        (INDEX, Meaning::Index),
    ];
    let known = (ranked(MACHINE, MAYBE_MACHINE).map(Meaning::Machine))
        .or_else(|| ranked(SENSOR, MAYBE_SENSOR).map(Meaning::Sensor))
        .or_else(|| plain.iter().find_map(|&(words, it)| rank(words, &key).map(|_| it)));
    match (known, stem.trim()) {
        // In capitals, it is nitric oxide.
        (_, "NO") => Meaning::Other,
        (Some(known), _) => known,
        (None, stem) if stem == "#" || is_id(stem) => Meaning::Index,
        (None, _) => Meaning::Other,
    }
}

/// Whether `name` is that of an id: `batch_id`, `Order ID` or `jobId`, but not `humid`.
fn is_id(name: &str) -> bool {
    match name.as_bytes() {
        [.., b'_' | b' ' | b'-' | b'.', b'i' | b'I', b'd' | b'D'] => true,
        [.., before, b'I', b'd' | b'D'] => before.is_ascii_lowercase(),
        _ => false,
    }
}

/// Whether whole numbers under this `name` say which device a row is of, rather than count rows.
pub(crate) fn is_identifier(name: &str) -> bool {
    let key = letters(name);
    let is_id = matches!(meaning(name), Meaning::Index) && !key.starts_with("row");
    (is_id && key.ends_with("id")) || ["serial", "address"].iter().any(|it| key.contains(it))
}

/// Whether `name` is that of a column for free text, which is mostly empty.
pub(crate) fn is_comment(name: &str) -> bool {
    rank("comment comments remark remarks note notes kommentar bemerkung", &letters(name)).is_some()
}

/// Whether a few words under this `name` are a machine's states.
pub(crate) fn is_state_name(name: &str) -> bool {
    let key = letters(name);
    "state status mode phase zustand modus betriebsart".split(' ').any(|end| key.ends_with(end))
}

/// Whether `name` says only that the column holds values, and not of what: `state`, `VarValue`.
pub(crate) fn is_generic_value(name: &str) -> bool {
    let key = letters(name);
    key == "state" || key.ends_with("value") || key.ends_with("wert")
}

/// 0 if `name` is that of the year, 1 of the month and 2 of the day.
pub(crate) fn date_part(name: &str) -> Option<usize> {
    let parts = ["year yr yyyy jahr", "month mo mm monat", "day dy dd tag"];
    parts.iter().position(|names| rank(names, &letters(name)).is_some())
}

/// 0 if `name` is that of the hour, 1 of the minute and 2 of the second.
pub(crate) fn clock_part(name: &str) -> Option<usize> {
    let parts = ["hour hr hh stunde", "minute min mm", "second sec ss sekunde"];
    parts.iter().position(|names| rank(names, &letters(name)).is_some())
}

/// If `key` names a time, the unit that it ends with.
fn time(key: &str) -> Option<Option<EpochUnit>> {
    let starts = BEFORE_TIME.split(' ').chain([""]).filter_map(|start| key.strip_prefix(start));
    let mut ends =
        starts.flat_map(|rest| TIME.split(' ').filter_map(|stem| rest.strip_prefix(stem)));
    ends.find_map(|end| match end {
        _ if end.is_empty() || rank(AFTER_TIME, end).is_some() => Some(None),
        // The `s` of `timestamps` is a plural, not a unit.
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
pub(crate) fn is_unit(cell: &str) -> bool {
    const UNITS: &str = "- s ms min h c k f v mv kv a ma w kw kwh hz rpm bar mbar pa kpa psi m mm \
        g kg l n nm ppm degc degf";
    cell.starts_with(['(', '['])
        || cell.contains(['°', '%', '/', '^'])
        || cell.ends_with("m2")
        || cell.ends_with("m3")
        || rank(UNITS, &cell.to_lowercase()).is_some()
}

/// Whether two names are the same but for letter case.
pub(crate) fn eq_ignore_case(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// Whether `name` matches one of `patterns`, in any letter case; `*` is any text and `?` one
/// character. Brackets, which are common in names, stand for themselves.
pub(crate) fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| wildmatch::WildMatch::new_case_insensitive(pattern).matches(name))
}

/// Whether one of `patterns` is of the form `MACHINE/SENSOR`, and matches these names.
pub(crate) fn matches_in_full(patterns: &[String], machine: &str, sensor: &str) -> bool {
    let mut in_full = patterns.iter().filter(|pattern| pattern.contains('/'));
    in_full.any(|it| matches_any(std::slice::from_ref(it), &format!("{machine}/{sensor}")))
}

/// Whether one of `patterns` matches `sensor`, of some machine at least.
pub(crate) fn may_match(patterns: &[String], sensor: &str) -> bool {
    let ends = patterns.iter().flat_map(|it| it.match_indices('/').map(|(at, _)| &it[at + 1..]));
    matches_any(patterns, sensor)
        || matches_any(&ends.map(str::to_owned).collect::<Vec<_>>(), sensor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_known_however_they_are_written() {
        for (name, expected) in [
            ("@timestamp", Meaning::Time(None)),
            ("Date/Time (UTC)", Meaning::Time(None)),
            ("unixTimeMs", Meaning::Time(Some(EpochUnit::Milliseconds))),
            ("Time [min]", Meaning::Time(Some(EpochUnit::Minutes))),
            ("Machine ID", Meaning::Machine(0)),
            ("unit_nr", Meaning::Machine(usize::MAX)),
            ("TagName", Meaning::Sensor(1)),
            ("Value (bar)", Meaning::Value),
            ("is_anomaly", Meaning::Label),
            ("Unnamed: 0", Meaning::Index),
            ("batchId", Meaning::Index),
        ] {
            assert_eq!(meaning(name), expected, "{name}");
        }
        for name in
            ["cycle_time", "sensor_1", "humid", "NO", "T", "value[0]", "uptime", "motor_temp"]
        {
            assert_eq!(meaning(name), Meaning::Other, "{name}");
        }
    }
}
