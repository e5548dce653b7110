//! The sections on a table that rest on the model alone.

use std::collections::BTreeMap;

use kernelseer_core::page::{Block, Section};
use kernelseer_core::stats::geometric_mean;
use rayon::prelude::*;

use crate::kernel::{Algorithm, Config, Shape, fallback, obstacle, parse_shapes};
use crate::model::{Confidence, Outside};
use crate::report::{Material, charts};
use crate::search::Predictor;

pub(crate) const WORST: usize = 8;
/// An algorithm with more than this share of the entries would hide all others on a map.
const DOMINANT: f64 = 0.9;
/// Importance is taken around the choices for about this many shapes: a table's, or else these.
const SAMPLED: usize = 64;
const SPREAD_SHAPES: &str = "5,13,23,40";

/// A table.
pub struct Entries {
    /// Its file's name.
    pub name: String,
    /// Each shape's configuration, and whether it is autotuned.
    pub entries: BTreeMap<Shape, (Config, bool)>,
}

impl Entries {
    pub(crate) fn sections(&self, material: &Material) -> Vec<Section> {
        let Material { estimator, blend, against, device_name, .. } = *material;
        let runs = |shape: Shape, config: &Config| obstacle(shape, config, estimator.device).is_none();
        let predicted =
            self.entries.iter().filter(|(_, (_, tuned))| !tuned).map(|(shape, (config, _))| (*shape, *config));
        let (predicted, broken): (Vec<_>, Vec<_>) = predicted.partition(|(shape, config)| runs(*shape, config));
        let tuned = self.entries.len() - predicted.len() - broken.len();
        let mut blocks = vec![Block::Text(format!(
            "The table has {} entries: {tuned} autotuned and {} predicted.",
            self.entries.len(),
            self.entries.len() - tuned
        ))];
        if let Some((shape, _)) = broken.first() {
            blocks.push(Block::Text(format!(
                "{} predicted entries cannot launch on the {device_name}, such as {shape}.",
                broken.len()
            )));
        }
        let confidence = Confidence::new(estimator);
        let marks =
            |&(shape, config): &(Shape, Config)| confidence.speeds(shape, &[config], blend.main()).remove(0).outside;
        let mut counts: BTreeMap<Outside, usize> = BTreeMap::new();
        for mark in predicted.par_iter().flat_map_iter(marks).collect::<Vec<_>>() {
            *counts.entry(mark).or_default() += 1;
        }
        let outside = |(mark, count): (Outside, usize)| {
            format!("The estimates of {count} lie outside the model's data: {}.", mark.meaning())
        };
        blocks.extend(counts.into_iter().map(outside).map(Block::Text));

        let old =
            |shape: Shape| against.and_then(|old| old.entries.get(&shape)).map(|entry| entry.0).or(fallback(shape));
        let gain = |(&shape, &(new, _)): (&Shape, &(Config, bool))| {
            let old = old(shape).filter(|old| *old != new && runs(shape, old) && runs(shape, &new))?;
            Some((shape, estimator.gain(shape, new, old, blend))).filter(|(_, gain)| gain.is_normal())
        };
        let mut gains: Vec<(Shape, f64)> = self.entries.par_iter().filter_map(gain).collect();
        if let Some(mean) = geometric_mean(&Vec::from_iter(gains.iter().map(|(_, gain)| *gain))) {
            let rival = against.map_or("the generic kernel".into(), |old| {
                format!("the entry of {}, or else the generic kernel", old.name)
            });
            blocks.push(Block::Text(format!(
                "Where an entry differs from {rival}, the model estimates it at {mean:.2} times the speed \
                 (geometric mean over {} shapes). Shapes that DBCSR would leave to the CPU are not counted.",
                gains.len()
            )));
            let caption =
                "Estimated, not measured. A cell is the geometric mean over the third dimension; grey has no shape.";
            blocks.push(Block::Figure(charts::speedups(&gains), caption.into()));
            gains.sort_by(|a, b| a.1.total_cmp(&b.1));
            let row = |(shape, gain): &(Shape, f64)| {
                vec![shape.to_string(), format!("{gain:.3}"), self.entries[shape].0.to_string()]
            };
            blocks.push(Block::table(
                &["worst shapes", "estimated speed-up", "entry"],
                gains.iter().take(WORST).map(row),
            ));
        }
        let chosen = self.entries.iter().map(|(shape, (config, _))| (*shape, *config));
        vec![Section::brief("Estimated for the whole table", blocks), algorithms(chosen)]
    }
}

pub(crate) fn algorithms(entries: impl Iterator<Item = (Shape, Config)>) -> Section {
    let chosen = Vec::from_iter(entries.map(|(shape, config)| (shape, config.algorithm)));
    let counts = Algorithm::ALL.map(|algorithm| (algorithm, chosen.iter().filter(|own| own.1 == algorithm).count()));
    let background = counts.iter().find(|(_, count)| *count as f64 > DOMINANT * chosen.len() as f64).map(|own| own.0);
    let exception = background.map(|usual| format!("; {} only where no other occurs", usual.name()));
    let totals = counts.map(|(algorithm, count)| format!("{count} {}", algorithm.name())).join(", ");
    let caption =
        format!("The commonest algorithm over the third dimension{}. In all: {totals}.", exception.unwrap_or_default());
    Section::detailed("Algorithm by region", vec![Block::Figure(charts::algorithms(&chosen, background), caption)])
}

pub(crate) fn importance(material: &Material) -> Option<Section> {
    let Material { estimator, blend, seed, table, .. } = *material;
    let shapes = match table {
        // An odd step, so that it does not keep to one k of a cube.
        Some(table) => table.entries.keys().copied().step_by((table.entries.len() / SAMPLED) | 1).collect(),
        None => parse_shapes(SPREAD_SHAPES).ok()?,
    };
    let choices = Predictor { estimator, blend, top: 1, effort: 0.1, seed }.choose(&shapes, |_| {});
    let entries = Vec::from_iter(choices.iter().map(|choice| (choice.shape, choice.configs[0])));
    let chart = charts::bars(&estimator.importance(&entries, blend.main(), seed), "feature importance");
    let caption = format!(
        "How much an estimated time changes when a group of the model's features is shuffled among \
         configurations near its choice, averaged over {} shapes.",
        entries.len()
    );
    Some(Section::detailed("Feature importance", vec![Block::Figure(vec![chart], caption)]))
}
