//! Regression by gradient-boosted trees that grow leaf by leaf, fitted by forust.

use anyhow::Result;
use forust_ml::gradientbooster::GrowPolicy;
use forust_ml::objective::ObjectiveType;
use forust_ml::{GradientBooster, Matrix};
use ndarray::ArrayView2;

/// Enough for the interactions of a few parameters, and a fraction of a second for 10,000 rows.
const TREES: usize = 60;
/// Of each tree, as in LightGBM by default. The depth has no limit of its own.
const LEAVES: usize = 31;
/// High enough for so few trees to reach the targets: 0.85 to the power of 60 is next to nothing.
const LEARNING_RATE: f32 = 0.15;

/// Fitted trees.
pub struct BoostedTrees {
    booster: GradientBooster,
}

fn column_major(rows: ArrayView2<f32>) -> Vec<f64> {
    rows.t().iter().copied().map(f64::from).collect()
}

impl BoostedTrees {
    /// Learns from one target for each row. There has to be a row and a feature.
    pub fn fit(rows: ArrayView2<f32>, targets: &[f32]) -> Result<Self> {
        let mut booster = GradientBooster::default()
            .set_objective_type(ObjectiveType::SquaredLoss)
            .set_iterations(TREES)
            .set_learning_rate(LEARNING_RATE)
            .set_max_leaves(LEAVES)
            .set_max_depth(LEAVES)
            .set_parallel(false);
        booster.grow_policy = GrowPolicy::LossGuide;
        let values = column_major(rows);
        let targets: Vec<f64> = targets.iter().copied().map(f64::from).collect();
        booster.fit_unweighted(&Matrix::new(&values, rows.nrows(), rows.ncols()), &targets, None)?;
        Ok(Self { booster })
    }

    /// The estimate for each row.
    pub fn predict(&self, rows: ArrayView2<f32>) -> Vec<f32> {
        let values = column_major(rows);
        let estimates = self.booster.predict(&Matrix::new(&values, rows.nrows(), rows.ncols()), false);
        estimates.into_iter().map(|estimate| estimate as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn they_find_a_corner() {
        let rows = Array2::from_shape_fn((400, 2), |(i, column)| [i % 20, i / 20][column] as f32);
        let targets: Vec<f32> = (0..400).map(|i| f32::from(i % 20 >= 10 && i / 20 >= 10)).collect();
        let trees = BoostedTrees::fit(rows.view(), &targets).unwrap();
        let estimates = trees.predict(array![[2.0, 17.0], [17.0, 17.0]].view());
        assert!(estimates[0].abs() < 0.02 && (estimates[1] - 1.0).abs() < 0.02, "{estimates:?}");
    }

    #[test]
    fn they_cope_with_one_row() {
        let trees = BoostedTrees::fit(array![[1.0]].view(), &[0.5]).unwrap();
        assert_eq!(trees.predict(array![[7.0]].view()), [0.5]);
    }
}
