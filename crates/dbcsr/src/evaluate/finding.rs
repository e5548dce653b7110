//! The results of an evaluation, as `--json` gives them and reports read them.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// What is held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Split {
    /// Each group of shapes in turn.
    Shape,
    /// The shapes with the longest sides.
    Region,
    /// Each device in turn.
    Device,
}

/// What held-out shapes are known by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Times of several configurations.
    Measurements,
    /// A table's entry.
    Winners,
}

/// How the methods did on one device under one split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What was held out.
    pub split: Split,
    /// The device that was scored.
    pub device: String,
    /// What the model had learnt from, in words.
    pub trained_on: String,
    /// What the held-out shapes are known by.
    pub evidence: Evidence,
    /// Held-out shapes.
    pub shapes: usize,
    /// Their times that were estimated.
    pub times: usize,
    /// The median relative error of the model's estimates of those.
    pub time_error: Option<f64>,
    /// The fraction of them inside the model's 90% interval.
    pub coverage: Option<f64>,
    /// The model's, and then each baseline's.
    pub scores: Vec<Score>,
}

/// How one method did. A figure is `None` where the evidence or the method cannot give it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// Its name.
    pub method: String,
    /// Shapes behind its measured figures.
    pub shapes: usize,
    /// The measured speed of its first choice over the shape's best known: the geometric mean.
    pub first_1: Option<f64>,
    /// The same for the best of its first three.
    pub first_3: Option<f64>,
    /// The same for the best of its first eight.
    pub first_8: Option<f64>,
    /// As `first_1` on all shapes, with the model's estimate wherever its choice was not measured.
    pub first_1_estimated: Option<f64>,
    /// The median over shapes of Spearman's correlation with the measured times.
    pub rank_correlation: Option<f64>,
    /// The fraction of shapes whose table entry is among its first 1, 3 and 8 candidates.
    pub winner_in_first: Option<[f64; 3]>,
    /// The fraction of shapes for which its own entry has the table entry's algorithm and tile.
    pub same_tile: Option<f64>,
}
