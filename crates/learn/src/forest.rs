//! Regression by a decision tree (CART) or by a random forest, fitted by smartcore.

use anyhow::Result;
use ndarray::ArrayView2;
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::tree::decision_tree_regressor::{DecisionTreeRegressor, DecisionTreeRegressorParameters};

/// A leaf holds at least this many rows, as in Breiman's forests for regression.
const LEAST_LEAF: usize = 5;

enum Regressor {
    Tree(DecisionTreeRegressor<f32, f32, DenseMatrix<f32>, Vec<f32>>),
    Forest(RandomForestRegressor<f32, f32, DenseMatrix<f32>, Vec<f32>>),
}

/// One fitted tree, or many.
pub struct Forest {
    regressor: Regressor,
}

fn column_major(rows: ArrayView2<f32>) -> Result<DenseMatrix<f32>> {
    let values = rows.t().iter().copied().collect();
    Ok(DenseMatrix::new(rows.nrows(), rows.ncols(), values, true)?)
}

impl Forest {
    /// A single tree over all rows and features.
    pub fn single_tree(rows: ArrayView2<f32>, targets: Vec<f32>, seed: u64) -> Result<Self> {
        let parameters = DecisionTreeRegressorParameters { seed: Some(seed), ..Default::default() }
            .with_min_samples_leaf(LEAST_LEAF);
        let tree = DecisionTreeRegressor::fit(&column_major(rows)?, &targets, parameters)?;
        Ok(Self { regressor: Regressor::Tree(tree) })
    }

    /// This many trees on bootstrap samples of the rows. Each split sees a third of the features.
    pub fn fit(rows: ArrayView2<f32>, targets: Vec<f32>, trees: usize, seed: u64) -> Result<Self> {
        let parameters = RandomForestRegressorParameters::default()
            .with_n_trees(trees)
            .with_m(rows.ncols().div_ceil(3))
            .with_min_samples_leaf(LEAST_LEAF)
            .with_seed(seed);
        let forest = RandomForestRegressor::fit(&column_major(rows)?, &targets, parameters)?;
        Ok(Self { regressor: Regressor::Forest(forest) })
    }

    /// The estimate for each row.
    pub fn predict(&self, rows: ArrayView2<f32>) -> Result<Vec<f32>> {
        let matrix = column_major(rows)?;
        match &self.regressor {
            Regressor::Tree(tree) => Ok(tree.predict(&matrix)?),
            Regressor::Forest(forest) => Ok(forest.predict(&matrix)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn a_tree_and_a_forest_find_a_step_beside_an_irrelevant_feature() {
        let rows = Array2::from_shape_fn((400, 2), |(i, column)| [i % 20, i / 20][column] as f32);
        let targets: Vec<f32> = (0..400).map(|i| if i % 20 < 10 { 1.0 } else { 3.0 }).collect();
        let tree = Forest::single_tree(rows.view(), targets.clone(), 0).unwrap();
        let forest = Forest::fit(rows.view(), targets, 30, 0).unwrap();
        for fitted in [tree, forest] {
            let estimates = fitted.predict(array![[2.0, 17.0], [17.0, 2.0]].view()).unwrap();
            assert!((estimates[0] - 1.0).abs() < 0.3 && (estimates[1] - 3.0).abs() < 0.3, "{estimates:?}");
        }
    }
}
