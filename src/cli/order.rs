//! The flags that put readings in time order, and what the summary says about it.

use std::time::Duration;

use super::{
    console::{self, counted},
    values,
};
use crate::{
    connector::{InOrder, Lateness, MAX_HELD, OrderReport},
    runtime::Source,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Time order")]
pub(super) struct OrderArgs {
    /// Wait this long, in event time, to put late readings in order; `all` sorts the whole input
    #[arg(long, value_name = "5s|all", default_value = "0", value_parser = lateness)]
    max_lateness: Lateness,

    /// Stop rather than hold more readings than this for sorting
    #[arg(long, value_name = "N", default_value_t = MAX_HELD)]
    max_held: usize,
}

fn lateness(text: &str) -> Result<Lateness, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Lateness::All);
    }
    values::duration(text).map(Lateness::from).map_err(|expected| expected + ", or `all`")
}

impl OrderArgs {
    pub(super) fn apply<T: Source>(&self, source: T) -> InOrder<T> {
        InOrder::new(source)
            .max_lateness(self.max_lateness)
            .max_held(self.max_held)
            .on_warning(|line| console::warn(line))
    }

    #[cfg(feature = "kafka")]
    pub(super) fn apply_to_group(
        &self,
        mut group: crate::connector::KafkaGroup,
    ) -> crate::Result<crate::connector::KafkaGroup> {
        if self.max_lateness == Lateness::All {
            return Err(crate::Error::parameter(
                "max-lateness",
                "a length of time for Kafka",
                "all",
            ));
        }
        (group.lateness, group.max_held) = (self.max_lateness, self.max_held);
        Ok(group)
    }
}

/// Says what was wrong with the input's times, if anything.
pub(super) fn report(report: &OrderReport) {
    if report.newest_first() > 0 {
        console::say(format_args!(
            "sorted {} saved newest first",
            counted(report.newest_first(), "input")
        ));
    }
    if let Some(first) = report.first_wild() {
        console::warn(format_args!(
            "{} with a wild timestamp (the first: {first}) moved no clock, but went to the models",
            counted(report.wild(), "reading"),
        ));
    }
    if report.jumps() > 1 {
        console::say(format_args!("{} in all", counted(report.jumps(), "clock reset")));
    }
    let worst = rounded_up(report.worst_lateness());
    if report.late() > 0 {
        console::warn(format_args!(
            "{}, up to {worst} behind, went to the models in arrival order",
            counted(report.late(), "late reading"),
        ));
    }
    if !report.is_in_order() {
        let waiting = if report.late() > 0 {
            format!("--max-lateness {worst} waits for late readings, and ")
        } else {
            String::new()
        };
        console::warn(format_args!(
            "the output is not in time order, as the input is not; \
             {waiting}--max-lateness all sorts it"
        ));
    }
}

/// As a value for `--max-lateness`.
fn rounded_up(span: Duration) -> String {
    let units = [("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];
    let millis = span.as_nanos().div_ceil(1_000_000);
    let suits = |&(_, size): &(_, u128)| {
        millis >= 10 * size || millis >= size && millis.is_multiple_of(size)
    };
    let (unit, size) = units.into_iter().find(suits).unwrap_or(("ms", 1));
    format!("{}{unit}", millis.div_ceil(size))
}

#[cfg(feature = "kafka")]
pub(super) fn report_late(count: u64) {
    if count > 0 {
        let late = counted(count, "reading");
        console::warn(format_args!("{late} came late; --max-lateness puts them in order"));
    }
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
            assert!(values::duration(text).unwrap() >= span);
        }
    }
}
