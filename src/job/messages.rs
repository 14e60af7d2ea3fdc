//! What a job tells its user, short of an error.

use std::{
    fmt::{self, Display},
    sync::Arc,
    time::Duration,
};

use crate::{
    connector::{Notice, NoticeKind, OrderReport, Progress},
    format::printable,
    report::text::counted,
};

/// A line for the user: how an input is being read, what was left out of it, and the like.
///
/// It displays as the command shows it, with control characters spelt out.
#[derive(Clone, Debug)]
pub struct Message {
    text: String,
    warning: bool,
}

impl Message {
    /// Whether it tells of something that may be a mistake, or that was left out.
    pub fn is_warning(&self) -> bool {
        self.warning
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.warning { "warning: " } else { "" }, printable(&self.text))
    }
}

/// Where messages go. Any thread may send one.
#[derive(Clone)]
pub(crate) struct Messages(Arc<dyn Fn(Message) + Send + Sync>);

impl Default for Messages {
    fn default() -> Self {
        Self::new(|message| {
            if message.warning {
                eprintln!("{message}");
            }
        })
    }
}

impl Messages {
    pub(crate) fn new(listener: impl Fn(Message) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub(crate) fn say(&self, text: impl Display) {
        self.0(Message { text: text.to_string(), warning: false });
    }

    pub(crate) fn warn(&self, text: impl Display) {
        self.0(Message { text: text.to_string(), warning: true });
    }

    pub(super) fn pass_on(&self, notice: &Notice<'_>) {
        if notice.kind() == NoticeKind::Understood { self.say(notice) } else { self.warn(notice) }
    }

    /// Says what was wrong with the input's times, if anything.
    pub(super) fn report_order(&self, report: &OrderReport) {
        if report.newest_first() > 0 {
            let inputs = counted(report.newest_first(), "input");
            self.say(format_args!("sorted {inputs} saved newest first"));
        }
        if let Some(first) = report.first_wild() {
            self.warn(format_args!(
                "{} with a wild timestamp (the first: {first}) moved no clock, but went to the models",
                counted(report.wild(), "reading"),
            ));
        }
        if report.jumps() > 1 {
            self.say(format_args!("{} in all", counted(report.jumps(), "clock reset")));
        }
        let mut waiting = String::new();
        if report.late() > 0 {
            let (late, worst) =
                (counted(report.late(), "late reading"), rounded_up(report.worst_lateness()));
            self.warn(format_args!(
                "{late}, up to {worst} behind, went to the models in arrival order"
            ));
            waiting = format!("--max-lateness {worst} waits for late readings, and ");
        }
        if !report.is_in_order() {
            self.warn(format_args!(
                "the output is not in time order, as the input is not; \
                 {waiting}--max-lateness all sorts it"
            ));
        }
    }
}

/// A line for each kind of thing that was left out of the input.
pub(crate) fn left_out(progress: &Progress) -> impl Iterator<Item = String> + use<> {
    let counts = [
        (progress.rejected(), "malformed row", ""),
        (progress.missing(), "missing value", " (empty, NaN or infinite)"),
        (progress.unlisted(), "record", " whose machine or sensor is not in the metadata"),
    ];
    let some = counts.into_iter().filter(|&(count, ..)| count > 0);
    some.map(|(count, noun, why)| format!("skipped {}{why}", counted(count, noun)))
}

/// A round value for `--max-lateness` that covers `span`.
fn rounded_up(span: Duration) -> String {
    let units = [("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];
    let millis = span.as_nanos().div_ceil(1_000_000);
    let suits = |&(_, size): &(_, u128)| {
        millis >= 10 * size || millis >= size && millis.is_multiple_of(size)
    };
    let (unit, size) = units.into_iter().find(suits).unwrap_or(("ms", 1));
    format!("{}{unit}", millis.div_ceil(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advised_lateness_is_round_and_enough() {
        for (micros, text) in [
            (1, "1ms"),
            (2_000_000, "2s"),
            (2_500_000, "2500ms"),
            (61_000_001, "62s"),
            (3_600_000_000, "1h"),
        ] {
            let span = Duration::from_micros(micros);
            assert_eq!(rounded_up(span), text);
            assert!(crate::event::parse_duration(text).unwrap() >= span);
        }
    }
}
