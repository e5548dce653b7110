//! A decision tree that answers yes or no, fitted by linfa.

use anyhow::{Result, ensure};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_trees::{DecisionTree, TreeNode};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

const MAX_DEPTH: usize = 6;
/// A rule needs this many examples, so that one stray case makes none.
const LEAST_LEAF: f32 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Test {
    feature: usize,
    threshold: f32,
    below: bool,
}

/// The paths of a tree that end in "yes". Unlike linfa's own tree, it is stored without recursion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Classifier(Vec<Vec<Test>>);

impl Classifier {
    /// Learns from one label for each row.
    pub fn fit(rows: Array2<f32>, labels: Vec<bool>) -> Result<Self> {
        // linfa breaks a tie between classes by the order of a hash map; these weights leave none.
        let weights = labels.iter().map(|&yes| if yes { 1.0 } else { 1.0 + 1.0 / 1024.0 }).collect();
        let data = Dataset::new(rows, Array1::from(labels)).with_weights(weights);
        let tree = DecisionTree::params().max_depth(Some(MAX_DEPTH)).min_weight_leaf(LEAST_LEAF).fit(&data)?;
        let mut classifier = Self::default();
        classifier.collect(tree.root_node(), &[]);
        Ok(classifier)
    }

    fn collect(&mut self, node: &TreeNode<f32, bool>, path: &[Test]) {
        match node.prediction() {
            Some(true) => self.0.push(path.to_vec()),
            Some(false) => {}
            None => {
                let (feature, threshold, _) = node.split();
                for (child, below) in node.children().into_iter().zip([true, false]) {
                    if let Some(child) = child {
                        self.collect(child, &[path, &[Test { feature, threshold, below }]].concat());
                    }
                }
            }
        }
    }

    /// The answer for one row.
    pub fn predict(&self, row: &[f32]) -> bool {
        self.0.iter().any(|path| path.iter().all(|test| (row[test.feature] <= test.threshold) == test.below))
    }

    /// Refuses a stored classifier that reads beyond rows of this width.
    pub fn check(&self, width: usize) -> Result<()> {
        ensure!(self.0.iter().flatten().all(|test| test.feature < width), "a classifier reads other features");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_corner_and_ignores_a_stray_label() {
        let rows = Array2::from_shape_fn((100, 2), |(i, column)| [i % 10, i / 10][column] as f32);
        let labels = (0..100).map(|i| (i % 10 >= 7 && i / 10 < 4) || i == 82).collect();
        let classifier = Classifier::fit(rows, labels).unwrap();
        let answers = [[8.0, 1.0], [8.0, 6.0], [2.0, 1.0], [2.0, 8.0]].map(|row| classifier.predict(&row));
        assert_eq!(answers, [true, false, false, false]);
        assert!(classifier.check(1).is_err());
    }
}
