//! The TOML file, and all that is checked before a rule runs.

use std::{collections::BTreeMap, fmt::Display, ops::Range, time::Duration};

use serde::Deserialize;
use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::{
    formula::Formula,
    rule::{Field, Filter, Grouping, HEARTBEAT, Output, Patterns, Rule, Series, Term},
};
use crate::{
    cep::{Aggregate, Aggregator, Windowing, windowing},
    error::{Error, ErrorKind, Result},
    model::Window,
};

const MAX_RULES: usize = 1000;
const MAX_NAME_BYTES: usize = 64;

type Table<T> = BTreeMap<Spanned<String>, T>;
type Labels = BTreeMap<String, Vec<(String, Patterns)>>;
/// Where in the file something is wrong, and what.
type Checked<T> = Result<T, (Range<usize>, String)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    labels: Table<Table<Spanned<Value>>>,
    #[serde(default)]
    rule: Vec<Spanned<Table<Spanned<Value>>>>,
}

/// The rules in `text`, in its order.
pub(super) fn parse(text: &str) -> Result<Vec<Rule>> {
    rules(text).map_err(|(span, cause)| {
        let line = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        Error::new(ErrorKind::Parameter, cause).on_line(line as u64)
    })
}

fn rules(text: &str) -> Checked<Vec<Rule>> {
    let file: File = toml::from_str(text)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().to_owned()))?;
    let mut labels = Labels::new();
    for (label, values) in file.labels {
        if ["sensor", "machine", "all"].contains(&label.get_ref().as_str()) {
            return Err((label.span(), format!("a label cannot be called {label}")));
        }
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by_key(|(name, _)| name.span().start);
        let values = values.into_iter().map(|(name, machines)| {
            let machines = patterns(machines.get_ref()).map_err(|cause| (name.span(), cause))?;
            Ok((name.into_inner(), machines))
        });
        labels.insert(label.into_inner(), values.collect::<Checked<_>>()?);
    }
    if !(1..=MAX_RULES).contains(&file.rule.len()) {
        return Err((0..0, format!("expected 1 to {MAX_RULES} rules, each under [[rule]]")));
    }
    let mut rules: Vec<Rule> = Vec::new();
    for table in file.rule {
        let (span, table) = (table.span(), table.into_inner());
        let keys = table.into_iter().map(|(key, value)| (key, value.into_inner())).collect();
        rules.push(rule(&Keys { span, keys }, &labels, &rules)?);
    }
    Ok(rules)
}

/// The keys of a rule, or of one of its streams.
struct Keys {
    span: Range<usize>,
    keys: Table<Value>,
}

impl Keys {
    /// Reads `key`, if it is there, and blames its line for a failure.
    fn get<'a, T, E: Display>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Value) -> Result<T, E>,
    ) -> Checked<Option<T>> {
        let found = self.keys.get_key_value(key);
        let read = |(at, value): (&Spanned<_>, _)| {
            read(value).map_err(|cause| (at.span(), format!("{key}: {cause}")))
        };
        found.map(read).transpose()
    }

    fn allow<'a>(&self, known: impl Iterator<Item = &'a str>, place: &str) -> Checked<()> {
        let known: Vec<_> = FILTER.split(' ').chain(known).collect();
        match self.keys.keys().find(|key| !known.contains(&key.get_ref().as_str())) {
            Some(key) => {
                let known = known.join(", ");
                Err((key.span(), format!("{place} has no key \"{key}\"; there are {known}")))
            }
            None => Ok(()),
        }
    }

    fn filter(&self) -> Checked<Filter> {
        let status = |value| match text(value)? {
            status @ ("opened" | "closed") => Ok(status.to_owned()),
            _ => Err(format!("expected \"opened\" or \"closed\", found {value}")),
        };
        Ok(Filter {
            machine: self.get("machine", patterns)?.unwrap_or_default(),
            sensor: self.get("sensor", patterns)?.unwrap_or_default(),
            status: self.get("status", status)?,
            from: self.get("from", patterns)?.unwrap_or_default(),
            test: self.get("where", over_fields)?,
        })
    }

    fn windowing(&self) -> Checked<Windowing> {
        let size = self.get("window", window)?;
        let tumbling = self.get("tumbling", |value| match (value.as_bool(), size) {
            (None, _) => Err("expected true or false"),
            (Some(true), None) => Err("it needs a window"),
            (Some(tumbling), _) => Ok(tumbling),
        })?;
        let kind = if tumbling == Some(true) { Windowing::Tumbling } else { Windowing::Sliding };
        Ok(size.map_or(Windowing::Whole, kind))
    }
}

const FILTER: &str = "machine sensor status from where";
const OF_ANY_RULE: &str = "name by when every";
const OF_WINDOWS: &str = "of window tumbling aggregates streams formula silence";

fn rule(entry: &Keys, labels: &Labels, earlier: &[Rule]) -> Checked<Rule> {
    let silence = entry.get("silence", duration)?;
    match silence {
        Some(_) => entry.allow(OF_ANY_RULE.split(' ').chain(["silence"]), "a rule of silence"),
        None => entry.allow(OF_ANY_RULE.split(' ').chain(OF_WINDOWS.split(' ')), "a rule"),
    }?;
    let name = entry.get("name", |value| match text(value)? {
        name if name == HEARTBEAT || earlier.iter().any(|rule| rule.name == name) => {
            Err(format!("{value} is taken"))
        }
        name => word(name, "_-"),
    })?;
    let name = name.ok_or((entry.span.clone(), "a rule needs a name".to_owned()))?;
    let grouping = entry.get("by", |value| grouping(text(value)?, labels))?;
    let (grouping, windowing) = (grouping.unwrap_or(Grouping::Sensor), entry.windowing()?);

    let mut names = Names::default();
    let streams = entry.get("streams", |value| names.streams(value))?.unwrap_or_default();
    let listed = entry.get("aggregates", |value| names.list(value))?;
    let formula = entry.get("formula", |value| match listed {
        Some(_) => Err("it names the aggregates that it needs; leave out their list".to_owned()),
        None => names.formula(value),
    })?;
    let condition = entry.get("when", |value| names.formula(value))?;
    let output = (silence.map(Output::Silence).or(formula.map(Box::new).map(Output::Formula)))
        .unwrap_or_else(|| Output::Terms(listed.unwrap_or(vec![(String::new(), Term::Value)])));

    let failed = |error: Error| (entry.span.clone(), error.to_string());
    // A tumbling rule's series need no windows of their own, since the group empties them each time.
    let of_series = if windowing.slides() { windowing } else { Windowing::Whole };
    let windows = names
        .windows
        .into_iter()
        .map(|(series, all)| Ok((series, Aggregator::new(of_series, all)?)));
    let keys: Vec<_> = entry.keys.iter().map(|(key, value)| format!("{key}={value}")).collect();
    Ok(Rule {
        name: name.to_owned(),
        definition: format!("{keys:?} {grouping:?}"),
        serial: 0,
        filter: entry.filter()?,
        grouping,
        number: entry.get("of", over_fields)?,
        streams,
        windowing,
        trigger: Aggregator::new(windowing, []).map_err(failed)?,
        windows: windows.collect::<Result<_>>().map_err(failed)?,
        output,
        condition,
        has_matched: false.into(),
        every: entry.get("every", duration)?.unwrap_or_default(),
    })
}

/// The names that a rule's formulas may use, and the windows that those so far need.
#[derive(Default)]
struct Names {
    streams: Vec<(String, Option<Aggregate>)>,
    windows: Vec<(Series, Vec<Aggregate>)>,
}

impl Names {
    fn streams(&mut self, value: &Value) -> Result<Vec<Filter>, String> {
        let table = value.as_table().ok_or("expected a table such as { left = \"sensor\" }")?;
        let stream = |(name, value): (&String, &Value)| {
            if Self::default().term(word(name, "_")?).is_ok() {
                return Err(format!("{name:?} means something else in a formula"));
            }
            let short = || [("sensor".to_owned(), value.clone())].into_iter().collect();
            let keys = value.as_table().cloned().unwrap_or_else(short).into_iter();
            let keys = keys.map(|(key, value)| (Spanned::new(0..0, key), value)).collect();
            let entry = Keys { span: 0..0, keys };
            let mut read = || {
                entry.allow(["aggregate"].into_iter(), "a stream")?;
                let aggregate = |value| text(value)?.parse().map_err(|it: Error| it.to_string());
                self.streams.push((name.clone(), entry.get("aggregate", aggregate)?));
                entry.filter()
            };
            read().map_err(|(_, cause)| format!("{name}: {cause}"))
        };
        table.iter().map(stream).collect()
    }

    fn formula(&mut self, value: &Value) -> Result<Formula<Term>, String> {
        Formula::new(text(value)?, |name| self.term(name))
    }

    fn list(&mut self, value: &Value) -> Result<Vec<(String, Term)>, String> {
        let names = texts(value)?;
        let suffix = |name| if names.len() > 1 { format!(".{name}") } else { String::new() };
        names.iter().map(|name| Ok((suffix(name), self.term(name)?))).collect()
    }

    fn term(&mut self, name: &str) -> Result<Term, String> {
        let stream = self.streams.iter().position(|(known, _)| known == name);
        let (series, aggregate) = match (name, stream.map(|at| (at, self.streams[at].1))) {
            (_, Some((at, None))) => return Ok(Term::Latest(at)),
            (_, Some((at, Some(aggregate)))) => (Series::Stream(at), aggregate),
            ("value", _) => return Ok(Term::Value),
            ("count", _) => return Ok(Term::Count),
            ("sensors", _) => (Series::Sensors, Aggregate::Distinct),
            ("machines", _) => (Series::Machines, Aggregate::Distinct),
            _ => (Series::Values, name.parse().map_err(|_| self.unknown(name))?),
        };
        let at = self.windows.iter().position(|known| known.0 == series).unwrap_or_else(|| {
            self.windows.push((series, Vec::new()));
            self.windows.len() - 1
        });
        self.windows[at].1.push(aggregate);
        Ok(Term::Aggregate(at, aggregate))
    }

    fn unknown(&self, name: &str) -> String {
        let streams: String = self.streams.iter().map(|(name, _)| format!("{name}, ")).collect();
        format!(
            "unknown name {name:?}; there are {streams}value, count, sensors, machines, sum, min, \
             max, average, expected, variance, probability, distinct, and p0 to p100"
        )
    }
}

fn grouping(name: &str, labels: &Labels) -> Result<Grouping, String> {
    match (name, labels.get(name)) {
        ("sensor", _) => Ok(Grouping::Sensor),
        ("machine", _) => Ok(Grouping::Machine),
        ("all", _) => Ok(Grouping::All),
        (_, Some(values)) => Ok(Grouping::Label(values.clone())),
        _ => Err(format!("expected sensor, machine, all or one of [labels], found {name:?}")),
    }
}

fn over_fields(value: &Value) -> Result<Formula<Field>, String> {
    Formula::new(text(value)?, |name| match name {
        "value" => Ok(Field::Value),
        "score" => Ok(Field::Score),
        _ => Err(format!("unknown name {name:?}; an event has a value, and may have a score")),
    })
}

fn text(value: &Value) -> Result<&str, String> {
    value.as_str().ok_or_else(|| format!("expected text in quotes, found {value}"))
}

fn texts(value: &Value) -> Result<Vec<&str>, String> {
    match value.as_array() {
        Some(list) if list.is_empty() => Err("the list is empty".to_owned()),
        Some(list) => list.iter().map(text).collect(),
        None => Ok(vec![text(value)?]),
    }
}

fn patterns(value: &Value) -> Result<Patterns, String> {
    Ok(Patterns(texts(value)?.into_iter().map(WildMatch::new).collect()))
}

/// `name`, if it is a letter and then letters, digits or `signs`.
fn word<'a>(name: &'a str, signs: &str) -> Result<&'a str, String> {
    let sound = name.len() <= MAX_NAME_BYTES
        && name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || signs.contains(c));
    sound.then_some(name).ok_or_else(|| {
        format!("expected a letter, then letters, digits or {signs}, in {MAX_NAME_BYTES} bytes at most; found {name:?}")
    })
}

fn window(value: &Value) -> Result<Window> {
    let size = value.as_str().map_or_else(|| value.to_string().parse(), str::parse)?;
    windowing::check("window", size).map(|()| size)
}

fn duration(value: &Value) -> Result<Duration, String> {
    match window(value) {
        Ok(Window::Time(length)) => Ok(length),
        _ => Err(format!("expected a length of time, such as \"30s\" or \"5m\", found {value}")),
    }
}
