//! The Parzen-window estimate of how likely each value of a column is at a shape.
//!
//! Every tuned shape adds to its own value a weight that falls off as a Gaussian, over the logarithms of
//! m, n and k. The weights are then shrunk towards the column's marginal distribution, which takes
//! over where few tuned shapes are near.

use serde::{Deserialize, Serialize};

use super::column::{Column, PerClassified};
use super::spec::KernelSpec;
use crate::formats::Dimensions;

/// The lowest value of any classified column: that of WG and LU.
const LOWEST_VALUE: i32 = -2;
/// The highest: that of LU for the largest shape.
const HIGHEST_VALUE: i32 = 10;
/// Each value between them is a class.
const CLASSES: usize = (HIGHEST_VALUE - LOWEST_VALUE + 1) as usize;
/// Beyond this squared distance, a shape's weight is below 1e-4.
const NEGLIGIBLE_DISTANCE: f32 = 18.5;

fn class_of(value: i32) -> usize {
    (value.clamp(LOWEST_VALUE, HIGHEST_VALUE) - LOWEST_VALUE) as usize
}

/// A shape as the logarithms of its dimensions, so that a doubling is the same step at any size.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    m: f32,
    n: f32,
    k: f32,
}

impl From<Dimensions> for Point {
    fn from(Dimensions { m, n, k }: Dimensions) -> Self {
        let log = |side: u32| (side as f32).ln();
        Self { m: log(m), n: log(n), k: log(k) }
    }
}

/// A Gaussian window, as the inverse of its bandwidth along each dimension. With 0, that dimension does not matter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Window {
    pub m: f32,
    pub n: f32,
    pub k: f32,
}

impl Window {
    /// All shapes count alike.
    pub const FLAT: Self = Self { m: 0.0, n: 0.0, k: 0.0 };
    /// Distances are Euclidean.
    pub const UNIT: Self = Self { m: 1.0, n: 1.0, k: 1.0 };

    /// In bandwidths.
    pub fn squared_distance(self, a: Point, b: Point) -> f32 {
        ((a.m - b.m) * self.m).powi(2) + ((a.n - b.n) * self.n).powi(2) + ((a.k - b.k) * self.k).powi(2)
    }
}

/// A tuned shape as a training example.
pub(super) struct Example {
    pub point: Point,
    pub classes: PerClassified<usize>,
}

impl From<&KernelSpec> for Example {
    fn from(spec: &KernelSpec) -> Self {
        let classes = PerClassified::from_fn(|column| class_of(spec.values[column]));
        Self { point: spec.dimensions.into(), classes }
    }
}

/// The weight behind each class of each column.
#[derive(Clone, Default)]
pub(super) struct Histograms {
    weights: PerClassified<[f32; CLASSES]>,
    /// The sum of any one column's.
    total: f32,
}

impl Histograms {
    /// Of the examples as seen through a window at `centre`.
    pub fn within<'a>(window: Window, centre: Point, examples: impl IntoIterator<Item = &'a Example>) -> Self {
        let mut histograms = Self::default();
        for example in examples {
            let squared_distance = window.squared_distance(example.point, centre);
            if squared_distance < NEGLIGIBLE_DISTANCE {
                histograms.add(example, (-squared_distance / 2.0).exp());
            }
        }
        histograms
    }

    /// Of the examples wherever they lie.
    pub fn marginal(examples: &[Example]) -> Self {
        Self::within(Window::FLAT, Point::default(), examples)
    }

    fn add(&mut self, example: &Example, weight: f32) {
        self.total += weight;
        for (histogram, class) in self.weights.items.iter_mut().zip(example.classes.items) {
            histogram[class] += weight;
        }
    }
}

/// The hyperparameters of one column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Smoothing {
    pub window: Window,
    /// How many near shapes the marginal distribution is worth.
    pub shrinkage: f32,
}

/// The likeliest value of a column.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub value: i32,
    pub probability: f32,
}

impl Smoothing {
    /// The probability of a class, given the `local` histograms through this window and the `marginal` ones.
    pub fn probability(&self, column: Column, class: usize, local: &Histograms, marginal: &Histograms) -> f32 {
        // One more example, spread over all classes, keeps any from being impossible.
        let prior = (marginal.weights[column][class] + 1.0 / CLASSES as f32) / (marginal.total + 1.0);
        (local.weights[column][class] + self.shrinkage * prior) / (local.total + self.shrinkage)
    }

    /// The likeliest of the values that DBCSR's tuner tries for this shape.
    pub fn mode(&self, column: Column, dimensions: Dimensions, local: &Histograms, marginal: &Histograms) -> Mode {
        let values = column.tuned_range(dimensions).take_while(|&value| value <= HIGHEST_VALUE);
        let candidates =
            values.map(|value| Mode { value, probability: self.probability(column, class_of(value), local, marginal) });
        candidates.max_by(|a, b| a.probability.total_cmp(&b.probability)).expect("no range is empty")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::column::Values;

    #[test]
    fn a_near_shape_outweighs_two_far_ones_unless_the_shrinkage_is_strong() {
        let shape = |k| Dimensions { m: 8, n: 8, k };
        let example = |k, al| {
            let values = Values::from_fn(|column| if column == Column::Al { al } else { 0 });
            Example::from(&KernelSpec { dimensions: shape(k), stack_size: 1, values, has_xf: false })
        };
        let examples = [example(4, 1), example(40, 0), example(41, 0)];
        let window = Window { k: 10.0, ..Window::FLAT };
        let local = Histograms::within(window, shape(4).into(), &examples);
        let marginal = Histograms::marginal(&examples);
        let mode = |shrinkage| Smoothing { window, shrinkage }.mode(Column::Al, shape(4), &local, &marginal);

        // The prior of 1 is (1 + 1/13) / 4 = 7/26, so it gets (1 + 7/26) / 2.
        assert_eq!(mode(1.0).value, 1);
        assert!((mode(1.0).probability - 33.0 / 52.0).abs() < 1e-6);
        // That of 0 is 27/52, and 16 * 27/52 is more than 1 + 16 * 7/26.
        assert_eq!(mode(16.0).value, 0);
    }
}
