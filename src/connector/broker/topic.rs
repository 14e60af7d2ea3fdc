//! What a message's topic says about its machine and sensor.

use crate::format::TopicNames;

/// One level of a [`TopicPattern`].
#[derive(Clone, Debug, PartialEq)]
enum Level {
    Fixed(String),
    Any,
    Machine,
    Sensor,
    /// Any number of levels.
    Rest,
}

/// A subscription's topic, in which `{machine}` and `{sensor}` are wildcards with a meaning.
#[derive(Clone, Debug)]
pub(in crate::connector) struct TopicPattern {
    levels: Vec<Level>,
    separator: &'static str,
    any: &'static str,
}

impl TopicPattern {
    /// `any` is the protocol's wildcard for one level.
    pub(in crate::connector) fn new(
        text: &str,
        separator: &'static str,
        any: &'static str,
    ) -> Self {
        let levels = text.split(separator).map(|level| match level {
            "{machine}" => Level::Machine,
            "{sensor}" => Level::Sensor,
            "#" => Level::Rest,
            _ if level == any => Level::Any,
            _ => Level::Fixed(level.into()),
        });
        Self { levels: levels.collect(), separator, any }
    }

    /// The pattern with only the protocol's own wildcards, to subscribe with.
    pub(in crate::connector) fn filter(&self) -> String {
        let levels = self.levels.iter().map(|level| match level {
            Level::Fixed(text) => text,
            Level::Rest => "#",
            _ => self.any,
        });
        levels.collect::<Vec<_>>().join(self.separator)
    }

    pub(in crate::connector) fn has_wildcards(&self) -> bool {
        self.levels.iter().any(|level| !matches!(level, Level::Fixed(_)))
    }

    /// The machine and sensor of `topic`. Unless the pattern names them, no two topics share both.
    pub(super) fn names(&self, topic: &str) -> TopicNames {
        let parts: Vec<_> = topic.split(self.separator).collect();
        let absorbed = (parts.len() + 1).saturating_sub(self.levels.len());
        let levels = self.levels.iter().flat_map(|level| match level {
            Level::Rest => std::iter::repeat_n(&Level::Any, absorbed),
            level => std::iter::repeat_n(level, 1),
        });
        let under = |wanted: Level| -> Vec<&str> {
            let pairs = parts.iter().zip(levels.clone());
            pairs.filter(|(_, level)| **level == wanted).map(|(part, _)| *part).collect()
        };
        let (machine, sensor, open) =
            (under(Level::Machine), under(Level::Sensor), under(Level::Any));
        let (before, last) = parts.split_at(parts.len() - 1);
        let above = &before[before.len().saturating_sub(1)..];
        let ends_open = matches!(self.levels.last(), Some(Level::Any | Level::Rest));

        let whole = [&machine[..], &open, last].into_iter().find(|levels| !levels.is_empty());
        let (owner, name) = match (&machine[..], &sensor[..], &open[..]) {
            ([], [], [owner @ .., name]) if !owner.is_empty() => (owner, &[*name][..]),
            ([], [], [_]) if !ends_open => (&open[..], last),
            ([], [], _) => (above, last),
            (_, [], []) => (&machine[..], last),
            (_, [], _) => (&machine[..], &open[..]),
            ([], _, []) => (above, &sensor[..]),
            ([], _, _) => (&open[..], &sensor[..]),
            _ => (&machine[..], &sensor[..]),
        };
        TopicNames {
            machine: owner.join("/"),
            sensor: name.join("/"),
            whole: whole.unwrap_or_default().join("/"),
            fixes_machine: !machine.is_empty(),
            fixes_sensor: !sensor.is_empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_become_names() {
        for (pattern, topic, expected) in [
            ("plant/+/+", "plant/p7/oil", ["p7", "oil", "p7/oil"]),
            ("plant/#", "plant/line2/p7/oil", ["line2/p7", "oil", "line2/p7/oil"]),
            ("plant/+/+/value", "plant/p7/oil/value", ["p7", "oil", "p7/oil"]),
            ("plant/+/oil", "plant/p7/oil", ["p7", "oil", "p7"]),
            ("plant/p7/+", "plant/p7/oil", ["p7", "oil", "oil"]),
            ("plant/p7/oil", "plant/p7/oil", ["p7", "oil", "oil"]),
            ("plant/#", "plant", ["", "plant", "plant"]),
            ("+/{sensor}/{machine}", "plant/oil/p7", ["p7", "oil", "p7"]),
            ("plant/{machine}/#", "plant/p7/oil/hot", ["p7", "oil/hot", "p7"]),
            ("{machine}/{machine}/oil", "a/p7/oil", ["a/p7", "oil", "a/p7"]),
        ] {
            let names = TopicPattern::new(pattern, "/", "+").names(topic);
            assert_eq!([names.machine, names.sensor, names.whole], expected, "{pattern}");
        }
        assert_eq!(TopicPattern::new("a.{machine}.*.#", ".", "*").filter(), "a.*.*.#");
    }
}
