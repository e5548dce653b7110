//! A scatter plot of speeds, and a bar chart.

use maud::{Markup, html};

use super::svg::{BLUE, SIDE, TOP, px, svg, text};
use crate::kernel::Shape;

/// The room for the scatter plot's vertical labels, which have up to five digits.
const SCATTER_LEFT: f64 = 66.0;
/// Its side, which with the labels still fits a narrow window.
const SCATTER_SIDE: f64 = 340.0;
/// Its axes reach this factor beyond the points, so that none lies on the edge.
const OVERHANG: f64 = 1.2;
/// Its background, on which the grid is white.
const PAPER: &str = "#eceff2";
/// Its diagonal, in the page's colour for captions.
const INK: &str = "#59636e";
/// The room for the longest name of a bar.
const BARS_LEFT: f64 = 220.0;
/// From one bar to the next: a line of text.
const BAR_PITCH: f64 = 24.0;

/// An entry's speeds in GFLOP/s.
pub(super) struct Point {
    pub shape: Shape,
    pub estimated: f64,
    pub measured: f64,
}

/// Measured against estimated speeds, on logarithmic axes.
pub(super) fn scatter(points: &[Point]) -> Markup {
    let speeds = || points.iter().flat_map(|point| [point.estimated, point.measured]);
    let low = speeds().fold(f64::MAX, f64::min) / OVERHANG;
    let high = speeds().fold(0.0, f64::max) * OVERHANG;
    let along = |speed: f64| SCATTER_SIDE * (speed / low).ln() / (high / low).ln();
    let x = |speed| SCATTER_LEFT + along(speed);
    let y = |speed| TOP + SCATTER_SIDE - along(speed);
    let ticks = (-3..8).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let content = html! {
        rect x=(SCATTER_LEFT) y=(TOP) width=(SCATTER_SIDE) height=(SCATTER_SIDE) fill=(PAPER) {}
        @for tick in ticks.filter(|tick| (low..high).contains(tick)) {
            @let vertical = format!("M{} {TOP}v{SCATTER_SIDE}", px(x(tick)));
            @let horizontal = format!("M{SCATTER_LEFT} {}h{SCATTER_SIDE}", px(y(tick)));
            path d={ (vertical) (horizontal) } stroke="#fff" {}
            (text(x(tick), SCATTER_SIDE + 18.0, "middle", tick))
            (text(SCATTER_LEFT - 4.0, y(tick), "end", tick))
        }
        path d=(format!("M{SCATTER_LEFT} {}l{SCATTER_SIDE} -{SCATTER_SIDE}", TOP + SCATTER_SIDE)) stroke=(INK) {}
        @for &Point { shape, estimated, measured } in points {
            circle cx=(px(x(estimated))) cy=(px(y(measured))) r="2.5" fill=(BLUE) fill-opacity="0.6" {
                title { (format!("{shape}: {measured:.0} measured, {estimated:.0} estimated")) }
            }
        }
        (text(SCATTER_LEFT + SCATTER_SIDE / 2.0, SCATTER_SIDE + 36.0, "middle", "estimated GFLOP/s"))
        g transform={ "translate(8 " (TOP + SCATTER_SIDE / 2.0) ") rotate(-90)" } {
            (text(0.0, 0.0, "middle", "measured GFLOP/s"))
        }
    };
    svg(SCATTER_LEFT + SCATTER_SIDE + 20.0, SCATTER_SIDE + 46.0, "measured against estimated speed", content)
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
