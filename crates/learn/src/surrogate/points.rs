//! The inputs of a Gaussian process: the candidates' prior means and features.

/// One feature of all candidates, which counts as much as a named scale says.
#[derive(Clone, Debug)]
pub struct Column {
    /// The scale's name. Several columns may have the same.
    pub scale: String,
    /// The scale's value where nothing has been learnt.
    pub usual: f32,
    /// One for each candidate.
    pub values: Vec<f32>,
}

impl Column {
    fn subset(&self, candidates: &[usize]) -> Self {
        Self { scale: self.scale.clone(), usual: self.usual, values: select(&self.values, candidates) }
    }
}

/// What is known of the candidates before any is measured.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// The expected value of each.
    pub mean: Vec<f32>,
    /// The features of the linear kernel: values may rise or fall in proportion to each. A scale is the variance of
    /// the slope.
    pub trends: Vec<Column>,
    /// The features of the rational quadratic kernel: candidates are alike as far as these are. A scale is the weight
    /// in the distance. A difference above 1 counts as 1, so whole numbers stand for categories.
    pub traits: Vec<Column>,
}

impl Points {
    /// Those of these candidates, in this order.
    pub fn subset(&self, candidates: &[usize]) -> Self {
        Self {
            mean: select(&self.mean, candidates),
            trends: self.trends.iter().map(|column| column.subset(candidates)).collect(),
            traits: self.traits.iter().map(|column| column.subset(candidates)).collect(),
        }
    }
}

fn select(values: &[f32], candidates: &[usize]) -> Vec<f32> {
    candidates.iter().map(|&candidate| values[candidate]).collect()
}
