//! Regression by one tree or by a random forest, fitted by smartcore.

use anyhow::Result;
use ndarray::ArrayView2;
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::tree::decision_tree_regressor::{DecisionTreeRegressor, DecisionTreeRegressorParameters};

/// A leaf holds at least this many rows, as in Breiman's forests for regression.
const LEAST_LEAF: usize = 5;

enum Trees {
    One(DecisionTreeRegressor<f32, f32, DenseMatrix<f32>, Vec<f32>>),
    Many(RandomForestRegressor<f32, f32, DenseMatrix<f32>, Vec<f32>>),
}

/// Fitted trees.
pub struct Forest(Trees);

fn dense(rows: ArrayView2<f32>) -> Result<DenseMatrix<f32>> {
    Ok(DenseMatrix::new(rows.nrows(), rows.ncols(), rows.t().iter().copied().collect(), true)?)
}

impl Forest {
    /// A single tree over all rows and features.
    pub fn tree(rows: ArrayView2<f32>, targets: Vec<f32>, seed: u64) -> Result<Self> {
        let settings = DecisionTreeRegressorParameters { seed: Some(seed), ..Default::default() }
            .with_min_samples_leaf(LEAST_LEAF);
        Ok(Self(Trees::One(DecisionTreeRegressor::fit(&dense(rows)?, &targets, settings)?)))
    }

    /// This many trees on resampled rows. Each split sees a third of the features.
    pub fn fit(rows: ArrayView2<f32>, targets: Vec<f32>, trees: usize, seed: u64) -> Result<Self> {
        let settings = RandomForestRegressorParameters::default()
            .with_n_trees(trees)
            .with_m(rows.ncols().div_ceil(3))
            .with_min_samples_leaf(LEAST_LEAF)
            .with_seed(seed);
        Ok(Self(Trees::Many(RandomForestRegressor::fit(&dense(rows)?, &targets, settings)?)))
    }

    /// The estimate for each row.
    pub fn predict(&self, rows: ArrayView2<f32>) -> Result<Vec<f32>> {
        Ok(match &self.0 {
            Trees::One(tree) => tree.predict(&dense(rows)?)?,
            Trees::Many(forest) => forest.predict(&dense(rows)?)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn a_tree_and_a_forest_find_a_step_beside_an_idle_feature() {
        let rows = Array2::from_shape_fn((400, 2), |(i, column)| [i % 20, i / 20][column] as f32);
        let targets = Vec::from_iter((0..400).map(|i| if i % 20 < 10 { 1.0 } else { 3.0 }));
        let fitted = [Forest::tree(rows.view(), targets.clone(), 0), Forest::fit(rows.view(), targets, 30, 0)];
        for forest in fitted {
            let estimates = forest.unwrap().predict(array![[2.0, 17.0], [17.0, 2.0]].view()).unwrap();
            assert!((estimates[0] - 1.0).abs() < 0.3 && (estimates[1] - 3.0).abs() < 0.3, "{estimates:?}");
        }
    }
}
