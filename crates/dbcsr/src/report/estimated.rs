//! The sections on a table that rest on the model alone.

use std::collections::BTreeMap;

use kernelseer_core::page::{Block, Section};
use kernelseer_core::stats::geometric_mean;
use rayon::prelude::*;

use super::inputs::{Chosen, TableFile};
use super::material::{Material, WORST_SHOWN};
use super::{maps, plots};
use crate::kernel::{Algorithm, Config, Shape, generic_kernel, obstacle, parse_shapes};
use crate::model::{Confidence, Outside};
use crate::search::Predictor;

/// An algorithm with more than this fraction of the entries would hide all others on a map.
const DOMINANT: f64 = 0.9;
/// Importance is taken around the choices for about this many of a table's shapes, which takes under a second.
const IMPORTANCE_SHAPES: usize = 64;
/// Without a table, as many shapes from small to large.
const SPREAD_SHAPES: &str = "5,13,23,40";
/// Importance needs only the neighbourhood of the choice, so a short search is enough.
const IMPORTANCE_EFFORT: f64 = 0.1;

pub(super) fn sections(table: &TableFile, material: &Material) -> [Section; 2] {
    let mut blocks = counts(table, material);
    blocks.extend(gains(table, material));
    let chosen = table.entries.iter().map(|(shape, chosen)| (*shape, chosen.config.algorithm));
    [Section::brief("Estimated for the whole table", blocks), algorithms(chosen.collect())]
}

fn can_launch(shape: Shape, config: &Config, material: &Material) -> bool {
    obstacle(shape, config, material.estimator.device).is_none()
}

/// How many entries are predicted, and how many of those cannot launch or lie outside the model's data.
fn counts(table: &TableFile, material: &Material) -> Vec<Block> {
    let predicted = table.entries.iter().filter(|(_, chosen)| !chosen.is_autotuned);
    let (launchable, refused): (Vec<_>, Vec<_>) =
        predicted.partition(|(shape, chosen)| can_launch(**shape, &chosen.config, material));
    let all = table.entries.len();
    let predicted = launchable.len() + refused.len();
    let mut texts =
        vec![format!("The table has {all} entries: {} autotuned and {predicted} predicted.", all - predicted)];
    if let Some((shape, _)) = refused.first() {
        let device = material.device_name;
        texts.push(format!("{} predicted entries cannot launch on the {device}, such as {shape}.", refused.len()));
    }

    let confidence = Confidence::new(material.estimator);
    let marks_of = |(shape, chosen): &(&Shape, &Chosen)| {
        confidence.speeds(**shape, &[chosen.config], material.blend.main()).remove(0).outside
    };
    let marks: Vec<Outside> = launchable.par_iter().flat_map_iter(marks_of).collect();
    let mut counts: BTreeMap<Outside, usize> = BTreeMap::new();
    for mark in marks {
        *counts.entry(mark).or_default() += 1;
    }
    for (mark, count) in counts {
        texts.push(format!("The estimates of {count} lie outside the model's data: {}.", mark.meaning()));
    }
    texts.into_iter().map(Block::Text).collect()
}

/// The estimated gain of an entry over what DBCSR runs now, if that is another kernel.
fn gain(shape: Shape, new: Config, material: &Material) -> Option<f64> {
    let old = material.against.and_then(|table| table.config(shape)).or(generic_kernel(shape))?;
    let is_comparable = old != new && can_launch(shape, &old, material) && can_launch(shape, &new, material);
    is_comparable.then(|| material.estimator.gain(shape, new, old, material.blend)).filter(|gain| gain.is_normal())
}

fn gains(table: &TableFile, material: &Material) -> Vec<Block> {
    let with_gain = |(&shape, chosen): (&Shape, &Chosen)| Some((shape, gain(shape, chosen.config, material)?));
    let mut gains: Vec<(Shape, f64)> = table.entries.par_iter().filter_map(with_gain).collect();
    let ratios: Vec<f64> = gains.iter().map(|(_, gain)| *gain).collect();
    let Some(mean) = geometric_mean(&ratios) else { return Vec::new() };
    let rival = match material.against {
        Some(old) => format!("the entry of {}, or else the generic kernel", old.name()),
        None => "the generic kernel".into(),
    };
    let text = format!(
        "Where an entry differs from {rival}, the model estimates it at {mean:.2} times the speed \
         (geometric mean over {} shapes). Shapes that DBCSR would leave to the CPU are not counted.",
        gains.len()
    );
    let caption = "Estimated, not measured. A cell is the geometric mean over the third dimension; grey has no shape.";
    let figure = Block::Figure(maps::speedups(&gains), caption.into());

    gains.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let row = |(shape, gain): &(Shape, f64)| {
        vec![shape.to_string(), format!("{gain:.3}"), table.entries[shape].config.to_string()]
    };
    let worst = Block::table(&["worst shapes", "estimated speed-up", "entry"], gains.iter().take(WORST_SHOWN).map(row));
    vec![Block::Text(text), figure, worst]
}

pub(super) fn algorithms(chosen: Vec<(Shape, Algorithm)>) -> Section {
    let count = |algorithm: Algorithm| chosen.iter().filter(|(_, own)| *own == algorithm).count();
    let dominant =
        Algorithm::ALL.into_iter().find(|algorithm| count(*algorithm) as f64 > DOMINANT * chosen.len() as f64);
    let exception = dominant.map_or(String::new(), |usual| format!("; {} only where no other occurs", usual.name()));
    let total_of = |&algorithm: &Algorithm| format!("{} {}", count(algorithm), algorithm.name());
    let totals = maps::on_offer(&chosen).iter().map(total_of).collect::<Vec<_>>().join(", ");
    let caption = format!("The commonest algorithm over the third dimension{exception}. In all: {totals}.");
    Section::detailed("Algorithm by region", vec![Block::Figure(maps::algorithms(&chosen, dominant), caption)])
}

pub(super) fn importance(material: &Material) -> Option<Section> {
    let Material { estimator, blend, seed, table, .. } = *material;
    let shapes = match table {
        Some(table) => {
            // An odd step does not keep to one k of a cube.
            let step = (table.entries.len() / IMPORTANCE_SHAPES) | 1;
            table.entries.keys().copied().step_by(step).collect()
        }
        None => parse_shapes(SPREAD_SHAPES).ok()?,
    };
    let choices = Predictor { estimator, blend, top: 1, effort: IMPORTANCE_EFFORT, seed }.choose(&shapes, |_| {});
    let entries: Vec<(Shape, Config)> = choices.iter().map(|choice| (choice.shape, choice.configs[0])).collect();
    let chart = plots::bars(&estimator.importance(&entries, blend.main(), seed), "feature importance");
    let caption = format!(
        "How much an estimated time changes when a group of the model's features is shuffled among \
         configurations near its choice, averaged over {} shapes.",
        entries.len()
    );
    Some(Section::detailed("Feature importance", vec![Block::Figure(vec![chart], caption)]))
}
