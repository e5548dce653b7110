//! Regression by boosted trees, fitted by forust.

use anyhow::Result;
use forust_ml::gradientbooster::GrowPolicy;
use forust_ml::objective::ObjectiveType;
use forust_ml::{GradientBooster, Matrix};
use ndarray::ArrayView2;

/// Enough for the interactions of a few parameters, and a fraction of a second for 10,000 rows.
const TREES: usize = 60;
const LEAVES: usize = 31;
const LEARNING_RATE: f32 = 0.15;

/// Fitted trees.
pub struct Trees(GradientBooster);

fn by_columns(rows: ArrayView2<f32>) -> Vec<f64> {
    rows.t().iter().map(|&value| value.into()).collect()
}

impl Trees {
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
        let (columns, targets) = (by_columns(rows), Vec::from_iter(targets.iter().map(|&target| f64::from(target))));
        booster.fit_unweighted(&Matrix::new(&columns, rows.nrows(), rows.ncols()), &targets, None)?;
        Ok(Self(booster))
    }

    /// The estimate for each row.
    pub fn predict(&self, rows: ArrayView2<f32>) -> Vec<f32> {
        let columns = by_columns(rows);
        let estimates = self.0.predict(&Matrix::new(&columns, rows.nrows(), rows.ncols()), false);
        estimates.into_iter().map(|estimate| estimate as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn they_find_a_corner_and_cope_with_one_row() {
        let rows = Array2::from_shape_fn((400, 2), |(i, column)| [i % 20, i / 20][column] as f32);
        let targets = Vec::from_iter((0..400).map(|i| f32::from(i % 20 >= 10 && i / 20 >= 10)));
        let estimates = Trees::fit(rows.view(), &targets).unwrap().predict(array![[2.0, 17.0], [17.0, 17.0]].view());
        assert!(estimates[0].abs() < 0.02 && (estimates[1] - 1.0).abs() < 0.02, "{estimates:?}");
        assert_eq!(Trees::fit(array![[1.0]].view(), &[0.5]).unwrap().predict(array![[7.0]].view()), [0.5]);
    }
}
