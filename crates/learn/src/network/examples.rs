//! What a network learns from.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

/// A training set. Every item has the same number of contexts, in adjacent rows.
#[derive(Debug)]
pub struct Examples {
    /// One row for each item.
    pub items: Array2<f32>,
    /// One row for each context. It may have no columns.
    pub contexts: Array2<f32>,
    /// One row for each context.
    pub targets: Array2<f32>,
    /// The weight of each context in the Huber loss; 0 for one that is only padding.
    pub weights: Vec<f32>,
    /// What is known of the items' order, besides their targets.
    pub ranking: Option<RankingGroups>,
}

/// Groups of adjacent items. The first of each is known to have the group's highest output in its first context.
#[derive(Debug)]
pub struct RankingGroups {
    /// Items in a group.
    pub size: usize,
    /// One for each item. That of a group's first is the group's weight in the listwise loss. Any other item is
    /// ranked against the first unless it has 0.
    pub weights: Vec<f32>,
    /// Of the softmax: an item whose output is higher by this is e times as likely to come first.
    pub temperature: f32,
}

impl Examples {
    /// How many adjacent items have to stay together in a batch.
    pub(super) fn group_size(&self) -> usize {
        self.ranking.as_ref().map_or(1, |ranking| ranking.size)
    }

    pub(super) fn contexts_per_item(&self) -> usize {
        self.weights.len() / self.items.nrows()
    }
}

/// The rows that hold an item's contexts.
pub(super) fn contexts_of(item: usize, contexts_per_item: usize) -> Range<usize> {
    item * contexts_per_item..(item + 1) * contexts_per_item
}

/// Row `index` of a matrix in standard layout.
pub(super) fn row<'a>(matrix: &ArrayView2<'a, f32>, index: usize) -> &'a [f32] {
    let width = matrix.ncols();
    &matrix.to_slice().expect("rows are contiguous")[index * width..][..width]
}
