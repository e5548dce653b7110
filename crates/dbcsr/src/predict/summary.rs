//! What `predict` chose and wrote, as one value for both text and JSON.

use std::collections::BTreeMap;

use serde::ser::Error;
use serde::{Serialize, Serializer};

use super::estimates::{self, RankedConfig};
use super::explanation::Explanation;
use super::options::Options;
use crate::gain::WeightedGain;
use crate::install::WrittenPatch;
use crate::kernel::Blend;
use crate::merge::Merged;
use crate::model::{About, Outside};

#[derive(Debug)]
pub(super) struct Totals {
    /// One for each shape.
    pub choices: usize,
    /// Configurations with an estimated speed.
    pub estimates: usize,
}

/// What was chosen and written.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub(super) device: String,
    /// Whether the model has no data of this GPU.
    pub(super) transfer: bool,
    pub(super) model: About,
    #[serde(rename = "table")]
    pub(super) merged: Merged,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) patch: Option<WrittenPatch>,
    /// The gain for a log's run.
    pub(super) by_flops: Option<WeightedGain>,
    /// `None` for a kernel list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) dbcsr_file: Option<String>,
    /// Of a kernel list's choices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) on_tensor_cores: Option<usize>,
    /// How many choices bear each mark.
    pub(super) outside: BTreeMap<Outside, usize>,
    pub(super) top: Vec<RankedConfig>,
    pub(super) suggested: Vec<RankedConfig>,
    #[serde(serialize_with = "with_widened_floats")]
    pub(super) explanation: Option<Explanation>,
    #[serde(skip)]
    pub(super) totals: Totals,
    #[serde(skip)]
    pub(super) options: Options,
    /// What was asked for.
    #[serde(skip)]
    pub(super) blend: Blend,
    /// That, or the only workload that the model knows.
    #[serde(skip)]
    pub(super) chosen_for: Blend,
}

/// The released JSON gives an explanation's `f32`s with the digits of an `f64`, as a `serde_json::Value` does.
fn with_widened_floats<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::to_value(value).map_err(S::Error::custom)?.serialize(serializer)
}

impl Summary {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.explanation.as_ref().map(Explanation::lines).unwrap_or_default();
        if !self.top.is_empty() {
            let blend = &self.blend;
            lines.push(format!("Estimates: relative on {blend}; GFLOP/s on the workload \"{}\".", blend.main()));
            lines.extend(estimates::as_table(&self.top));
        }
        if let Some(shapes) = self.suggested_shapes() {
            lines.push("Measuring these would help most, the first most of all:".into());
            lines.extend(estimates::as_table(&self.suggested));
            lines.push(format!("--shapes {shapes}"));
        }
        lines.extend(self.remarks());
        if let Some(gain) = self.by_flops {
            lines.push(format!("Estimated gain over the present entry, or else the generic kernel: {gain}."));
        }
        lines.extend(self.written_lines());
        lines
    }

    /// Those whose measurement would help most, as `--shapes` takes them.
    pub fn suggested_shapes(&self) -> Option<String> {
        let shapes: Vec<String> = self.suggested.iter().map(|ranked| ranked.shape.to_string()).collect();
        (!shapes.is_empty()).then(|| shapes.join(","))
    }

    /// What the reader of the table should know: of its autotuned entries, and of choices outside the model's data.
    pub fn remarks(&self) -> Vec<String> {
        let mut lines = self.merged.lines(self.options.replace_tuned);
        let choices = self.totals.choices;
        if let Some(count) = self.on_tensor_cores {
            lines.push(format!("{count} of the {choices} choices run on tensor cores."));
        }
        for (mark, count) in &self.outside {
            lines.push(format!("{count} of the {choices} choices lie outside the model's data: {}.", mark.meaning()));
        }
        lines
    }

    fn written_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(path) = &self.options.estimates {
            lines.push(format!("Wrote {}: {} estimates.", path.display(), self.totals.estimates));
        }
        let contents = format!(
            "{} entries for the {}, {} of them newly predicted for {}",
            self.merged.entries, self.device, self.merged.predicted, self.chosen_for
        );
        if let Some(path) = &self.options.output {
            lines.push(format!("Wrote {}: {contents}.", path.display()));
        } else if self.patch.is_some() {
            lines.push(format!("The new table has {contents}."));
        }
        lines.extend(self.patch.iter().flat_map(WrittenPatch::lines));
        lines
    }
}
