//! Sensors seen against expected, as the report draws them, with links that zoom.

use std::{fmt, time::Duration};

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};
use serde::Deserialize;

use super::parts::{machine_url, text, time, url};
use crate::{
    event::{Sensor, Timestamp},
    report::{Axes, LocalTime, Span},
    watch::{board::Board, case::Case},
};

/// Each chart is drawn for a wide screen and for a phone, so that its labels can be read on both.
const WIDTHS: [(&str, f64); 2] = [("desk", 1000.0), ("phone", 380.0)];

/// The span of time that is shown. An empty end is the view's usual one.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Zoom {
    pub(super) from: String,
    pub(super) to: String,
}

pub(super) struct Charts<'a> {
    pub(super) board: &'a Board,
    pub(super) local: &'a LocalTime,
    pub(super) machine: &'a str,
    pub(super) span: Span,
    /// The address of the view, with no zoom.
    pub(super) url: String,
}

impl Charts<'_> {
    pub(super) fn draw(&self, sensors: &[&Sensor]) -> Markup {
        let Self { board, local, machine, span, .. } = *self;
        let cases = board.cases.values().filter(|case| case.machine == machine);
        let alerts = &cases.map(Case::span).collect_vec();
        let millis = |time: Timestamp| time.as_nanos() / 1_000_000;
        html! {
            div #charts data-from=(millis(span.0)) data-to=(millis(span.1)) {
                h2 { "Seen against expected" }
                (self.controls())
                p.legend {
                    span.value { "seen" } span.state { "expected from the other sensors" } span.incident { "alert" }
                }
                @for sensor in sensors {
                    @let close_up = board.close_up(sensor, span);
                    figure {
                        figcaption {
                            a href=(machine_url(machine, Some(sensor.name()))) { (text(sensor.name())) }
                            @if close_up.is_rate { ", gain in an hour" }
                        }
                        @if close_up.points().is_empty() { p.note { "No rows of this time are kept." } } @else {
                            @for (class, width) in WIDTHS {
                                @let svg = fmt::from_fn(|f| close_up.write_svg(f, Axes { span, alerts, width, local }));
                                div.(class) { (PreEscaped(svg.to_string())) }
                            }
                        }
                    }
                }
            }
        }
    }

    fn controls(&self) -> Markup {
        let (first, last) = self.span;
        let half = (last.since(first) / 2).max(Duration::from_millis(2));
        let all = self.board.machines.get(self.machine).and_then(|it| it.history.span());
        let moves = [
            ("Zoom in", Some((first.saturating_add(half / 2), last.saturating_sub(half / 2)))),
            ("Zoom out", Some((first.saturating_sub(half), last.saturating_add(half)))),
            ("Earlier", Some((first.saturating_sub(half), last.saturating_sub(half)))),
            ("Later", Some((first.saturating_add(half), last.saturating_add(half)))),
            ("All", all),
        ];
        let link =
            |(from, to): Span| url(&self.url, [("from", from.to_string()), ("to", to.to_string())]);
        html! {
            p.row {
                @for (name, span) in moves {
                    @if let Some(span) = span {
                        a.button id=(name.to_lowercase().replace(' ', "-")) href={ (link(span)) "#charts" } { (name) }
                    }
                }
                a.button #unzoom href={ (self.url) "#charts" } { "Reset zoom" }
                span.note { (time(self.local, first)) " to " (time(self.local, last)) }
            }
        }
    }
}
