//! What all charts are made of: inline SVG, in pixels. A mark's `title` is its tooltip.

use maud::{Markup, Render, html};

/// The room above a chart's area, so that its top label is not cut off.
pub(super) const TOP: f64 = 8.0;
/// The side of a map's square: three and their key fit side by side on the page.
pub(super) const SIDE: f64 = 264.0;
/// Okabe and Ito's blue, for marks of one kind.
pub(super) const BLUE: &str = "#0072b2";
/// Their vermilion, for marks that stand out from those.
pub(super) const VERMILION: &str = "#d55e00";

pub(super) fn px(value: f64) -> String {
    format!("{value:.1}")
}

pub(super) fn svg(width: f64, height: f64, label: &str, content: Markup) -> Markup {
    html! { svg width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } role="img" aria-label=(label) { (content) } }
}

pub(super) fn text(x: f64, y: f64, anchor: &str, words: impl Render) -> Markup {
    html! { text x=(px(x)) y=(px(y)) text-anchor=(anchor) dominant-baseline="middle" { (words) } }
}
