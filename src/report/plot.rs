//! Line charts with spread, as SVG.

use std::ops::Range;

use itertools::Itertools;
use plotters::{
    coord::{
        Shift,
        ranged1d::{DefaultFormatting, KeyPointHint},
        types::RangedCoordf64,
    },
    element::DashedPathElement,
    prelude::*,
};

use crate::error::{Error, Result};

const PANEL: (u32, u32) = (680, 380);
const LEGEND_WIDTH: u32 = 210;
const HEADER_HEIGHT: u32 = 64;
/// An axis whose values span more than this factor is logarithmic.
const LINEAR_SPAN: f64 = 16.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const GREY: RGBColor = RGBColor(120, 120, 120);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One panel of a figure. Its axes fit themselves to its points.
#[derive(Debug)]
pub(crate) struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    lines: Vec<(String, Stroke, Vec<Point>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stroke {
    /// A measurement, with dots and spread, in the colour of this number.
    Measured(usize),
    /// The same, dashed, beside another in that colour.
    Compared(usize),
    /// A prediction or an ideal: dashed, in the colour of this number or else grey.
    Guide(Option<usize>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
    /// The lowest and highest `y`.
    pub(crate) spread: (f64, f64),
    /// Drawn as a ring, for a caveat that the figure's note explains.
    pub(crate) hollow: bool,
}

impl Point {
    pub(crate) fn new(x: f64, y: f64) -> Self {
        Self { x, y, spread: (y, y), hollow: false }
    }
}

/// A figure of `charts`, two abreast, under a title and a one-line note.
pub(crate) fn svg(title: &str, note: &str, charts: &[Chart]) -> Result<String> {
    let (rows, columns) = (charts.len().div_ceil(2).max(1), charts.len().clamp(1, 2));
    let size = (PANEL.0 * columns as u32, HEADER_HEIGHT + PANEL.1 * rows as u32);
    let mut text = String::new();
    let draw = |figure: Area<'_>| {
        figure.fill(&WHITE)?;
        figure.draw_text(title, &font(24), (16, 12))?;
        figure.draw_text(note, &font(15).color(&GREY), (16, 40))?;
        let panels = figure.margin(HEADER_HEIGHT, 0, 0, 0).split_evenly((rows, columns));
        charts.iter().zip(&panels).try_for_each(|(chart, panel)| chart.draw(panel))?;
        figure.present()
    };
    draw(SVGBackend::with_string(&mut text, size).into_drawing_area()).map_err(Error::other)?;
    Ok(text)
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into()
}

impl Chart {
    pub(crate) fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        let [title, x_label, y_label] = [title, x_label, y_label].map(String::from);
        Self { title, x_label, y_label, lines: Vec::new() }
    }

    /// Adds a line through the finite `points`, from left to right.
    pub(crate) fn line(&mut self, name: &str, stroke: Stroke, points: impl Iterator<Item = Point>) {
        let finite =
            |it: &Point| [it.x, it.y, it.spread.0, it.spread.1].iter().all(|n| n.is_finite());
        let points = points.filter(finite).sorted_by(|a, b| a.x.total_cmp(&b.x));
        self.lines.push((name.into(), stroke, points.collect()));
    }

    fn draw(&self, panel: &Area<'_>) -> Drawn {
        let points = || self.lines.iter().flat_map(|(.., points)| points);
        let x = Axis::for_settings(points().map(|point| point.x).collect());
        let y = Axis::for_results(
            points().flat_map(|point| [point.spread.0, point.spread.1]).collect(),
        );
        let (plot, legend) = panel.split_horizontally(PANEL.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&plot)
            .caption(&self.title, font(18))
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(68)
            .build_cartesian_2d(x, y)?;
        (chart.configure_mesh())
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .x_label_formatter(&|&x| short(x))
            .y_label_formatter(&|&y| short(y))
            .label_style(font(15))
            .bold_line_style(BLACK.mix(0.1))
            .light_line_style(TRANSPARENT)
            .draw()?;

        for ((name, stroke, points), row) in self.lines.iter().zip(0..) {
            let path = points.iter().map(|point| (point.x, point.y));
            let key = vec![(4, 50 + 20 * row), (26, 50 + 20 * row)];
            legend.draw_text(name, &font(15), (32, 44 + 20 * row))?;
            match *stroke {
                Stroke::Guide(colour) => {
                    let style = colour.map_or(GREY, |colour| COLOURS[colour % COLOURS.len()]);
                    chart.draw_series(DashedLineSeries::new(path, 6, 4, style.into()))?;
                    legend.draw(&DashedPathElement::new(key, 6, 4, style))?;
                }
                Stroke::Measured(colour) | Stroke::Compared(colour) => {
                    let colour = COLOURS[colour % COLOURS.len()];
                    let style = colour.stroke_width(2);
                    if let Stroke::Compared(_) = stroke {
                        chart.draw_series(DashedLineSeries::new(path, 6, 4, style))?;
                        legend.draw(&DashedPathElement::new(key, 6, 4, style))?;
                    } else {
                        chart.draw_series(LineSeries::new(path, style))?;
                        legend.draw(&PathElement::new(key, style))?;
                    }
                    for &Point { x, y, spread: (low, high), hollow } in points {
                        let (area, fill) =
                            (chart.plotting_area(), if hollow { WHITE } else { colour });
                        area.draw(&ErrorBar::new_vertical(x, low, y, high, colour, 8))?;
                        area.draw(&Circle::new((x, y), 4, fill.filled()))?;
                        area.draw(&Circle::new((x, y), 4, colour.stroke_width(2)))?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A linear or logarithmic axis, as one type.
struct Axis {
    range: Range<f64>,
    logarithmic: bool,
    ticks: Vec<f64>,
}

impl Axis {
    /// An axis for results: linear from zero, or logarithmic with ticks at 1, 2 and 5.
    fn for_results(values: Vec<f64>) -> Self {
        let (low, high, logarithmic) = extent(&values);
        if !logarithmic {
            let range = low.min(0.0)..if high > 0.0 { high * 1.08 } else { 1.0 };
            let ticks = RangedCoordf64::from(range.clone()).key_points(8);
            return Self { range, logarithmic, ticks };
        }
        let steps: &[f64] = if high / low > 1e3 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
        let all = decades.flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)));
        let range = low / 1.3..high * 1.3;
        Self { ticks: all.filter(|tick| range.contains(tick)).collect(), range, logarithmic }
    }

    /// An axis for settings, with a tick at each of the `values` that there is room for.
    fn for_settings(mut values: Vec<f64>) -> Self {
        let (low, high, logarithmic) = extent(&values);
        let margin = if high > low { (high - low) / 16.0 } else { 1.0 };
        let range = if logarithmic { low / 1.2..high * 1.2 } else { low - margin..high + margin };
        let axis = Self { range, logarithmic, ticks: Vec::new() };
        values.sort_by(f64::total_cmp);
        values.dedup_by(|next, kept| axis.share(*next) - axis.share(*kept) < 0.06);
        Self { ticks: values, ..axis }
    }

    /// Where `value` is along the axis, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        (scale(value) - scale(self.range.start)) / (scale(self.range.end) - scale(self.range.start))
    }
}

/// The lowest and the highest value, and whether they call for a logarithmic axis.
fn extent(values: &[f64]) -> (f64, f64, bool) {
    let low = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
    let high = values.iter().copied().fold(low, f64::max);
    (low, high, low > 0.0 && high > low * LINEAR_SPAN)
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// `2500000` as `2.5M`.
fn short(value: f64) -> String {
    let (unit, suffix) = match value.abs() {
        1e9.. => (1e9, "G"),
        1e6.. => (1e6, "M"),
        1e4.. => (1e3, "k"),
        _ => (1.0, ""),
    };
    // Single precision sheds the rounding error of the ticks' arithmetic.
    format!("{}{suffix}", (value / unit) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(name: &str, points: &[(f64, f64)]) -> String {
        let mut chart = Chart::new("", "", "");
        for stroke in [Stroke::Measured(9), Stroke::Guide(None)] {
            chart.line(name, stroke, points.iter().map(|&(x, y)| Point::new(x, y)));
        }
        svg(name, name, &[chart]).unwrap()
    }

    #[test]
    fn text_stays_text() {
        let text = draw("<script>&", &[(1.0, 2.0)]);
        assert!(text.contains("&lt;script&gt;&amp;") && !text.contains("<script"));
    }

    #[test]
    fn a_wide_span_gets_round_ticks_on_a_logarithmic_axis() {
        let wide = Axis::for_results(vec![90.0, 2_000.0]);
        assert_eq!(wide.ticks, [100.0, 200.0, 500.0, 1_000.0, 2_000.0]);
        assert_eq!(Axis::for_results(vec![90.0, 200.0]).range.start, 0.0);
        let labels = [0.1 + 0.2, 2_500.0, 20_000.0, 2.5e6].map(short);
        assert_eq!(labels, ["0.3", "2500", "20k", "2.5M"]);
    }

    #[test]
    fn odd_points_are_drawn_or_left_out() {
        for points in [&[][..], &[(0.0, 0.0)], &[(1.0, f64::INFINITY), (2.0, f64::NAN), (3.0, 1.0)]]
        {
            let text = draw("odd", points);
            assert!(text.trim_end().ends_with("</svg>") && !text.contains("NaN"));
        }
    }
}
