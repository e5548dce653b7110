//! Heat maps over shapes: one for each pair of dimensions.

use std::collections::{BTreeMap, BTreeSet};

use kernelseer_core::stats::{geometric_mean, quantile};
use maud::{Markup, html};

use super::svg::{BLUE, SIDE, TOP, VERMILION, px, svg, text};
use crate::kernel::{Algorithm, Shape};

/// The room for the labels of the vertical axis.
const LEFT: f64 = 40.0;
/// A map with the labels below it.
const HEIGHT: f64 = SIDE + 44.0;
/// More labels of two digits would touch.
const MAX_TICKS: usize = 9;
/// A cell without a shape. It is darker than the white that a ratio of 1 has.
const EMPTY: &str = "#c4c7cb";
/// The full colour stands for this quantile of the log ratios' sizes, so that one stray shape does not bleach the rest.
const FULL_COLOUR_QUANTILE: f64 = 0.98;
/// It stands for no smaller log ratio than this, so that noise stays pale.
const MIN_FULL_COLOUR: f64 = 0.1;
/// A map with fewer cells shows less than the points themselves do.
const LEAST_CELLS: usize = 100;
/// With fewer of its cells filled, a map is scattered dots and has no regions.
const LEAST_FILL: f64 = 0.4;

/// One of m, n and k.
#[derive(Clone, Copy)]
struct Dimension {
    name: &'static str,
    of: fn(&Shape) -> u32,
}

const M: Dimension = Dimension { name: "m", of: |shape| shape.m };
const N: Dimension = Dimension { name: "n", of: |shape| shape.n };
const K: Dimension = Dimension { name: "k", of: |shape| shape.k };
/// The axes of the three maps.
const PLANES: [(Dimension, Dimension); 3] = [(M, N), (M, K), (N, K)];

/// Whether these shapes lie densely enough for maps.
pub(super) fn suit<T>(values: &[(Shape, T)]) -> bool {
    PLANES.iter().all(|(across, up)| {
        let cells: BTreeSet<(u32, u32)> =
            values.iter().map(|(shape, _)| ((across.of)(shape), (up.of)(shape))).collect();
        let (columns, rows): (BTreeSet<u32>, BTreeSet<u32>) = cells.iter().copied().unzip();
        let fill = cells.len() as f64 / (columns.len() * rows.len()) as f64;
        // In a sample, hardly a cell has a second shape to average with.
        cells.len() >= LEAST_CELLS && fill >= LEAST_FILL && values.len() >= 2 * cells.len()
    })
}

/// The sizes of one dimension that occur, each with an equal part of a map's side.
struct Axis {
    sizes: Vec<u32>,
    step: f64,
}

impl Axis {
    fn new(sizes: BTreeSet<u32>) -> Self {
        Self { step: SIDE / sizes.len() as f64, sizes: sizes.into_iter().collect() }
    }

    fn left_of(&self, size: u32) -> f64 {
        LEFT + self.step * self.sizes.partition_point(|other| *other < size) as f64
    }

    fn top_of(&self, size: u32) -> f64 {
        TOP + SIDE - self.step * self.sizes.partition_point(|other| *other <= size) as f64
    }

    fn ticks(&self) -> impl Iterator<Item = u32> {
        self.sizes.iter().copied().step_by(self.sizes.len().div_ceil(MAX_TICKS).max(1))
    }
}

/// A colour, and what it stands for.
struct Paint {
    colour: String,
    meaning: String,
}

/// `paint` gets the values of a cell's shapes.
fn map<T: Copy>(
    values: &[(Shape, T)],
    what: &str,
    across: Dimension,
    up: Dimension,
    paint: &impl Fn(&[T]) -> Paint,
) -> Markup {
    let mut cells: BTreeMap<(u32, u32), Vec<T>> = BTreeMap::new();
    for (shape, value) in values {
        cells.entry(((across.of)(shape), (up.of)(shape))).or_default().push(*value);
    }
    let columns = Axis::new(cells.keys().map(|&(column, _)| column).collect());
    let rows = Axis::new(cells.keys().map(|&(_, row)| row).collect());
    // Cells overlap a little, or browsers draw hairlines between them.
    let [width, height] = [columns.step, rows.step].map(|step| px(step + 0.1));
    let content = html! {
        rect x=(LEFT) y=(TOP) width=(SIDE) height=(SIDE) fill=(EMPTY) {}
        g.cells { @for (&(column, row), values) in &cells {
            @let Paint { colour, meaning } = paint(values);
            rect x=(px(columns.left_of(column))) y=(px(rows.top_of(row))) width=(width) height=(height) fill=(colour) {
                title { (across.name) " " (column) ", " (up.name) " " (row) ": " (meaning) }
            }
        } }
        @for size in columns.ticks() { (text(columns.left_of(size) + columns.step / 2.0, SIDE + 18.0, "middle", size)) }
        @for size in rows.ticks() { (text(LEFT - 4.0, rows.top_of(size) + rows.step / 2.0, "end", size)) }
        (text(LEFT + SIDE / 2.0, SIDE + 34.0, "middle", across.name))
        (text(2.0, TOP + SIDE / 2.0, "start", up.name))
    };
    svg(LEFT + SIDE + 4.0, HEIGHT, &format!("{what} by {} and {}", across.name, up.name), content)
}

fn key(paints: &[Paint]) -> Markup {
    let content = html! { @for (place, paint) in paints.iter().enumerate() {
        @let y = TOP + 20.0 * place as f64;
        rect x="8" y=(y) width="16" height="16" fill=(paint.colour) stroke="#d1d9e0" {}
        (text(30.0, y + 9.0, "start", &paint.meaning))
    } };
    svg(104.0, HEIGHT, "key", content)
}

fn maps_with_key<T: Copy>(
    values: &[(Shape, T)],
    what: &str,
    paint: impl Fn(&[T]) -> Paint,
    legend: &[Paint],
) -> Vec<Markup> {
    let maps = PLANES.map(|(across, up)| map(values, what, across, up, &paint));
    maps.into_iter().chain([key(legend)]).collect()
}

/// Maps of ratios, blue above 1 and red below.
pub(super) fn speedups(ratios: &[(Shape, f64)]) -> Vec<Markup> {
    let sizes: Vec<f64> = ratios.iter().map(|(_, ratio)| ratio.ln().abs()).collect();
    let full_colour = quantile(&sizes, FULL_COLOUR_QUANTILE).unwrap_or(0.0).max(MIN_FULL_COLOUR);
    let colour = |ratio: f64| {
        let strength = (ratio.ln() / full_colour).clamp(-1.0, 1.0);
        // The scale's very ends are too dark to tell apart.
        format!("#{:x}", colorous::RED_BLUE.eval_continuous(0.5 + 0.45 * strength))
    };
    let paint = |ratios: &[f64]| {
        let mean = geometric_mean(ratios).unwrap_or(1.0);
        Paint { colour: colour(mean), meaning: format!("{mean:.2}x over {} shapes", ratios.len()) }
    };
    let steps = (-4..=4).rev().map(|step| (full_colour * f64::from(step) / 4.0).exp());
    let legend: Vec<Paint> =
        steps.map(|ratio| Paint { colour: colour(ratio), meaning: format!("{ratio:.2}x") }).collect();
    maps_with_key(ratios, "speed-up", paint, &legend)
}

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
fn colour_of(algorithm: Algorithm) -> String {
    let colour = match algorithm {
        Algorithm::Tiny => "#cc79a7",
        Algorithm::Small => "#009e73",
        Algorithm::Medium => "#e69f00",
        Algorithm::LargeDb1 => "#56b4e9",
        Algorithm::LargeDb2 => BLUE,
        Algorithm::MmaDirect => VERMILION,
        Algorithm::MmaStrips => "#f0e442",
        Algorithm::MmaSlabs => "#000000",
    };
    colour.into()
}

/// The algorithms that these were chosen among.
pub(super) fn on_offer(chosen: &[(Shape, Algorithm)]) -> &'static [Algorithm] {
    if chosen.iter().any(|(_, algorithm)| algorithm.is_tensor()) { &Algorithm::ALL } else { &Algorithm::DBCSR }
}

/// Maps of each cell's commonest algorithm. `background` shows only where it is alone.
pub(super) fn algorithms(chosen: &[(Shape, Algorithm)], background: Option<Algorithm>) -> Vec<Markup> {
    let paint = |found: &[Algorithm]| {
        let count = |algorithm: Algorithm| found.iter().filter(|other| **other == algorithm).count();
        let present = Algorithm::ALL.into_iter().filter(|algorithm| count(*algorithm) > 0);
        let shown = present.max_by_key(|algorithm| (Some(*algorithm) != background, count(*algorithm)));
        let shown = shown.expect("a cell has a shape");
        Paint {
            colour: colour_of(shown),
            meaning: format!("{} for {} of {} shapes", shown.name(), count(shown), found.len()),
        }
    };
    let key_of = |&algorithm: &Algorithm| Paint { colour: colour_of(algorithm), meaning: algorithm.name().into() };
    let legend: Vec<Paint> = on_offer(chosen).iter().map(key_of).collect();
    maps_with_key(chosen, "algorithm", paint, &legend)
}
