//! The sections on a table that rest on the model alone.

use std::collections::BTreeMap;

use kernelseer_core::page::{Block, Section};
use kernelseer_core::sample;
use kernelseer_core::table::{counted, grouped};
use rayon::prelude::*;

use super::inputs::{Chosen, TableFile};
use super::material::{Material, WORST_SHOWN};
use super::{maps, plots};
use crate::kernel::{Algorithm, Config, Shape, obstacle};
use crate::model::{Confidence, Outside};

/// An algorithm with more than this fraction of the entries would hide all others on a map.
const DOMINANT: f64 = 0.9;
/// More points would cover each other in a plot, and swell the page.
const MOST_POINTS: usize = 1_000;

fn can_launch(shape: Shape, config: &Config, material: &Material) -> bool {
    obstacle(shape, config, material.estimator.device).is_none()
}

/// The estimated gain of an entry over what DBCSR runs now, if that is another GPU kernel.
fn gain(shape: Shape, new: Config, material: &Material) -> Option<f64> {
    let old = material.present_kernel(shape)?;
    let is_comparable = old != new && can_launch(shape, &old, material) && can_launch(shape, &new, material);
    is_comparable.then(|| material.estimator.gain(shape, new, old, material.blend)).filter(|gain| gain.is_normal())
}

/// Of all entries that have one, the lowest first.
pub(super) fn gains(table: &TableFile, material: &Material) -> Vec<(Shape, f64)> {
    let with_gain = |(&shape, chosen): (&Shape, &Chosen)| Some((shape, gain(shape, chosen.config, material)?));
    let mut gains: Vec<(Shape, f64)> = table.entries.par_iter().filter_map(with_gain).collect();
    gains.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    gains
}

pub(super) fn section(table: &TableFile, gains: &[(Shape, f64)], material: &Material) -> Section {
    let mut blocks = vec![Block::Text(format!(
        "By the model ({}: {}), for the {} and {}.",
        material.model_name, material.estimator.model.about, material.device.name, material.blend
    ))];
    blocks.extend(extrapolations(table, material));
    if !gains.is_empty() {
        let row = |(shape, gain): &(Shape, f64)| {
            vec![shape.to_string(), format!("{gain:.3}"), table.entries[shape].config.to_string()]
        };
        blocks.push(figure(gains, material));
        blocks
            .push(Block::table(&["worst shapes", "estimated gain", "entry"], gains.iter().take(WORST_SHOWN).map(row)));
    }
    Section::detailed("Estimated for the whole table", blocks)
}

/// How many of the predicted entries lie outside the model's data.
fn extrapolations(table: &TableFile, material: &Material) -> Vec<Block> {
    let confidence = Confidence::new(material.estimator);
    let is_estimated =
        |(shape, chosen): &(&Shape, &Chosen)| !chosen.is_autotuned && can_launch(**shape, &chosen.config, material);
    let marks_of = |(shape, chosen): (&Shape, &Chosen)| {
        confidence.speeds(*shape, &[chosen.config], material.blend.main()).remove(0).outside
    };
    let marks: Vec<Outside> = table.entries.par_iter().filter(is_estimated).flat_map_iter(marks_of).collect();
    let mut counts: BTreeMap<Outside, usize> = BTreeMap::new();
    for mark in marks {
        *counts.entry(mark).or_default() += 1;
    }
    let sentence = |(mark, count): (Outside, usize)| {
        Block::Text(format!("The estimates of {} lie outside its data: {}.", counted(count, "shape"), mark.meaning()))
    };
    counts.into_iter().map(sentence).collect()
}

fn figure(gains: &[(Shape, f64)], material: &Material) -> Block {
    let rival = material.against.map_or("the generic kernel", |_| "the present kernel");
    if maps::suit(gains) {
        let caption = format!(
            "Estimated, not measured: speed over {rival}. A cell is the geometric mean over the third dimension; \
             grey has no shape."
        );
        return Block::Figure(maps::speedups(gains), caption);
    }
    let shown = sample(gains.iter().copied(), MOST_POINTS, material.seed);
    let caption = format!("Estimated, not measured: {} of {}.", grouped(shown.len()), counted(gains.len(), "shape"));
    Block::Figure(vec![plots::speedups(&shown, rival)], caption)
}

pub(super) fn algorithms(table: &TableFile) -> Section {
    let chosen: Vec<(Shape, Algorithm)> =
        table.entries.iter().map(|(shape, chosen)| (*shape, chosen.config.algorithm)).collect();
    let count = |algorithm: Algorithm| chosen.iter().filter(|(_, own)| *own == algorithm).count();
    let total_of = |&algorithm: &Algorithm| format!("{} {}", grouped(count(algorithm)), algorithm.name());
    let totals: Vec<String> = maps::on_offer(&chosen).iter().map(total_of).collect();
    let mut blocks = vec![Block::Text(format!("Entries: {}.", totals.join(", ")))];
    if maps::suit(&chosen) {
        let dominant =
            Algorithm::ALL.into_iter().find(|algorithm| count(*algorithm) as f64 > DOMINANT * chosen.len() as f64);
        let exception =
            dominant.map_or(String::new(), |usual| format!("; {} only where no other occurs", usual.name()));
        let caption = format!("The commonest algorithm over the third dimension{exception}.");
        blocks.push(Block::Figure(maps::algorithms(&chosen, dominant), caption));
    }
    Section::detailed("Algorithms", blocks)
}
