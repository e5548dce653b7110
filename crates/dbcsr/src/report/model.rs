//! The appendix on the model, for a reader who was given what `evaluate` found.

use kernelseer_core::page::{Block, Section};

use super::material::Material;
use super::plots;
use crate::evaluate::{Evidence, Finding};
use crate::kernel::{Config, Shape, parse_shapes};
use crate::search::Predictor;

/// Importance is taken around the choices for about this many of a table's shapes, which takes under a second.
const IMPORTANCE_SHAPES: usize = 64;
/// Without a table, as many shapes from small to large.
const SPREAD_SHAPES: &str = "5,13,23,40";
/// Importance needs only the neighbourhood of the choice, so a short search is enough.
const IMPORTANCE_EFFORT: f64 = 0.1;

/// `None` without findings.
pub(super) fn section(findings: &[Finding], material: &Material) -> Option<Section> {
    findings.first()?;
    let mut blocks = vec![Block::Text("This is about the method, and no evidence about the table's entries.".into())];
    blocks.extend(held_out_quality(findings));
    blocks.extend(importance(material));
    Some(Section::detailed("Appendix: the model", blocks))
}

fn held_out_quality(findings: &[Finding]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for finding in findings {
        blocks.push(Block::Text(finding.title()));
        blocks.push(Block::Table(finding.table()));
        blocks.push(Block::Text(finding.accuracy()));
    }
    let has = |evidence| findings.iter().any(|finding| finding.evidence == evidence);
    if has(Evidence::Measurements) {
        blocks.push(Block::Text(Evidence::Measurements.legend().into()));
    }
    if has(Evidence::Winners) {
        blocks.push(Block::Text(Evidence::Winners.legend().into()));
        blocks.push(Block::Text(Evidence::UNKNOWABLE.into()));
    }
    blocks
}

fn importance(material: &Material) -> Option<Block> {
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
        "Feature importance in the model ({}): how much an estimated time changes when a group of features is \
         shuffled among configurations near its choice, averaged over {} shapes.",
        material.model_name,
        entries.len()
    );
    Some(Block::Figure(vec![chart], caption))
}
