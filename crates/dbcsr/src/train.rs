//! `train`: from files of observations and tuned tables to a model's file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kernelseer_core::files::{Holdings, check_output, file_name, is_same_file, write_model, write_output};
use serde::Serialize;

use crate::dataset::{DataOptions, Dataset, FileSummary};
use crate::describe::model_lines;
use crate::formats::read_shapes;
use crate::kernel::{Device, Setup, Shape};
use crate::model::{About, Model};
use crate::training::{Effort, Start, Training};

/// What to do with the files of several GPUs.
const ONE_DEVICE_ADVICE: &str = "A model is of one device and kernel set; \
    --transfer-to GPU pools devices, or train on one, then on the other with --model";

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to learn from.
    pub data: DataOptions,
    /// The model to write.
    pub output: PathBuf,
    /// The model to start from. A built-in one is taken only for data that cover just the autotuner's candidates.
    pub start: Start,
    /// The GPU to pool the files of other GPUs for.
    pub transfer_to: Option<Device>,
    /// A file of shapes that are not learnt from, so that the model can be scored on them.
    pub leave_out: Option<PathBuf>,
    /// Fixes every random choice.
    pub seed: u64,
}

/// What was read, and the model that came of it.
#[derive(Debug, Serialize)]
pub struct Summary {
    read: Vec<FileSummary>,
    /// The new model.
    pub model: About,
    #[serde(skip)]
    output: PathBuf,
}

/// Fits a model and writes it.
pub fn train(options: &Options) -> Result<Summary> {
    let files = &options.data.files;
    check_output(&options.output, files.iter().chain(&options.data.device_files).chain(&options.leave_out))?;
    // A bad model is found before the data are read, which may take long.
    let named_prior = match &options.start {
        Start::Model(path) => Some(Model::read(path)?),
        Start::BuiltIn | Start::Nothing => None,
    };
    let left_out = options.leave_out.as_deref().map(read_shapes).transpose()?;
    let mut dataset = Dataset::read(&options.data)?;
    if let Some(shapes) = &left_out {
        leave_out(&mut dataset, shapes);
    }
    let setup = match &options.transfer_to {
        Some(device) => Setup { device: device.clone(), ..dataset.first_setup()?.clone() },
        None => dataset.only_setup(ONE_DEVICE_ADVICE)?.clone(),
    };
    let prior = match options.start {
        Start::BuiltIn => dataset.built_in_prior(&setup.device)?,
        Start::Model(_) | Start::Nothing => named_prior,
    };

    let training = Training {
        setup: &setup,
        observations: &dataset.observations,
        winners: &dataset.winners,
        prior: prior.as_ref(),
        files: files.iter().map(|path| file_name(path)).collect(),
        effort: Effort::Full,
        seed: options.seed,
    };
    let model = training.fit().with_context(|| joined(files))?;
    for Setup { device, .. } in dataset.setups() {
        if !model.about.sources.contains(device) {
            log::info!("The {} adds nothing: other data are much nearer to the {}.", device.name, setup.device.name);
        }
    }
    let bytes = model.to_bytes()?;
    match &options.start {
        // Nothing could make it again, once it is gone.
        Start::Model(prior) if is_same_file(prior, &options.output) => {
            write_output(&options.output, Holdings::unknown, |out| out.write_all(&bytes))?;
        }
        _ => write_model(&options.output, &bytes)?,
    }
    Ok(Summary { read: dataset.files, model: model.about, output: options.output.clone() })
}

/// `shapes` are sorted.
fn leave_out(dataset: &mut Dataset, shapes: &[Shape]) {
    let before = dataset.observations.len() + dataset.winners.len();
    dataset.observations.retain(|row| shapes.binary_search(&row.shape).is_err());
    dataset.winners.retain(|winner| shapes.binary_search(&winner.shape).is_err());
    let removed = before - dataset.observations.len() - dataset.winners.len();
    log::info!("Leaving out {removed} rows and entries of {} shapes.", shapes.len());
}

fn joined(paths: &[PathBuf]) -> String {
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    names.join(", ")
}

impl Summary {
    /// The first table of the model's own GPU that was learnt from.
    pub fn tuned_table(&self) -> Option<&Path> {
        self.read.iter().find_map(|file| file.table_of(&self.model.device))
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.read.iter().map(FileSummary::to_string).collect();
        lines.extend(model_lines(&self.model));
        lines.push(format!("Wrote {}", self.output.display()));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Entry;
    use crate::testing::{Folder, tuned};

    fn options(folder: &Folder, entries: u32) -> Options {
        let entries: Vec<Entry> = (4..4 + entries).map(|k| tuned(k, 32)).collect();
        let data = DataOptions { files: vec![folder.write_table("V100.json", &entries)], ..DataOptions::default() };
        Options {
            data,
            output: folder.path("out.model"),
            start: Start::Nothing,
            transfer_to: None,
            leave_out: None,
            seed: 0,
        }
    }

    #[test]
    fn the_written_model_is_the_one_that_the_summary_describes() {
        let folder = Folder::new();
        let options = Options { transfer_to: Device::named("A100").ok(), ..options(&folder, 10) };
        let summary = train(&options).unwrap();
        assert_eq!(Model::read(&options.output).unwrap().about, summary.model);
        assert_eq!(summary.lines()[1], "Device: A100, by transfer from the V100");
        assert!(summary.model.files == ["V100.json"] && summary.model.prior.is_none());
    }

    #[test]
    fn too_little_data_is_refused_with_the_files_and_writes_nothing() {
        let folder = Folder::new();
        let options = options(&folder, 9);
        assert!(format!("{:#}", train(&options).unwrap_err()).contains("V100.json: too little data"));
        assert!(!options.output.exists());
    }
}
