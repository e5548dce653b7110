//! The files of results that a command reads, and the flags that say what they leave out.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kernelseer_kernel_tuner::{Model, Objective, Results, Run, Size, formats};
use rayon::prelude::*;

use crate::cli::console::note;

#[derive(Args)]
pub struct ObjectiveFlags {
    /// The metric to optimise, such as time, energy or GFLOP/s [default: the file's own, or time]
    #[arg(long, value_name = "NAME")]
    objective: Option<String>,
    /// More of the objective is better
    #[arg(long, conflicts_with = "minimize")]
    maximize: bool,
    /// Less of the objective is better
    #[arg(long)]
    minimize: bool,
}

impl ObjectiveFlags {
    pub fn is_given(&self) -> bool {
        self.objective.is_some() || self.maximize || self.minimize
    }

    pub fn of(&self, results: &Results) -> Result<Objective> {
        results.objective(self.objective.as_deref(), (self.maximize || self.minimize).then_some(self.maximize))
    }
}

#[derive(Args)]
pub struct Inputs {
    /// Caches, T4 files, store_results files or wisdom files, plain or gzipped
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The GPU of files that name none: once for all of them, or once for each in turn
    #[arg(long, value_name = "NAME", value_parser = device_name)]
    device: Vec<String>,
    /// The problem size of files that have none, such as 4096x4096: once for all, or once for each
    #[arg(long, value_name = "SIZE")]
    size: Vec<Size>,
    /// The kernel's name, in place of what the files call it
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    objective: ObjectiveFlags,
}

pub fn device_name(text: &str) -> Result<String> {
    ensure!(
        text.contains(|letter: char| letter.is_ascii_alphanumeric()),
        "write a GPU's name, such as \"NVIDIA H100\""
    );
    Ok(text.trim().into())
}

/// Reads one file, and says if its end is missing.
pub fn read(path: &Path) -> Result<formats::Contents> {
    let contents = formats::read(path)?;
    if contents.torn {
        note(format!("{}: it ends within an entry, which is left out.", path.display()));
    }
    Ok(contents)
}

/// Reads a model for the kernel of this name and these parameters, which `path` is about.
pub fn model_for(model: &Path, kernel: &str, names: &[String], path: &Path) -> Result<Model> {
    let read =
        Model::read(model)?.reordered(names).with_context(|| format!("{} and {}", model.display(), path.display()))?;
    let own = &read.about.kernel;
    if !own.is_empty() && !kernel.is_empty() && own != kernel {
        note(format!(
            "warning: {} is a model of the kernel {own}, and {} has {kernel}.",
            model.display(),
            path.display()
        ));
    }
    Ok(read)
}

/// Hands out a flag's values to the files that lack what it gives.
fn supply<T>(
    all: &mut [Results],
    flag: &str,
    given: &[T],
    lacks: fn(&Run) -> bool,
    set: fn(&mut Run, &T),
) -> Result<()> {
    let lacking = Vec::from_iter(all.iter_mut().filter(|results| results.runs.iter().any(lacks)));
    let (values, files) = (given.len(), lacking.len());
    ensure!(values <= 1 || values == files, "{flag} is given {values} times, but {files} files need it");
    if values == 1 && files == 0 {
        note(format!("warning: {flag} is not used, since every file has its own."));
    }
    for (results, value) in lacking.into_iter().zip(given.iter().cycle()) {
        results.runs.iter_mut().filter(|run| lacks(run)).for_each(|run| set(run, value));
    }
    Ok(())
}

impl Inputs {
    /// Each file's results, with what the flags add.
    fn each(&self) -> Result<Vec<Results>> {
        let all = Vec::from_par_iter(self.files.par_iter().map(|path| Ok(read(path)?.results)));
        let mut all = all.into_iter().collect::<Result<Vec<_>>>()?;
        let unnamed = |run: &Run| run.device.trim().is_empty();
        supply(&mut all, "--device", &self.device, unnamed, |run, device| run.device = device.clone())?;
        supply(&mut all, "--size", &self.size, |run| !run.size.is_known(), |run, size| run.size = size.clone())?;
        for (results, path) in all.iter_mut().zip(&self.files) {
            ensure!(
                !results.runs.iter().any(unnamed),
                "{}: it names no GPU; give the name with --device",
                path.display()
            );
            results.kernel = self.kernel.clone().unwrap_or(results.kernel.clone());
        }
        Ok(all)
    }

    fn join(&self, files: Vec<(Results, &PathBuf)>) -> Result<(Results, Objective)> {
        let mut files = files.into_iter();
        let (mut joined, first) = files.next().context("there is no file")?;
        let objective = self.objective.of(&joined).with_context(|| first.display().to_string())?;
        for (results, path) in files {
            let (own, before) = (self.objective.of(&results), joined.runs.len() + results.runs.len());
            joined.join(results).with_context(|| format!("{} does not go with {}", path.display(), first.display()))?;
            let own = own.with_context(|| path.display().to_string())?;
            if own != objective {
                let [own, other] = [own, objective].map(|it| objective_text(&it));
                bail!(
                    "{} has the objective {own}, but {} has {other}; choose with --objective",
                    path.display(),
                    first.display()
                );
            }
            if joined.runs.len() < before {
                note(format!("{}: it adds to an earlier file of the same GPU and size.", path.display()));
            }
        }
        Ok((joined, objective))
    }

    /// All files as one. They have to be of one kernel.
    pub fn read(&self) -> Result<(Results, Objective)> {
        self.join(self.each()?.into_iter().zip(&self.files).collect())
    }

    /// The files of each kernel as one.
    pub fn read_by_kernel(&self) -> Result<Vec<(Results, Objective)>> {
        let mut groups: Vec<Vec<(Results, &PathBuf)>> = Vec::new();
        for (results, path) in self.each()?.into_iter().zip(&self.files) {
            let belongs = |first: &Results| match first.kernel.is_empty() || results.kernel.is_empty() {
                true => first.names == results.names,
                false => first.kernel == results.kernel,
            };
            match groups.iter_mut().find(|group| belongs(&group[0].0)) {
                Some(group) => group.push((results, path)),
                None => groups.push(vec![(results, path)]),
            }
        }
        groups.into_iter().map(|group| self.join(group)).collect()
    }
}

/// Such as `time (minimised)`.
pub fn objective_text(objective: &Objective) -> String {
    format!("{} ({})", objective.name, if objective.higher_is_better { "maximised" } else { "minimised" })
}
