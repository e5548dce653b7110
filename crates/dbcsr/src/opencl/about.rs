//! What a model was trained on: the line of JSON in its file, and what `describe` prints.

use std::collections::BTreeSet;

use kernelseer_core::table::columns;
use serde::{Deserialize, Serialize};

use super::device::answers_to;
use super::precision::Precision;

/// The tuned rows of one device and precision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingSet {
    /// As the rows name it.
    pub device: String,
    /// The type of the elements.
    pub precision: Precision,
    /// How many there are.
    pub shapes: usize,
    /// The names of the files that have no other device, which often name it better than its driver.
    pub files: BTreeSet<String>,
}

/// What a model was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// The names of the tables.
    pub files: Vec<String>,
    /// What they held.
    pub sources: Vec<TrainingSet>,
}

impl TrainingSet {
    /// Whether each typed word is in the name of its device or of one of its files.
    pub(super) fn answers_to(&self, typed: &str) -> bool {
        let names: Vec<&str> = self.files.iter().chain([&self.device]).map(String::as_str).collect();
        answers_to(&names.join(" "), typed)
    }

    fn cells(&self) -> Vec<String> {
        vec![format!("  {}", self.device), self.precision.to_string(), self.shapes.to_string(), "tuned shapes".into()]
    }
}

impl About {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let rows: Vec<Vec<String>> = self.sources.iter().map(TrainingSet::cells).collect();
        let mut lines = vec![format!("A model of DBCSR's OpenCL back end, from {}:", self.files.join(", "))];
        lines.extend(columns(&rows));
        lines
    }
}
