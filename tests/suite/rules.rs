//! `streamlearner rules`, against plain computations.

#![cfg(feature = "cli")]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    process::Command,
};

use streamlearner::Timestamp;
use tempfile::TempDir;

use crate::common::{Ran, Run, live::Live, streamlearner};

const HEADER: &str = "timestamp,machine,sensor,value\n";
const START: i64 = 1_700_000_040;

/// Seconds from `START`, machine, sensor and value.
type Event = (i64, String, String, f64);

/// A folder with a file of rules.
struct Rules(TempDir);

impl Rules {
    /// Semicolons stand for line ends.
    fn new(text: &str) -> Self {
        let rules = Self(tempfile::tempdir().unwrap());
        rules.write(text);
        rules
    }

    fn write(&self, text: &str) {
        fs::write(self.0.path().join("rules.toml"), text.replace("; ", "\n")).unwrap();
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = streamlearner(&format!("rules rules.toml {flags}"));
        command.current_dir(self.0.path());
        command
    }

    fn over(&self, events: &[Event], flags: &str) -> Ran {
        self.command(flags).feed(HEADER.to_owned() + &rows(events)).ok()
    }
}

fn event(second: i64, machine: &str, sensor: &str, value: f64) -> Event {
    (second, machine.into(), sensor.into(), value)
}

fn rows(events: &[Event]) -> String {
    let row = |(second, machine, sensor, value): &Event| {
        format!("{},{machine},{sensor},{value}\n", START + second)
    };
    events.iter().map(row).collect()
}

fn results(ran: &Ran) -> Vec<Event> {
    let [time, machine, sensor, value] =
        ["timestamp", "machine", "sensor", "value"].map(|name| ran.column(name));
    let second = |text: &str| text.parse::<Timestamp>().unwrap().as_nanos() / 1_000_000_000 - START;
    let row = |at: usize| {
        event(second(&time[at]), &machine[at], &sensor[at], value[at].parse().unwrap_or(f64::NAN))
    };
    (0..time.len()).map(row).collect()
}

/// Whole numbers from three machines with four sensors, which skip some seconds.
fn plant() -> Vec<Event> {
    let (mut random, mut events) = (fastrand::Rng::with_seed(9), Vec::new());
    for second in 0..400 {
        for machine in ["m1", "m2", "p1"] {
            for sensor in ["a", "b", "c", "d"] {
                if random.u8(..4) == 0 {
                    events.push(event(second, machine, sensor, random.u8(1..100).into()));
                }
            }
        }
    }
    events
}

const SITE: &str = "[labels.site]; north = 'm*'; [[rule]]; name = 'high'; by = 'site'; \
    sensor = ['a', 'b']; window = '1m'; tumbling = true; formula = 'p95'; when = 'value > 92'; ";
const SEVERAL: &str = "[[rule]]; name = 'several'; where = 'value > 80'; by = 'machine'; \
    window = '10s'; formula = 'sensors'; when = 'sensors >= 3'; every = '20s'; ";
const PAIRS: &str =
    "[[rule]]; name = 'r'; window = 2; tumbling = true; aggregates = ['sum', 'max']; ";

#[test]
fn a_sites_percentile_is_that_of_its_sorted_values() {
    let mut minutes = BTreeMap::<_, Vec<_>>::new();
    for (second, _, _, value) in plant().iter().filter(|it| it.1 != "p1" && &*it.2 < "c") {
        minutes.entry(second / 60).or_default().push(*value);
    }
    let p95 = |(minute, mut values): (i64, Vec<f64>)| {
        values.sort_by(f64::total_cmp);
        let at = 0.95 * (values.len() - 1) as f64;
        let (low, high) = (values[at as usize], values[at.ceil() as usize]);
        (minute * 60 + 60, low + (high - low) * at.fract())
    };
    let expected: Vec<_> = minutes.into_iter().map(p95).filter(|it| it.1 > 92.0).collect();
    let found = results(&Rules::new(SITE).over(&plant(), "").says("the machine has no label"));
    assert!((2..7).contains(&expected.len()));
    assert_eq!(found.len(), expected.len());
    for (found, (second, value)) in found.iter().zip(expected) {
        assert_eq!((found.0, &*found.1, &*found.2), (second, "north", "high"));
        assert!((found.3 - value).abs() < 1e-9);
    }
}

#[test]
fn distinct_sensors_in_a_sliding_window_at_a_limited_rate() {
    let high: Vec<_> = plant().into_iter().filter(|it| it.3 > 80.0).collect();
    let mut expected: Vec<Event> = Vec::new();
    for (at, (now, machine, ..)) in high.iter().enumerate() {
        let recent = high[..=at].iter().filter(|it| it.1 == *machine && now - it.0 < 10);
        let sensors = recent.map(|it| &it.2).collect::<BTreeSet<_>>().len();
        if sensors >= 3 && !expected.iter().any(|it| it.1 == *machine && now - it.0 < 20) {
            expected.push(event(*now, machine, "several", sensors as f64));
        }
    }
    assert!(expected.len() > 5);
    assert_eq!(results(&Rules::new(SEVERAL).over(&plant(), "")), expected);
}

#[test]
fn a_formula_sees_the_latest_of_each_stream() {
    let rules = Rules::new(
        "[[rule]]; name = 'cores'; by = 'all'; streams = { left = 'a', time = 'b', each = 'c' }; \
         formula = 'ceil(left / floor(time / each))'",
    );
    let (mut latest, mut expected) = (BTreeMap::new(), Vec::new());
    for (second, _, sensor, value) in plant().into_iter().filter(|it| it.2 != "d") {
        latest.insert(sensor, value);
        if let [a, b, c] = latest.values().collect::<Vec<_>>()[..] {
            expected.push(event(second, "hall", "cores", (a / (b / c).floor()).ceil()));
        }
    }
    let lost = expected.extract_if(.., |it| !it.3.is_finite()).count();
    let ran = rules.over(&plant(), "--instance hall --heartbeat 1h");
    let mut found = results(&ran.says(&format!("{lost} results left out: not finite")));
    assert_eq!(found.extract_if(.., |it| it.1 == "instance:hall").count(), 1);
    assert_eq!(found, expected);
}

#[test]
fn formulas_follow_the_usual_order() {
    let cases = [
        ("10 - value - 3 + 1", 6.0),
        ("24 / value / 3 * 2", 8.0),
        ("1 + value * 3 ^ 2 % 5", 4.0),
        ("abs(1 - value - 4) - -1", 6.0),
        ("max(1, min(value * 4, max(3, 5))) + max", 7.0),
        ("2 * min(value + 1, 7) ^ 2", 18.0),
        ("1.5e-1 * 2E1 + p99.9", 5.0),
        ("value > 1 || value < 0 && !(value == 2)", 1.0),
        ("!(value >= 2) + (value != 3)", 1.0),
        ("value < 0 && sqrt(-value) > 1", 0.0),
        ("-(value ^ 2)", -4.0),
    ];
    let rule = |(at, (formula, _))| format!("[[rule]]; name = 'r{at}'; formula = '{formula}'; ");
    let text: String = cases.into_iter().enumerate().map(rule).collect();
    let found = results(&Rules::new(&text).over(&[event(0, "m", "s", 2.0)], ""));
    assert_eq!(found.iter().map(|it| it.3).collect::<Vec<_>>(), cases.map(|it| it.1));
}

#[test]
fn a_bad_rule_is_refused_with_its_line_and_cause() {
    let deep = format!("formula = '{}1{}'", "(".repeat(40), ")".repeat(40));
    let long = format!("formula = '{}1'", "1+".repeat(600));
    for (line, cause) in [
        ("windw = 5", "a rule has no key \"windw\""),
        ("window = 'soon'", "window: "),
        ("window = 0", "window: "),
        ("tumbling = true", "tumbling: it needs a window"),
        ("by = 'site'", "by: expected sensor"),
        ("every = 5", "every: expected a length of time"),
        ("when = 'valu > 1'", "when: unknown name \"valu\""),
        ("where = 'count > 1'", "where: unknown name"),
        ("when = 'value = 1'", "when: \"=\" is no operator"),
        ("formula = 'read(value)'", "formula: \"read\" is no function"),
        ("formula = '* 1 2'", "formula: expected a value"),
        ("formula = 'max(1)'", "formula: min and max take two"),
        ("formula = '(1'", "formula: a parenthesis is not closed"),
        ("formula = ''", "formula: expected a value"),
        ("aggregates = ['p101']", "aggregates: unknown name"),
        ("streams = { count = 'a' }", "streams: \"count\" means something else"),
        (&deep, "formula: it nests deeper"),
        (&long, "formula: it is longer"),
        ("formula = ", ""),
    ] {
        let ran = Rules::new(&format!("[[rule]]; name = 'r'; {line}")).command("").run();
        ran.fails(2, &format!("rules.toml, line 3: {cause}"));
    }
    Rules::new(&PAIRS.repeat(2)).command("").run().fails(2, "line 7: name: \"r\" is taken");
    Rules::new(PAIRS).command("-o rules.toml").run().fails(2, "would overwrite");
}

#[test]
fn neither_threads_nor_a_restart_change_a_result_or_its_id() {
    let (rules, events) = (Rules::new(&[SITE, SEVERAL, PAIRS].concat()), plant());
    let whole = rules.over(&events, "--threads 1");
    assert_eq!(rules.over(&events, "--threads 3").stdout, whole.stdout);
    let ids = whole.column("id");
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len());

    let mut parts = rules.over(&events[..500], "--state s --threads 2").column("id");
    parts.extend(rules.over(&events[500..900], "--state s").column("id"));
    assert!(parts == ids[..parts.len()]);

    rules.write("[[rule]]; nonsense");
    let rest = rules.over(&events[900..], "--state s --threads 1").says("old rules stay in force");
    parts.extend(rest.column("id"));
    // Only the windows that are still open are missing.
    assert!(ids.len() - parts.len() <= 2 * 12 + 1);
    assert!(BTreeSet::from_iter(&parts) == BTreeSet::from_iter(&ids[..parts.len()]));
}

#[test]
fn windows_close_and_silence_is_seen_with_no_event_of_their_own() {
    let rules = Rules::new(
        "[[rule]]; name = 'n'; machine = 'm1'; window = '10s'; tumbling = true; formula = 'count'; \
         [[rule]]; name = 'gone'; by = 'machine'; silence = '20s'",
    );
    let mut events = vec![event(0, "m1", "s", 1.0), event(1, "m1", "s", 1.0)];
    events.extend((2..60).map(|second| event(second, "m2", "s", 1.0)));
    let expected = [event(10, "m1", "s.n", 2.0), event(21, "m1", "gone", 1.0)];
    // With state, the end of the input closes nothing.
    assert_eq!(results(&rules.over(&events, "--state s")), expected);
    let back = rules.over(&[event(60, "m1", "s", 1.0)], "--state s");
    assert_eq!(results(&back), [event(60, "m1", "gone", 0.0)]);
}

#[test]
fn a_reload_keeps_the_windows_of_unchanged_rules() {
    let rule = |name, formula| {
        format!(
            "[[rule]]; name = '{name}'; by = 'all'; window = 9; tumbling = true; formula = '{formula}'; "
        )
    };
    let echo = "[[rule]]; name = 'echo'; ";
    let rules = Rules::new(
        &[&rule("kept", "sum"), &rule("new", "sum"), &rule("old", "sum"), echo].concat(),
    );
    let mut live = Live::start(&mut rules.command("--threads 2"));
    write!(live.stdin(), "{HEADER}{}", rows(&[event(0, "m", "s", 1.0)])).unwrap();
    live.until("the echo", |it| it.stdout().contains("echo"));
    rules.write("[[rule]]; name = 'kept'; when = 'oops'");
    live.until_it_says("line 3: when: unknown name");
    rules.write(&[echo, &rule("new", "sum * 10"), &rule("kept", "sum")].concat());
    live.until_it_says("changed new; removed old; unchanged echo, kept");
    write!(live.stdin(), "{}", rows(&[event(1, "m", "s", 2.0)])).unwrap();
    live.until("the second echo", |it| it.stdout().lines().count() == 3);
    let found = results(&live.stop().ok());
    assert_eq!(found[2..], [event(1, "all", "kept", 3.0), event(1, "all", "new", 20.0)]);
}

#[test]
fn results_are_read_back_with_their_status_score_and_rule() {
    // A name that CSV guards, a fault, and a silence, which has no value.
    let value = |second| if second == 500 { 900.0 } else { (second % 2) as f64 };
    let mut events: Vec<_> = (0..600).map(|at| event(at, "=m", "@s", value(at))).collect();
    events.extend((600..700).map(|second| event(second, "=m", "t", 1.0)));
    let detect = |flags: &str| {
        let mut command = streamlearner(&format!("detect --silence 30s {flags}"));
        command.feed(HEADER.to_owned() + &rows(&events)).ok()
    };
    let incidents = detect("");
    let all = incidents.column("status").into_iter().zip(incidents.column("score"));
    let opened: Vec<_> = all.filter(|it| it.0 == "opened").map(|it| it.1).collect();
    assert!(opened.len() >= 2 && incidents.column("value").contains(&String::new()));

    let first = Rules::new("[[rule]]; name = 'r'; machine = '=m'; status = 'opened'; of = 'score'");
    let second = Rules::new("[[rule]]; name = 'n'; from = 'r'; sensor = '@s.r'; formula = 'count'");
    for format in ["--output-format csv", "--output-format jsonl"] {
        let ran = first.command("").feed(detect(format).stdout).ok();
        assert_eq!(ran.column("value"), opened);
        let count = ran.column("sensor").iter().filter(|name| *name == "'@s.r").count();
        let text = first.command(format).feed(&incidents.stdout).ok().stdout;
        let counts = results(&second.command("").feed(&text).ok());
        assert_eq!(counts.last().unwrap().3, count as f64);
        assert_eq!(streamlearner("detect --emit scores").feed(&text).ok().column("value"), opened);
    }
    for nothing in ["", incidents.stdout.split_inclusive('\n').next().unwrap()] {
        first.command("").feed(nothing).ok().says("0 events");
    }
}

#[test]
fn the_example_finds_the_level_shift() {
    let ran = streamlearner("rules examples/plant.rules.toml datasets/plant.csv").run().ok();
    let found = ran.column("rule").into_iter().zip(ran.column("timestamp"));
    let times: Vec<_> = found.filter(|it| it.0 == "long_strokes").map(|it| it.1).collect();
    // It lasts from 3:51 to 5:11, so in only one minute is it over 5% of the strokes.
    assert_eq!(times, ["2017-01-01T00:05:00Z"]);
}

#[test]
fn a_name_that_csv_has_guarded_is_read_without_the_apostrophe() {
    let rules = Rules::new("[[rule]]; name = 'r'; machine = '=m'");
    let readings = format!("{HEADER}1,=m,-s,1\n");
    for writer in ["replay --output-format csv", "detect --emit scores"] {
        let csv = streamlearner(writer).feed(&readings).ok().stdout;
        assert!(csv.contains("'=m,'-s"), "{csv}");
        let rows = rules.command("--output-format jsonl").feed(csv).ok().stdout;
        assert!(rows.contains(r#""machine":"=m","sensor":"-s.r""#), "{rows}");
    }
}

#[test]
fn a_rule_or_an_ignored_name_that_matched_nothing_gets_a_warning() {
    let rules = Rules::new(
        "[[rule]]; name = 'slip'; sensor = 'oli'; [[rule]]; name = 'calm'; where = 'value > 9'",
    );
    let events = [event(0, "m", "oil", 1.0), event(0, "m", "flow", 1.0)];
    let said =
        rules.over(&events, "--ignore fl* --ignore flow --ignore m/flow --ignore nil").stderr;
    let warnings: Vec<_> = said.lines().filter_map(|it| it.strip_prefix("warning: ")).collect();
    let expected = [
        r#"the names in the rule "slip" matched no event"#,
        r#"--ignore "nil" matched no column or sensor"#,
    ];
    assert_eq!(warnings, expected);
}
