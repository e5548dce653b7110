//! Charts as inline SVG. A mark's `title` is its tooltip.

use std::collections::{BTreeMap, BTreeSet};

use kernelseer_core::stats::{geometric_mean, quantile};
use maud::{Markup, html};

use crate::kernel::{Algorithm, Shape};

/// The side of a map's square, and the room for its axes, in pixels.
const SIDE: f64 = 264.0;
const MARGIN: f64 = 40.0;
const MOST_TICKS: usize = 9;
/// Okabe and Ito's colours, which stay apart for colour-blind readers; one for each algorithm.
const COLOURS: [&str; 5] = ["#cc79a7", "#009e73", "#e69f00", "#56b4e9", "#0072b2"];
const PAPER: &str = "#eceff2";
/// Darker than the white that a ratio of 1 has.
const EMPTY: &str = "#c4c7cb";
const INK: &str = "#59636e";

fn px(value: f64) -> String {
    format!("{value:.1}")
}

fn svg(width: f64, height: f64, label: &str, content: Markup) -> Markup {
    html! { svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } role="img" aria-label=(label) { (content) } }
}

fn text(x: f64, y: f64, anchor: &str, words: impl maud::Render) -> Markup {
    html! { text x=(px(x)) y=(px(y)) text-anchor=(anchor) dominant-baseline="middle" { (words) } }
}

/// Three maps, one for each pair of dimensions. `paint` gives the colour and the tooltip of a cell
/// from the values of its shapes. Only sizes that occur get a row or column.
fn maps<T: Copy>(values: &[(Shape, T)], what: &str, paint: impl Fn(&[T]) -> (String, String)) -> Vec<Markup> {
    let map = |(across, up): (usize, usize)| {
        let mut cells: BTreeMap<(u32, u32), Vec<T>> = BTreeMap::new();
        for (Shape { m, n, k }, value) in values {
            cells.entry((*[m, n, k][across], *[m, n, k][up])).or_default().push(*value);
        }
        let columns = Vec::from_iter(BTreeSet::from_iter(cells.keys().map(|cell| cell.0)));
        let rows = Vec::from_iter(BTreeSet::from_iter(cells.keys().map(|cell| cell.1)));
        let (width, height) = (SIDE / columns.len() as f64, SIDE / rows.len() as f64);
        let x = |size: &u32| MARGIN + width * columns.partition_point(|other| other < size) as f64;
        let y = |size: &u32| 8.0 + SIDE - height * rows.partition_point(|other| other <= size) as f64;
        let (x_name, y_name) = (["m", "n", "k"][across], ["m", "n", "k"][up]);
        let content = html! {
            rect x=(MARGIN) y="8" width=(SIDE) height=(SIDE) fill=(EMPTY) {}
            g.cells { @for ((column, row), values) in &cells {
                @let (colour, tip) = paint(values);
                rect x=(px(x(column))) y=(px(y(row))) width=(px(width + 0.1)) height=(px(height + 0.1)) fill=(colour) {
                    title { (x_name) " " (column) ", " (y_name) " " (row) ": " (tip) }
                }
            } }
            @for size in columns.iter().step_by(columns.len().div_ceil(MOST_TICKS).max(1)) {
                (text(x(size) + width / 2.0, SIDE + 18.0, "middle", size))
            }
            @for size in rows.iter().step_by(rows.len().div_ceil(MOST_TICKS).max(1)) {
                (text(MARGIN - 4.0, y(size) + height / 2.0, "end", size))
            }
            (text(MARGIN + SIDE / 2.0, SIDE + 34.0, "middle", x_name))
            (text(2.0, 8.0 + SIDE / 2.0, "start", y_name))
        };
        svg(MARGIN + SIDE + 4.0, SIDE + 44.0, &format!("{what} by {x_name} and {y_name}"), content)
    };
    [(0, 1), (0, 2), (1, 2)].map(map).into()
}

fn key(entries: &[(String, String)]) -> Markup {
    let content = html! { @for (place, (colour, label)) in entries.iter().enumerate() {
        @let y = 8.0 + 20.0 * place as f64;
        rect x="8" y=(y) width="16" height="16" fill=(colour) stroke="#d1d9e0" {}
        (text(30.0, y + 9.0, "start", label))
    } };
    svg(104.0, SIDE + 44.0, "key", content)
}

/// Heat maps of ratios, blue above 1 and red below, and their key.
pub(crate) fn speedups(ratios: &[(Shape, f64)]) -> Vec<Markup> {
    let sizes = Vec::from_iter(ratios.iter().map(|(_, ratio)| ratio.ln().abs()));
    // One stray shape should not bleach the rest, nor should noise be painted in full colour.
    let reach = quantile(&sizes, 0.98).unwrap_or(0.0).max(0.1);
    let colour = |ratio: f64| {
        format!("#{:x}", colorous::RED_BLUE.eval_continuous(0.5 + 0.45 * (ratio.ln() / reach).clamp(-1.0, 1.0)))
    };
    let paint = |ratios: &[f64]| {
        let mean = geometric_mean(ratios).unwrap_or(1.0);
        (colour(mean), format!("{mean:.2}x over {} shapes", ratios.len()))
    };
    let steps = (-4..=4).rev().map(|step| (reach * f64::from(step) / 4.0).exp());
    let key = key(&Vec::from_iter(steps.map(|ratio| (colour(ratio), format!("{ratio:.2}x")))));
    maps(ratios, "speed-up", paint).into_iter().chain([key]).collect()
}

/// Maps of each cell's commonest algorithm, and their key. `background` shows only where it is alone.
pub(crate) fn algorithms(chosen: &[(Shape, Algorithm)], background: Option<Algorithm>) -> Vec<Markup> {
    let paint = |found: &[Algorithm]| {
        let counted = |algorithm| {
            let count = found.iter().filter(|other| **other == algorithm).count();
            (count > 0 && Some(algorithm) != background, count, algorithm)
        };
        let (_, count, algorithm) = Algorithm::ALL.map(counted).into_iter().fold(counted(found[0]), Ord::max);
        (COLOURS[algorithm as usize].to_owned(), format!("{} for {count} of {} shapes", algorithm.name(), found.len()))
    };
    let key = key(&Algorithm::ALL.map(|algorithm| (COLOURS[algorithm as usize].into(), algorithm.name().into())));
    maps(chosen, "algorithm", paint).into_iter().chain([key]).collect()
}

/// Measured against estimated speeds on logarithmic axes. A point is (shape, estimated, measured).
pub(crate) fn scatter(points: &[(Shape, f64, f64)]) -> Markup {
    const LEFT: f64 = 66.0;
    const SIZE: f64 = 340.0;
    let speeds = || points.iter().flat_map(|&(_, estimated, measured)| [estimated, measured]);
    let (low, high) = (speeds().fold(f64::MAX, f64::min) / 1.2, speeds().fold(0.0, f64::max) * 1.2);
    let along = |speed: f64| SIZE * (speed / low).ln() / (high / low).ln();
    let (x, y) = (|speed| LEFT + along(speed), |speed| 8.0 + SIZE - along(speed));
    let ticks = (-3..8).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let content = html! {
        rect x=(LEFT) y="8" width=(SIZE) height=(SIZE) fill=(PAPER) {}
        @for tick in ticks.filter(|tick| (low..high).contains(tick)) {
            path d={ "M" (px(x(tick))) " 8v" (SIZE) "M" (LEFT) " " (px(y(tick))) "h" (SIZE) } stroke="#fff" {}
            (text(x(tick), SIZE + 18.0, "middle", tick))
            (text(LEFT - 4.0, y(tick), "end", tick))
        }
        path d={ "M" (LEFT) " " (SIZE + 8.0) "l" (SIZE) " -" (SIZE) } stroke=(INK) {}
        @for &(shape, estimated, measured) in points {
            circle cx=(px(x(estimated))) cy=(px(y(measured))) r="2.5" fill=(COLOURS[4]) fill-opacity="0.6" {
                title { (shape.to_string()) ": " (format!("{measured:.0} measured, {estimated:.0} estimated")) }
            }
        }
        (text(LEFT + SIZE / 2.0, SIZE + 36.0, "middle", "estimated GFLOP/s"))
        g transform={ "translate(8 " (8.0 + SIZE / 2.0) ") rotate(-90)" } { (text(0.0, 0.0, "middle", "measured GFLOP/s")) }
    };
    svg(LEFT + SIZE + 20.0, SIZE + 46.0, "measured against estimated speed", content)
}

/// Named shares as bars, each labelled in per cent.
pub(crate) fn bars(shares: &[(&str, f64)], label: &str) -> Markup {
    const LEFT: f64 = 220.0;
    let longest = shares.iter().map(|(_, share)| *share).fold(f64::MIN_POSITIVE, f64::max);
    let content = html! { @for (place, (name, share)) in shares.iter().enumerate() {
        @let (y, length) = (4.0 + 24.0 * place as f64, SIDE * share / longest);
        (text(LEFT - 6.0, y + 9.0, "end", name))
        rect x=(LEFT) y=(y) width=(px(length)) height="18" fill=(COLOURS[4]) {}
        (text(LEFT + length + 6.0, y + 9.0, "start", format!("{:.1}%", 100.0 * share)))
    } };
    svg(LEFT + SIDE + 60.0, 24.0 * shares.len() as f64 + 6.0, label, content)
}
