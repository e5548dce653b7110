//! A shape with its parameters, and carrying those over to another shape.

use serde::{Deserialize, Serialize};

use super::column::{Column, Values};
use crate::formats::Dimensions;

/// A kernel: a shape and its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct KernelSpec {
    #[serde(with = "StoredDimensions")]
    pub dimensions: Dimensions,
    /// The stack that it was tuned on, against which DBCSR scales BS.
    pub stack_size: u32,
    pub values: Values,
    /// Whether XF is written. Without it, DBCSR takes 0.
    pub has_xf: bool,
}

/// A model holds three numbers, where summaries have the text `4x5x6`.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Dimensions")]
struct StoredDimensions {
    m: u32,
    n: u32,
    k: u32,
}

impl KernelSpec {
    /// The same for another shape, within the tuned ranges. A size that spans a whole side goes on doing so.
    pub fn fitted_to(&self, dimensions: Dimensions) -> Self {
        let values = Values::from_fn(|column| {
            let value = self.values[column];
            let spans = |side: u32| value > 1 && value as u32 == side;
            let followed = match column {
                Column::Bm | Column::Bk | Column::Ws if spans(self.dimensions.m) => dimensions.m as i32,
                Column::Bn | Column::Ws if spans(self.dimensions.n) => dimensions.n as i32,
                _ => value,
            };
            let (least, most) = column.tuned_range(dimensions).into_inner();
            followed.clamp(least, most)
        });
        Self { dimensions, values, ..*self }
    }

    /// How many of its values DBCSR's tuner would not try today.
    pub fn values_outside_ranges(&self) -> usize {
        let is_outside = |&column: &Column| {
            let value = self.values[column];
            // This is how old rows say "automatic".
            let is_automatic = column == Column::Ws && value == 0;
            !is_automatic && !column.tuned_range(self.dimensions).contains(&value)
        };
        Column::all().filter(is_outside).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_that_span_a_side_follow_it_and_the_others_are_only_clamped() {
        let columns = [Column::Bs, Column::Bm, Column::Bn, Column::Bk, Column::Ws, Column::Wg, Column::Lu];
        let fitted = |tuned: [i32; 7], m, n| {
            let mut values = Values::default();
            for (column, value) in columns.into_iter().zip(tuned) {
                values[column] = value;
            }
            let dimensions = Dimensions { m: 16, n: 9, k: 5 };
            let spec = KernelSpec { dimensions, stack_size: 30_000, values, has_xf: false };
            let fitted = spec.fitted_to(Dimensions { m, n, k: 5 });
            columns.map(|column| fitted.values[column])
        };
        assert_eq!(fitted([12, 16, 1, 16, 16, 0, 2], 20, 9), [12, 20, 1, 20, 20, 0, 2]);
        assert_eq!(fitted([12, 8, 9, 3, 9, 0, 2], 20, 11), [12, 8, 11, 3, 11, 0, 2]);
        assert_eq!(fitted([71, 14, 1, 12, 0, 2, 4], 8, 9), [64, 8, 1, 8, 1, 1, 1]);
    }
}
