//! The network's parts, and its forward pass.

use anyhow::{Result, ensure};
use ndarray::{Array2, ArrayView2};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::examples::{Examples, contexts_of, row};
use super::layers::Mlp;
use super::scaler::Scaler;

/// The widths of the layers between inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub struct Architecture {
    /// Of the trunk, the last being the embedding.
    pub trunk: &'static [usize],
    /// Of the head's one hidden layer.
    pub head: usize,
}

/// A fitted network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub(super) item_scaler: Scaler,
    pub(super) context_scaler: Scaler,
    pub(super) trunk: Mlp,
    pub(super) head: Mlp,
}

impl Network {
    /// Random weights, and the scaling of these examples.
    pub(super) fn untrained(examples: &Examples, architecture: Architecture, random: &mut impl Rng) -> Self {
        let trunk_widths = [&[examples.items.ncols()], architecture.trunk].concat();
        let embedding_width = trunk_widths[trunk_widths.len() - 1];
        let head_widths = [embedding_width + examples.contexts.ncols(), architecture.head, examples.targets.ncols()];
        Self {
            item_scaler: Scaler::fit(&examples.items),
            context_scaler: Scaler::fit(&examples.contexts),
            trunk: Mlp::random(&trunk_widths, random),
            head: Mlp::random(&head_widths, random),
        }
    }

    /// One row of outputs for each row of `contexts`, of which every item has equally many.
    pub fn predict(&self, items: ArrayView2<f32>, contexts: ArrayView2<f32>) -> Array2<f32> {
        let all: Vec<usize> = (0..items.nrows()).collect();
        let contexts_per_item = contexts.nrows() / items.nrows().max(1);
        let embeddings = self.trunk.forward(self.trunk_input(&items, &all).view());
        self.head.forward(self.head_input(&embeddings, &contexts, contexts_per_item, &all).view())
    }

    /// Refuses a stored network that does not have these widths, or is inconsistent.
    pub fn check(&self, item_width: usize, context_width: usize, output_width: usize) -> Result<()> {
        ensure!(
            self.item_scaler.is_valid_for(item_width) && self.context_scaler.is_valid_for(context_width),
            "a network reads other features"
        );
        let embedding_width = self.trunk.check(item_width)?;
        ensure!(self.head.check(embedding_width + context_width)? == output_width, "a network has other outputs");
        Ok(())
    }

    /// The highest value that a column of the contexts had in training.
    pub fn highest_context(&self, column: usize) -> f32 {
        self.context_scaler.highest(column)
    }

    /// Lets a checked network read `count` more columns of the items. They have no effect until it is trained on them.
    pub fn append_items(&mut self, count: usize) {
        let column = self.item_scaler.width();
        self.trunk.insert_inputs(column, count);
        self.item_scaler.insert(column, count);
    }

    /// The same for the contexts, from `column` on.
    pub fn insert_contexts(&mut self, column: usize, count: usize) {
        let embedding_width = self.head.layers[0].weights.nrows() - self.context_scaler.width();
        self.head.insert_inputs(embedding_width + column, count);
        self.context_scaler.insert(column, count);
    }

    /// The scaled features of each item of a batch.
    pub(super) fn trunk_input(&self, items: &ArrayView2<f32>, batch: &[usize]) -> Array2<f32> {
        let width = items.ncols();
        let mut values = vec![0.0; batch.len() * width];
        for (scaled, &item) in values.chunks_mut(width).zip(batch) {
            self.item_scaler.apply(row(items, item), scaled);
        }
        Array2::from_shape_vec((batch.len(), width), values).expect("one row for each item")
    }

    /// For each context of a batch, its item's embedding and then its own scaled features.
    pub(super) fn head_input(
        &self,
        embeddings: &Array2<f32>,
        contexts: &ArrayView2<f32>,
        contexts_per_item: usize,
        batch: &[usize],
    ) -> Array2<f32> {
        let height = batch.len() * contexts_per_item;
        let width = embeddings.ncols() + contexts.ncols();
        let mut values = vec![0.0; height * width];
        let mut rows = values.chunks_mut(width);
        for (place, &item) in batch.iter().enumerate() {
            for (context, joined) in contexts_of(item, contexts_per_item).zip(&mut rows) {
                let (embedding, scaled) = joined.split_at_mut(embeddings.ncols());
                embedding.copy_from_slice(row(&embeddings.view(), place));
                self.context_scaler.apply(row(contexts, context), scaled);
            }
        }
        Array2::from_shape_vec((height, width), values).expect("one row for each context")
    }
}
