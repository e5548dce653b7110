//! From the options to the table and its summary.

use anyhow::Result;

use super::estimates::{self, RankedConfig};
use super::explanation::Explanation;
use super::options::Options;
use super::summary::{Summary, Totals};
use crate::formats::Table;
use crate::gpu::ensure_launchable;
use crate::install::Destination;
use crate::kernel::{Blend, Device, Shape};
use crate::merge;
use crate::model::Confidence;
use crate::search::{Choice, Predictor};

/// What `predict` gives.
#[derive(Debug)]
pub struct Prediction {
    /// With the entries that were merged in.
    pub table: Table,
    /// The GPU that it is for.
    pub device: Device,
    /// All else that was asked for.
    pub summary: Summary,
}

/// Searches the shapes, and writes the files that the options name.
pub fn predict(options: &Options) -> Result<Prediction> {
    options.check_outputs()?;
    let request = options.request()?;
    let mut shapes = request.named.clone().map_or_else(Shape::of_full_table, Ok)?;
    let blend = request.blend(&options.workload)?;
    let chosen = options.model.choose_beside(None, &options.tables(), &options.other_files())?;
    if let Some(output) = &options.output {
        ensure_launchable(output, &chosen.device)?;
    }
    let mut table =
        merge::read_for_merging(options.merge.as_deref(), &shapes, &chosen.device, options.model.tensor_cores)?;
    let destination = Destination::open(options.output.as_deref(), options.patch.as_ref(), &table, &chosen.device)?;
    if request.named.is_none() {
        shapes = destination.with_old_shapes(&shapes, &table);
    }

    let estimator = chosen.estimator();
    let confidence = Confidence::new(estimator);
    let top = options.kept_per_shape();
    let predictor = Predictor { estimator, blend: &blend, top, effort: options.effort, seed: options.seed };
    let choices = merge::search(&predictor, &shapes);
    let explanation = options.explain.map(|shape| explain(shape, &choices, &table, &predictor, &confidence));
    let ranked = estimates::rank(&choices, options.estimated_per_shape(), &confidence, &blend);
    let suggested = options.suggest.map(|count| suggest(count, &choices, &ranked, &confidence, &blend));

    let kernels_before = request.kernels_in(&table);
    let merged = merge::merge(&mut table, &choices, &predictor, options.replace_tuned);
    let by_flops = request.estimated_gain(&kernels_before, &table, estimator, &blend);

    if let Some(path) = &options.estimates {
        estimates::write_csv(path, &ranked, estimator, &blend)?;
    }
    let is_delivered = destination.is_named() || options.asks_only_for_the_table();
    let patch = if is_delivered { destination.write(&table)? } else { None };

    let summary = Summary {
        transfer: !chosen.model.about.knows(&chosen.device.limits),
        dbcsr_file: (!table.is_list()).then(|| chosen.device.dbcsr_file()),
        on_tensor_cores: table
            .is_list()
            .then(|| choices.iter().filter(|choice| choice.configs[0].algorithm.is_tensor()).count()),
        merged,
        patch,
        by_flops,
        outside: estimates::count_marks(&ranked),
        totals: Totals { choices: choices.len(), estimates: ranked.len() },
        top: if options.top.is_some() { ranked } else { Vec::new() },
        suggested: suggested.unwrap_or_default(),
        explanation,
        options: options.clone(),
        chosen_for: chosen.model.only_workload().map_or_else(|| blend.clone(), Blend::only),
        blend,
        device: chosen.device.name.clone(),
        model: chosen.model.about,
    };
    Ok(Prediction { table, device: chosen.device, summary })
}

/// Explains the shape's choice, or searches one if it is not among them. `table` is the one to merge into.
fn explain(
    shape: Shape,
    choices: &[Choice],
    table: &Table,
    predictor: &Predictor,
    confidence: &Confidence,
) -> Explanation {
    let choice = match choices.iter().find(|choice| choice.shape == shape) {
        Some(choice) => choice.clone(),
        None => predictor.choose(&[shape], |_| {}).remove(0),
    };
    let present = table.entries.iter().find(|entry| entry.shape == shape).map(|entry| entry.config);
    Explanation::new(&choice, present, predictor, confidence)
}

/// The first choices of the shapes whose measurement would help most.
fn suggest(
    count: usize,
    choices: &[Choice],
    ranked: &[RankedConfig],
    confidence: &Confidence,
    blend: &Blend,
) -> Vec<RankedConfig> {
    let firsts: Vec<&RankedConfig> = ranked.iter().filter(|config| config.is_first()).collect();
    let in_doubt = confidence.most_in_doubt(choices, blend.main(), count);
    in_doubt.into_iter().map(|index| firsts[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outside;
    use crate::request::ShapeSource;
    use crate::testing::{Folder, shape, tuned};

    #[test]
    fn the_files_hold_the_choices_around_the_tuned_entries() {
        let folder = Folder::new();
        let options = Options {
            shapes: ShapeSource::Typed("4x4x4,4x4x5".into()),
            merge: Some(folder.write_table("parameters_A100.json", &[tuned(4, 512)])),
            output: Some(folder.path("new.json")),
            estimates: Some(folder.path("estimates.csv")),
            top: Some(2),
            suggest: Some(1),
            effort: 0.1,
            ..Options::default()
        };
        let Prediction { summary, .. } = predict(&options).unwrap();
        let written = Table::read(&folder.path("new.json")).unwrap().entries;
        assert_eq!(written[0].config, tuned(4, 512).config);
        // Two for each shape, and the third is the first of 4x4x5.
        assert_eq!(written[1].config, summary.top[2].config);
        assert_eq!(std::fs::read_to_string(folder.path("estimates.csv")).unwrap().lines().count(), 1 + 4);
        assert!(summary.suggested.len() == 1 && summary.suggested[0].is_first());
        assert!(summary.transfer && summary.outside[&Outside::Device] == 2);
        let wrote = format!("2 entries for the A100, 1 of them newly predicted for {}.", Blend::standard());
        assert!(summary.lines().last().unwrap().ends_with(&wrote));
    }

    #[test]
    fn an_explanation_alone_searches_only_its_shape() {
        let options = Options { explain: Some(shape(7)), effort: 0.1, ..Options::default() };
        assert!(!options.asks_only_for_the_table());
        let Prediction { table, summary, .. } = predict(&options).unwrap();
        assert_eq!(table.entries.len(), 1);
        assert_eq!(summary.lines()[0], format!("4x4x7: {}", table.entries[0].config));
    }
}
