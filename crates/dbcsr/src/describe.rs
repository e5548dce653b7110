//! Which model a command uses, and how models are described.

use std::path::Path;

use anyhow::Result;
use kernelseer_core::files::write_whole;
use kernelseer_dbcsr::kernel::Scope;
use kernelseer_dbcsr::model::{About, Model, Quality};

pub fn save(model: &Model, path: &Path) -> Result<()> {
    write_whole(path, model.to_bytes()?)
}

/// What a model was trained on and how good it is.
pub fn describe(about: &About) -> Vec<String> {
    let About { device, kernel_set, compilers, files, measurements, failures, winners, shapes, prior, seed, .. } =
        about;
    let pooled = format!(", by transfer from the {}", about.source_names());
    let mut lines = vec![
        format!("Device: {}{}", device.name, if about.sources == [device.clone()] { "" } else { &pooled }),
        format!("Kernel set: {kernel_set}"),
        format!(
            "Trained on: {measurements} measurements, {failures} failures and {winners} table entries \
             of {shapes} shapes, seed {seed}"
        ),
        format!("Files: {}", files.join(", ")),
    ];
    if !compilers.is_empty() {
        lines.push(format!("Compiler: {}", Vec::from_iter(compilers.iter().cloned()).join(", ")));
    }
    lines.extend(prior.iter().map(|prior| format!("Prior: {prior}")));
    lines.push(
        match (about.scope, about.measured_freely) {
            (Scope::Autotuner, _) if *winners > 0 => "Chooses among: the entries of the nearest tuned shapes",
            (Scope::Autotuner, _) => "Chooses among: the candidates of DBCSR's autotuner",
            (Scope::Legal, true) => "Chooses among: all legal configurations",
            (Scope::Legal, false) => {
                "Chooses among: all legal configurations; beyond the autotuner's, only the prior speaks"
            }
        }
        .into(),
    );

    let Quality { shapes, first_choice, random_choice, rank_correlation, time_error, winner_above } = about.quality;
    lines.push(format!("Held-out quality, on {shapes} shapes that the judging half of the model never saw:"));
    let figures = [
        first_choice.zip(random_choice).map(|(first, random)| {
            format!(
                "its first choice among a shape's measured configurations reaches {first:.3} of the best \
                 (a random one: {random:.3})"
            )
        }),
        rank_correlation.map(|correlation| format!("rank correlation within a shape: {correlation:.3} (median)")),
        time_error.map(|error| format!("error of an estimated time: {:.1}% (median)", 100.0 * error)),
        winner_above
            .map(|share| format!("a table's entry ranks above {:.1}% of the autotuner's candidates", 100.0 * share)),
    ];
    lines.extend(figures.into_iter().flatten().map(|figure| format!("  {figure}")));
    lines
}
