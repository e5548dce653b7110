//! `describe`: what a model was trained on, and how good it is.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::kernel::Scope;
use crate::model::{About, Model, Quality, shipped};

/// The provenance of some models.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Summary {
    /// One, or all that are built in.
    pub models: Vec<About>,
}

/// Describes the model in this file, or else all built-in ones.
pub fn describe(path: Option<&Path>) -> Result<Summary> {
    let models = match path {
        Some(path) => vec![Model::read(path)?],
        None => shipped::all()?,
    };
    Ok(Summary { models: models.into_iter().map(|model| model.about).collect() })
}

impl Summary {
    /// As the user reads it, with an empty line between models.
    pub fn lines(&self) -> Vec<String> {
        let paragraphs: Vec<Vec<String>> = self.models.iter().map(model_lines).collect();
        paragraphs.join(&String::new())
    }
}

/// One model, as the user reads it.
pub(crate) fn model_lines(about: &About) -> Vec<String> {
    let About { measurements, failures, winners, shapes, seed, .. } = about;
    let mut lines = vec![
        format!("Device: {}", device_and_sources(about)),
        format!("Kernel set: {}", about.kernel_set),
        format!(
            "Trained on: {measurements} measurements, {failures} failures and {winners} table entries \
             of {shapes} shapes, seed {seed}"
        ),
        format!("Files: {}", about.files.join(", ")),
    ];
    if !about.compilers.is_empty() {
        let compilers: Vec<&str> = about.compilers.iter().map(String::as_str).collect();
        lines.push(format!("Compiler: {}", compilers.join(", ")));
    }
    if let Some(prior) = &about.prior {
        lines.push(format!("Prior: {prior}"));
    }
    lines.extend(about.stream_caveat());
    lines.push(format!("Chooses among: {}", candidates(about)));
    lines.extend(quality_lines(&about.quality));
    lines
}

fn device_and_sources(about: &About) -> String {
    if about.sources == std::slice::from_ref(&about.device) {
        return about.device.name.clone();
    }
    format!("{}, by transfer from the {}", about.device.name, about.source_names())
}

fn candidates(about: &About) -> &'static str {
    match about.scope {
        Scope::Autotuner if about.winners > 0 => "the entries of the nearest tuned shapes",
        Scope::Autotuner => "the candidates of DBCSR's autotuner",
        Scope::Legal if about.measured_freely => "all legal configurations",
        Scope::Legal => "all legal configurations; beyond the autotuner's, only the prior speaks",
        Scope::TensorCores => "the tensor-core kernels, and all legal configurations of DBCSR's five algorithms",
    }
}

fn quality_lines(quality: &Quality) -> Vec<String> {
    let mut lines =
        vec![format!("Held-out quality, on {} shapes that the judging half of the model never saw:", quality.shapes)];
    if let (Some(first), Some(random)) = (quality.first_choice, quality.random_choice) {
        lines.push(format!(
            "  its first choice among a shape's measured configurations reaches {first:.3} of the best \
             (a random one: {random:.3})"
        ));
    }
    if let Some(correlation) = quality.rank_correlation {
        lines.push(format!("  rank correlation within a shape: {correlation:.3} (median)"));
    }
    if let Some(error) = quality.time_error {
        lines.push(format!("  error of an estimated time: {:.1}% (median)", 100.0 * error));
    }
    if let Some(fraction) = quality.winner_above {
        lines.push(format!("  a table's entry ranks above {:.1}% of the autotuner's candidates", 100.0 * fraction));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Device;

    #[test]
    fn each_built_in_model_has_a_paragraph() {
        let text = describe(None).unwrap().lines().join("\n");
        let headings: Vec<&str> = text.split("\n\n").filter_map(|paragraph| paragraph.lines().next()).collect();
        assert_eq!(headings, ["Device: H100", "Device: H200", "Device: H100"]);
    }

    #[test]
    fn transfer_is_named_and_only_known_figures_are_given() {
        let mut about = shipped::default().unwrap().about;
        about.device = Device::named("B200").unwrap();
        about.quality = Quality { shapes: 7, time_error: Some(0.0312), ..Quality::default() };
        let lines = model_lines(&about);
        assert_eq!(lines[0], "Device: B200, by transfer from the H100");
        let quality = [
            "Held-out quality, on 7 shapes that the judging half of the model never saw:",
            "  error of an estimated time: 3.1% (median)",
        ];
        assert_eq!(lines[lines.len() - 2..], quality);
    }
}
