//! Asking the tuned shapes about a new one: which is nearest, and which values are likeliest.

use super::column::{Column, DECIDING, PerClassified};
use super::parzen::{Example, Histograms, Mode, Point, Smoothing, Window};
use super::spec::KernelSpec;
use crate::formats::Dimensions;

/// A Parzen-window classifier for each column, over the same tuned shapes.
pub(super) struct Classifier<'a> {
    tuned: &'a [KernelSpec],
    smoothing: &'a PerClassified<Smoothing>,
    /// One for each tuned shape.
    examples: Vec<Example>,
    marginal: Histograms,
}

/// A tuned shape, seen from another.
pub(super) struct Neighbour<'a> {
    pub spec: &'a KernelSpec,
    /// Between the logarithms of their dimensions.
    pub distance: f32,
}

/// The likeliest value of each column.
pub(super) struct Classification {
    pub modes: PerClassified<Mode>,
}

impl Classification {
    /// The mean probability of the deciding columns' values.
    pub fn confidence(&self) -> f32 {
        let sum: f32 = DECIDING.iter().map(|&column| self.modes[column].probability).sum();
        sum / DECIDING.len() as f32
    }
}

impl<'a> Classifier<'a> {
    pub fn new(tuned: &'a [KernelSpec], smoothing: &'a PerClassified<Smoothing>) -> Self {
        let examples: Vec<Example> = tuned.iter().map(Example::from).collect();
        let marginal = Histograms::marginal(&examples);
        Self { tuned, smoothing, examples, marginal }
    }

    /// `None` if there is no tuned shape.
    pub fn nearest(&self, dimensions: Dimensions) -> Option<Neighbour<'a>> {
        let point = Point::from(dimensions);
        let squares = self.examples.iter().map(|example| Window::UNIT.squared_distance(example.point, point));
        let (spec, square) = self.tuned.iter().zip(squares).min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        Some(Neighbour { spec, distance: square.sqrt() })
    }

    pub fn classify(&self, dimensions: Dimensions) -> Classification {
        let point = Point::from(dimensions);
        // Histograms take a pass over all examples, so columns with the same window use the same ones.
        let mut known = vec![(Window::FLAT, self.marginal.clone())];
        let modes = PerClassified::from_fn(|column| {
            let smoothing = self.smoothing[column];
            let mode_in = |local: &Histograms| smoothing.mode(column, dimensions, local, &self.marginal);
            if let Some((_, local)) = known.iter().find(|(window, _)| *window == smoothing.window) {
                return mode_in(local);
            }
            let local = Histograms::within(smoothing.window, point, &self.examples);
            let mode = mode_in(&local);
            known.push((smoothing.window, local));
            mode
        });
        Classification { modes }
    }

    /// The value of a column that is likeliest without regard to which shapes are near.
    pub fn marginal_mode(&self, column: Column, dimensions: Dimensions) -> i32 {
        self.smoothing[column].mode(column, dimensions, &self.marginal, &self.marginal).value
    }
}
