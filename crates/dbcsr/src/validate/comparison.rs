//! A ratio that each shape has, summed up over the shapes.

use kernelseer_core::Ratio;
use serde::{Deserialize, Serialize};

use crate::kernel::Shape;

/// The mean of a ratio, and its bad end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The shapes that have the ratio.
    pub shapes: usize,
    /// Its mean, with an interval by the bootstrap over shapes.
    #[serde(flatten)]
    pub ratio: Ratio,
    /// The lowest ratio.
    pub worst: f64,
    /// The shape that has it.
    pub worst_shape: String,
    /// The fraction of the shapes where it is 1 or more.
    pub at_least_one: f64,
}

impl Comparison {
    /// The names of the cells that [`Self::row`] adds.
    pub(super) const HEADER: [&str; 5] = ["shapes", "geometric mean", "95% interval", "worst", "at 1 or more"];

    /// `None` if there is no ratio.
    pub(crate) fn of(by_shape: impl Iterator<Item = (Shape, f64)>, seed: u64) -> Option<Self> {
        let (shapes, ratios): (Vec<Shape>, Vec<f64>) = by_shape.unzip();
        let (worst_shape, &worst) = shapes.iter().zip(&ratios).min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let at_least_one = ratios.iter().filter(|ratio| **ratio >= 1.0).count();
        Some(Self {
            shapes: shapes.len(),
            ratio: Ratio::of(&ratios, seed)?,
            worst,
            worst_shape: worst_shape.to_string(),
            at_least_one: at_least_one as f64 / ratios.len() as f64,
        })
    }

    /// As a row of a table.
    pub(crate) fn row(&self, over: &str, workload: &str) -> Vec<String> {
        vec![
            over.into(),
            workload.into(),
            self.shapes.to_string(),
            format!("{:.3}", self.ratio.geometric_mean),
            self.ratio.interval.map_or("-".into(), |[low, high]| format!("{low:.3}..{high:.3}")),
            format!("{:.3} ({})", self.worst, self.worst_shape),
            format!("{:.0}%", 100.0 * self.at_least_one),
        ]
    }
}
