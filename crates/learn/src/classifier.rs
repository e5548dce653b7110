//! Binary classification by a decision tree (CART), fitted by linfa and stored as rules.

use anyhow::{Result, ensure};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_trees::{DecisionTree, TreeNode};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

/// The most conditions in a rule. Deeper trees fit more noise, and a search asks about millions of rows.
const MAX_DEPTH: usize = 6;
/// A rule needs this many examples, so that one outlier makes none.
const LEAST_LEAF: f32 = 4.0;
/// The weight of a "no", beside 1 for a "yes". linfa breaks a tie between classes by the order of a hash map, and
/// these weights leave none.
const NEGATIVE_WEIGHT: f32 = 1.0 + 1.0 / 1024.0;

/// One side of a split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Condition {
    feature: usize,
    threshold: f32,
    /// Whether it holds up to the threshold, or above it.
    is_left: bool,
}

impl Condition {
    fn holds_for(&self, row: &[f32]) -> bool {
        (row[self.feature] <= self.threshold) == self.is_left
    }
}

/// A path from the root to a leaf that says "yes".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rule {
    conditions: Vec<Condition>,
}

impl Rule {
    fn holds_for(&self, row: &[f32]) -> bool {
        self.conditions.iter().all(|condition| condition.holds_for(row))
    }
}

/// A fitted tree. Unlike linfa's own, it is stored without recursion. The default one always says "no".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    rules: Vec<Rule>,
}

impl Classifier {
    /// Learns from one label for each row.
    pub fn fit(rows: Array2<f32>, labels: Vec<bool>) -> Result<Self> {
        let weights = labels.iter().map(|&label| if label { 1.0 } else { NEGATIVE_WEIGHT }).collect();
        let data = Dataset::new(rows, Array1::from(labels)).with_weights(weights);
        let tree = DecisionTree::params().max_depth(Some(MAX_DEPTH)).min_weight_leaf(LEAST_LEAF).fit(&data)?;
        let mut classifier = Self::default();
        classifier.add_rules(tree.root_node(), &[]);
        Ok(classifier)
    }

    /// Adds the rules below a node, to which `path` leads.
    fn add_rules(&mut self, node: &TreeNode<f32, bool>, path: &[Condition]) {
        match node.prediction() {
            Some(true) => self.rules.push(Rule { conditions: path.to_vec() }),
            Some(false) => {}
            None => {
                let (feature, threshold, _) = node.split();
                for (child, is_left) in node.children().into_iter().zip([true, false]) {
                    let Some(child) = child else { continue };
                    let mut longer = path.to_vec();
                    longer.push(Condition { feature, threshold, is_left });
                    self.add_rules(child, &longer);
                }
            }
        }
    }

    /// The answer for one row.
    pub fn predict(&self, row: &[f32]) -> bool {
        self.rules.iter().any(|rule| rule.holds_for(row))
    }

    /// Refuses a stored classifier that reads beyond rows of this width.
    pub fn check(&self, width: usize) -> Result<()> {
        let mut conditions = self.rules.iter().flat_map(|rule| &rule.conditions);
        ensure!(conditions.all(|condition| condition.feature < width), "a classifier reads other features");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_corner_and_ignores_an_outlier() {
        let rows = Array2::from_shape_fn((100, 2), |(i, column)| [i % 10, i / 10][column] as f32);
        let labels = (0..100).map(|i| (i % 10 >= 7 && i / 10 < 4) || i == 82).collect();
        let classifier = Classifier::fit(rows, labels).unwrap();
        let answers = [[8.0, 1.0], [8.0, 6.0], [2.0, 1.0], [2.0, 8.0]].map(|row| classifier.predict(&row));
        assert_eq!(answers, [true, false, false, false]);
        assert!(classifier.check(1).is_err());
    }
}
