//! `predict`: the best configuration for GPUs and sizes, as a model sees it.

use std::path::PathBuf;

use anyhow::Result;
use kernelseer_core::table;
use serde::Serialize;

use crate::formats::Format;
use crate::formats::t1::Problem;
use crate::inputs::read_model;
use crate::model::{Model, Prior};
use crate::prediction::Prediction;
use crate::results::{RecordedRun, Results};
use crate::space::{Candidates, Config, Size};
use crate::table::TableOptions;

/// What to predict.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The model's file.
    pub model: PathBuf,
    /// Without any, each that the model knows.
    pub devices: Vec<String>,
    /// Without any, the problem's, or else each that the model knows.
    pub sizes: Vec<Size>,
    /// How many of the best configurations to list for each, if any.
    pub top: usize,
    /// The table to write.
    pub table: Option<TableOptions>,
    /// Fixes the search of a space that is too large to list.
    pub seed: u64,
}

/// Without repeats, in their order. Sizes are equal in more ways than a hash could tell.
fn without_repeats<T: PartialEq + Clone>(items: &[T]) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}

impl Options {
    fn devices_for(&self, model: &Model) -> Vec<String> {
        let known: Vec<String> = model.about.runs.iter().map(|run| run.device.clone()).collect();
        without_repeats(if self.devices.is_empty() { &known } else { &self.devices })
    }

    fn sizes_for(&self, model: &Model, problem: Option<&Problem>) -> Vec<Size> {
        let known: Vec<Size> = match problem {
            Some(problem) if problem.size.is_known() => vec![problem.size.clone()],
            _ => model.about.runs.iter().map(|run| run.size.clone()).collect(),
        };
        without_repeats(if self.sizes.is_empty() { &known } else { &self.sizes })
    }
}

/// The configuration for each GPU and size.
#[derive(Debug, Serialize)]
pub struct Summary {
    kernel: String,
    objective: String,
    predictions: Vec<Prediction>,
}

impl Summary {
    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let header = ["GPU", "size", &self.objective, "", "configuration"];
        table::with_header(&header, self.predictions.iter().flat_map(Prediction::rows))
    }
}

/// What the problem allows at every one of these sizes, or without one, what was seen to run.
fn candidates(model: &Model, problem: Option<&Problem>, sizes: &[Size]) -> Result<Candidates> {
    match problem {
        Some(problem) => problem.at_all(sizes)?.candidates(),
        None => Candidates::within_thread_limit(&model.about.parameters, model.seen_to_run()),
    }
}

/// Chooses a configuration for each GPU and size, and writes the table.
pub fn predict(options: &Options, problem: Option<&Problem>) -> Result<Summary> {
    let model = match problem {
        Some(problem) => read_model(&options.model, problem.kernel(), &problem.space.names, &problem.path)?,
        None => Model::read(&options.model)?,
    };
    let about = &model.about;
    let name = match problem {
        Some(problem) if about.kernel.is_empty() => problem.kernel(),
        _ => &about.kernel,
    };
    let kernel = Results::new(name, &about.parameters, &about.objective);
    let table = options.table.as_ref().map(|table| table.open(&kernel, &about.objective)).transpose()?;

    let devices = options.devices_for(&model);
    let sizes = options.sizes_for(&model, problem);
    // A header has one configuration for a GPU, which has to serve every size.
    let is_header = table.as_ref().is_some_and(|table| table.format == Format::Header);
    let sizes_per_choice = if is_header { sizes.len() } else { 1 };
    let mut runs = Vec::new();
    let mut predictions = Vec::new();
    for sizes in sizes.chunks(sizes_per_choice) {
        let candidates = candidates(&model, problem, sizes)?;
        for device in &devices {
            let choices =
                Prior::for_sizes(&model, device, sizes).choose(&candidates, options.top.max(1), options.seed)?;
            let configs: Vec<Config> = choices.iter().map(|choice| choice.config.clone()).collect();
            for size in sizes {
                let prior = Prior::new(&model, device, size);
                // What is chosen for several sizes together has its own estimates at each.
                let at_size = if sizes.len() == 1 { choices.clone() } else { prior.expect(&configs)? };
                let prediction = Prediction::new(&prior, &at_size, options.top);
                prediction.announce_doubts();
                predictions.push(prediction);
            }
            runs.push(RecordedRun::of_winner(device, &sizes[0], choices[0].entry(&about.objective)?));
        }
    }

    if let Some(table) = table {
        let gave_way = table.write(runs)?;
        if gave_way > 0 {
            log::info!("The table keeps its measured entries in place of {gave_way} of these predictions.");
        }
    }
    Ok(Summary { kernel: kernel.kernel, objective: about.objective.name.clone(), predictions })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, problem, results, run, t1, timed};

    /// The cells of the predictions, by a model of one run on the GPU `A` at the size 9 in which `x` is best at 2.
    fn predicted(devices: &[&str], sizes: &[u64], problem: Option<&Problem>) -> Vec<Vec<String>> {
        let folder = Folder::new();
        let entries = vec![timed(&[1], 9.0), timed(&[2], 3.0), timed(&[3], 4.0)];
        let options = Options {
            model: folder.model(&results(vec![run("A", 9, entries)])),
            devices: devices.iter().map(ToString::to_string).collect(),
            sizes: sizes.iter().map(|&size| Size::from([size])).collect(),
            ..Options::default()
        };
        predict(&options, problem).unwrap().predictions.iter().flat_map(Prediction::rows).collect()
    }

    #[test]
    fn a_tuned_gpu_and_size_gets_its_best_measured_candidate() {
        assert_eq!(predicted(&[], &[], None), [["A", "9", "3.000", "measured", "x=2"]]);
        let narrower = problem(&t1("[1, 2, 3]", &["x != 2"]));
        assert_eq!(predicted(&[], &[], Some(&narrower)), [["A", "9", "4.000", "measured", "x=3"]]);
    }

    #[test]
    fn any_other_gets_one_estimate_whose_time_grows_with_the_size() {
        let [small, large] = &predicted(&["B", "B"], &[9, 90, 9], None)[..] else { panic!("one for each size") };
        assert_eq!(small[3..], ["estimated", "x=2"]);
        let time = |cells: &[String]| cells[2].parse::<f64>().unwrap();
        assert!((time(large) / time(small) - 10.0).abs() < 0.01, "{small:?} {large:?}");
    }
}
