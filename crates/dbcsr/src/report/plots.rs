//! Scatter plots on logarithmic axes, and a bar chart.

use maud::{Markup, html};

use super::svg::{BLUE, SIDE, TOP, VERMILION, px, svg, text};
use crate::gain::SLOWER_BELOW;
use crate::kernel::Shape;

/// The room for a scatter plot's vertical labels, which have up to five digits.
const SCATTER_LEFT: f64 = 62.0;
/// Its area, which with the labels still fits a narrow window.
const SCATTER_WIDTH: f64 = 340.0;
/// Two such plots, one below the other, fit a screen.
const SCATTER_HEIGHT: f64 = 280.0;
/// Its axes reach this fraction of their span beyond the points, so that none lies on the edge.
const OVERHANG: f64 = 0.05;
/// They reach at least this factor beyond, so that a single point has an axis too.
const LEAST_OVERHANG: f64 = 1.05;
/// More labels of five digits would touch.
const MOST_TICKS: usize = 7;
/// The leading digits of an axis's labels in each decade, from the finest set to the coarsest.
const TICK_DIGITS: [&[f64]; 5] = [
    &[1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
    &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
    &[1.0, 2.0, 5.0],
    &[1.0, 3.0],
    &[1.0],
];
/// Its background, on which the grid is white.
const PAPER: &str = "#eceff2";
/// Its line of equality, in the page's colour for captions.
const INK: &str = "#59636e";
/// The room for the longest name of a bar.
const BARS_LEFT: f64 = 220.0;
/// From one bar to the next: a line of text.
const BAR_PITCH: f64 = 24.0;

/// A shape's place in a scatter plot.
pub(super) struct Point {
    pub shape: Shape,
    pub x: f64,
    pub y: f64,
}

/// A logarithmic axis.
struct Axis {
    title: String,
    low: f64,
    high: f64,
}

impl Axis {
    fn around(title: impl Into<String>, values: impl Iterator<Item = f64> + Clone) -> Self {
        let least = values.clone().fold(f64::MAX, f64::min);
        let most = values.fold(0.0, f64::max);
        let overhang = (most / least).powf(OVERHANG).max(LEAST_OVERHANG);
        Self { title: title.into(), low: least / overhang, high: most * overhang }
    }

    /// From 0 at its low end to 1 at its high one.
    fn fraction(&self, value: f64) -> f64 {
        (value / self.low).ln() / (self.high / self.low).ln()
    }

    fn ticks(&self) -> Vec<f32> {
        let within = |digits: &[f64]| -> Vec<f32> {
            let all = (-3..8).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
            // As an f32, each prints without the product's rounding error.
            all.filter(|tick| (self.low..self.high).contains(tick)).map(|tick| tick as f32).collect()
        };
        TICK_DIGITS.into_iter().map(within).find(|ticks| ticks.len() <= MOST_TICKS).unwrap_or_default()
    }
}

/// A scatter plot's frame.
struct Scatter {
    across: Axis,
    up: Axis,
}

impl Scatter {
    fn x(&self, value: f64) -> f64 {
        SCATTER_LEFT + SCATTER_WIDTH * self.across.fraction(value)
    }

    fn y(&self, value: f64) -> f64 {
        TOP + SCATTER_HEIGHT * (1.0 - self.up.fraction(value))
    }

    fn dot(&self, point: &Point, colour: &str, meaning: String) -> Markup {
        html! { circle cx=(px(self.x(point.x))) cy=(px(self.y(point.y))) r="3" fill=(colour) fill-opacity="0.6" {
            title { (point.shape) ": " (meaning) }
        } }
    }

    /// With a line across it, from this height at its left end to that at its right one.
    fn draw(&self, line: [f64; 2], dots: impl Iterator<Item = Markup>) -> Markup {
        let right = SCATTER_LEFT + SCATTER_WIDTH;
        let bottom = TOP + SCATTER_HEIGHT;
        let content = html! {
            rect x=(SCATTER_LEFT) y=(TOP) width=(SCATTER_WIDTH) height=(SCATTER_HEIGHT) fill=(PAPER) {}
            @for tick in self.across.ticks() {
                @let x = self.x(tick.into());
                path d={ "M" (px(x)) " " (TOP) "V" (bottom) } stroke="#fff" {}
                (text(x, bottom + 10.0, "middle", tick))
            }
            @for tick in self.up.ticks() {
                @let y = self.y(tick.into());
                path d={ "M" (SCATTER_LEFT) " " (px(y)) "H" (right) } stroke="#fff" {}
                (text(SCATTER_LEFT - 4.0, y, "end", tick))
            }
            path d={ "M" (SCATTER_LEFT) " " (px(self.y(line[0]))) "L" (right) " " (px(self.y(line[1]))) } stroke=(INK) {}
            @for dot in dots { (dot) }
            (text(SCATTER_LEFT + SCATTER_WIDTH / 2.0, bottom + 28.0, "middle", &self.across.title))
            g transform={ "translate(8 " (TOP + SCATTER_HEIGHT / 2.0) ") rotate(-90)" } {
                (text(0.0, 0.0, "middle", &self.up.title))
            }
        };
        svg(right + 24.0, bottom + 38.0, &format!("{} against {}", self.up.title, self.across.title), content)
    }
}

/// Measured speeds (`y`) against estimated ones (`x`), in GFLOP/s.
pub(super) fn against_estimates(points: &[Point]) -> Markup {
    let speeds = points.iter().flat_map(|point| [point.x, point.y]);
    let plot = Scatter {
        across: Axis::around("estimated GFLOP/s", speeds.clone()),
        up: Axis::around("measured GFLOP/s", speeds),
    };
    let dot = |point: &Point| plot.dot(point, BLUE, format!("{:.0} measured, {:.0} estimated", point.y, point.x));
    plot.draw([plot.up.low, plot.up.high], points.iter().map(dot))
}

/// Speeds over a rival's by the shapes' sizes, with the slower ones in another colour.
pub(super) fn speedups(ratios: &[(Shape, f64)], rival: &str) -> Markup {
    let points: Vec<Point> = ratios.iter().map(|&(shape, y)| Point { shape, x: shape.flops(), y }).collect();
    let plot = Scatter {
        across: Axis::around("flops of one product (2mnk)", points.iter().map(|point| point.x)),
        up: Axis::around(format!("speed over {rival}"), points.iter().map(|point| point.y).chain([1.0])),
    };
    let dot = |point: &Point| {
        plot.dot(point, if point.y < SLOWER_BELOW { VERMILION } else { BLUE }, format!("{:.2}x", point.y))
    };
    plot.draw([1.0, 1.0], points.iter().map(dot))
}

/// Named fractions as bars, each labelled in per cent.
pub(super) fn bars(fractions: &[(&str, f64)], label: &str) -> Markup {
    let longest = fractions.iter().map(|(_, fraction)| *fraction).fold(f64::MIN_POSITIVE, f64::max);
    let content = html! { @for (place, (name, fraction)) in fractions.iter().enumerate() {
        @let y = 4.0 + BAR_PITCH * place as f64;
        @let length = SIDE * fraction / longest;
        (text(BARS_LEFT - 6.0, y + 9.0, "end", name))
        rect x=(BARS_LEFT) y=(y) width=(px(length)) height="18" fill=(BLUE) {}
        (text(BARS_LEFT + length + 6.0, y + 9.0, "start", format!("{:.1}%", 100.0 * fraction)))
    } };
    svg(BARS_LEFT + SIDE + 60.0, BAR_PITCH * fractions.len() as f64 + 6.0, label, content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_has_few_and_round_labels_at_any_span() {
        let ticks = |values: [f64; 2]| Axis::around("", values.into_iter()).ticks();
        assert_eq!(ticks([0.9, 1.3]), [0.9, 1.0, 1.1, 1.2, 1.3]);
        assert_eq!(ticks([1.0, 5.0]), [1.0, 1.5, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(ticks([100.0, 200_000.0]), [100.0, 300.0, 1e3, 3e3, 1e4, 3e4, 1e5]);
    }
}
