//! The tables that `predict` would make for a log.

use std::collections::HashMap;

use crate::formats::{Entry, Log, Table};
use crate::kernel::{Config, Shape};
use crate::merge;
use crate::search::Predictor;

/// Only the heaviest this many shapes are searched, which takes seconds and leaves out next to nothing.
const MOST_SHAPES: usize = 1000;
/// The default of `predict --replace-tuned`.
const REPLACE_ABOVE: f64 = 1.05;

/// By the search and the rules of `predict` itself, so that both estimate the same gains.
pub struct Prediction {
    pub choices: HashMap<Shape, Config>,
    /// With predicted entries for the shapes that have no autotuned one.
    pub filled: Table,
    /// Also in place of the autotuned ones that they clearly beat.
    pub replaced: Table,
    /// Whether that gives any shape another kernel than the table does.
    pub has_new_entries: bool,
    /// Whether the table has an autotuned entry for any of the shapes.
    pub meets_tuned: bool,
    /// Whether one of those is replaced.
    pub beats_tuned: bool,
}

impl Prediction {
    /// `None` if no shape can have an entry.
    pub fn new(log: &Log, table: &Table, predictor: &Predictor) -> Option<Self> {
        let served = log.heaviest_first().into_iter().filter_map(|(dimensions, _)| dimensions.shape());
        let mut shapes: Vec<Shape> = served.take(MOST_SHAPES).collect();
        if shapes.is_empty() {
            return None;
        }
        shapes.sort();
        let choices = merge::search(predictor, &shapes);
        let mut filled = table.clone();
        let mut replaced = table.clone();
        merge::merge(&mut filled, &choices, predictor, None);
        let merged = merge::merge(&mut replaced, &choices, predictor, Some(REPLACE_ABOVE));
        let old_entries = table.by_shape();
        let is_new = |entry: &Entry| old_entries.get(&entry.shape).is_none_or(|old| old.config != entry.config);
        Some(Self {
            has_new_entries: replaced.entries.iter().any(is_new),
            choices: choices.iter().map(|choice| (choice.shape, choice.configs[0])).collect(),
            filled,
            replaced,
            meets_tuned: merged.tuned > 0,
            beats_tuned: merged.tuned_replaced > 0,
        })
    }
}
