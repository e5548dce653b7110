//! `evaluate` as a whole: from files to the findings of each GPU under each split.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use kernelseer_core::{table, terminal};
use serde::Serialize;

use super::evaluation::Evaluation;
use super::finding::{Evidence, Finding, Split};
use super::learner::{self, Learner};
use super::shape_data::ShapeData;
use super::splits::Partition;
use crate::dataset::{DataOptions, Dataset};
use crate::kernel::Device;
use crate::model::Model;
use crate::validate::Validation;

/// What to do with the files of several GPUs.
const ONE_DEVICE_ADVICE: &str = "Other learners are scored on one GPU at a time";

/// The models that are scored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Trained as `train` would, but never from a built-in model of the scored GPU's kind.
    Trained,
    /// Trained on the files alone.
    TrainedFromNothing,
    /// The one in this file, as it is.
    Model(PathBuf),
}

/// What the user asks for.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to learn from and to score on.
    pub data: DataOptions,
    /// What to hold out. None stands for all that the files and the subject allow.
    pub splits: Vec<Split>,
    /// Groups of shapes, each of which is held out in turn.
    pub folds: usize,
    /// The models that are scored.
    pub subject: Subject,
    /// The names of other learners, each with the file of its predictions for the rows of [`list_folds`].
    pub learners: Vec<(String, PathBuf)>,
    /// Fixes every random choice.
    pub seed: u64,
}

/// How the methods did.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// Users keep this JSON for a report, which knows one version for it and for a validation's.
    format: u32,
    seed: u64,
    findings: Vec<Finding>,
    /// Each GPU and split that could not be evaluated, with the cause.
    skipped: Vec<String>,
    /// What the data cannot show.
    unknown: Option<&'static str>,
}

/// Scores models and baselines on held-out data. It fails only if nothing at all can be evaluated.
pub fn evaluate(options: &Options) -> Result<Summary> {
    let model = match &options.subject {
        Subject::Model(path) => Some(Model::read(path)?),
        Subject::Trained | Subject::TrainedFromNothing => None,
    };
    let dataset = Dataset::read(&options.data)?;
    for file in &dataset.files {
        log::info!("{file}");
    }
    let learners = options.learners.iter().map(|(name, path)| Learner::read(name, path)).collect::<Result<Vec<_>>>()?;
    if !learners.is_empty() {
        dataset.only_setup(ONE_DEVICE_ADVICE)?;
    }
    let devices = dataset.setups().count();
    let splits = options.splits_for(devices)?;

    let trainings = |split: &Split| if *split == Split::Shape { options.folds } else { 1 };
    let bar = terminal::bar(devices * splits.iter().map(trainings).sum::<usize>(), "trainings");
    let mut findings = Vec::new();
    let mut skipped = Vec::new();
    for setup in dataset.setups() {
        let prior = options.prior_for(&dataset, &setup.device)?;
        let evaluation = Evaluation {
            setup,
            observations: &dataset.observations,
            winners: &dataset.winners,
            prior: prior.as_ref(),
            model: model.as_ref(),
            learners: &learners,
            folds: options.folds,
            seed: options.seed,
        };
        for &split in &splits {
            match evaluation.run(split, || bar.inc(1)) {
                Ok(found) => findings.extend(found),
                Err(error) => skipped.push(format!("{} by {}: {error:#}", setup.device.name, split.name())),
            }
        }
    }
    drop(bar);

    ensure!(!findings.is_empty(), "nothing could be evaluated. {}", skipped.join(". "));
    for cause in &skipped {
        log::warn!("left out {cause}.");
    }
    let unknown = rests_on(&findings, Evidence::Winners).then_some(Evidence::UNKNOWABLE);
    Ok(Summary { format: Validation::FORMAT, seed: options.seed, findings, skipped, unknown })
}

/// As CSV, each kernel that [`evaluate`] ranks when it holds out shapes, with its fold and its measured speed.
pub fn list_folds(data: &DataOptions, folds: usize, seed: u64) -> Result<String> {
    let dataset = Dataset::read(data)?;
    let device = &dataset.only_setup(ONE_DEVICE_ADVICE)?.device;
    let scored = ShapeData::gather(device, &dataset.observations, &dataset.winners);
    ensure!(!scored.is_empty(), "the {} has no time on the tuning workload, and no table entry", device.name);
    let partition = Partition::new(Split::Shape, scored.iter().map(|data| data.shape).collect(), folds, seed);
    learner::questions(device, &scored, &partition.folds)
}

impl Options {
    /// The splits to run on the files of this many GPUs, each once and in a fixed order.
    fn splits_for(&self, devices: usize) -> Result<Vec<Split>> {
        let trains = !matches!(self.subject, Subject::Model(_));
        ensure!(
            devices > 1 || !self.splits.contains(&Split::Device),
            "--by device needs the files of two GPUs or more"
        );
        ensure!(
            trains || self.splits.iter().all(|split| *split == Split::Shape),
            "--by region and --by device train models of their own, so they take no --model"
        );
        let mut splits = vec![Split::Shape];
        if trains {
            splits.push(Split::Region);
        }
        if trains && devices > 1 {
            splits.push(Split::Device);
        }
        if !self.splits.is_empty() {
            splits.retain(|split| self.splits.contains(split));
        }
        Ok(splits)
    }

    /// What the models that are scored on this GPU start from.
    fn prior_for(&self, dataset: &Dataset, device: &Device) -> Result<Option<Model>> {
        if self.subject != Subject::Trained {
            return Ok(None);
        }
        // The H200's model began as the H100's, so each has in effect seen the other's chip.
        let is_of_another_chip = |prior: &Model| prior.about.device.limits.capability != device.limits.capability;
        Ok(dataset.built_in_prior(device)?.filter(is_of_another_chip))
    }
}

fn rests_on(findings: &[Finding], evidence: Evidence) -> bool {
    findings.iter().any(|finding| finding.evidence == evidence)
}

impl Summary {
    /// As the user reads it: a table for each finding, and then what the columns mean.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for finding in &self.findings {
            lines.push(finding.title());
            lines.extend(table::columns(&finding.table()));
            lines.push(finding.accuracy());
            lines.push(String::new());
        }
        for evidence in [Evidence::Measurements, Evidence::Winners] {
            if rests_on(&self.findings, evidence) {
                lines.push(evidence.legend().into());
            }
        }
        if let Some(unknown) = self.unknown {
            lines.push(unknown.into());
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(subject: Subject, splits: &[Split]) -> Options {
        Options {
            data: DataOptions::default(),
            splits: splits.to_vec(),
            folds: 2,
            subject,
            learners: Vec::new(),
            seed: 0,
        }
    }

    #[test]
    fn by_default_every_split_runs_that_can() {
        let trained = options(Subject::Trained, &[]);
        assert_eq!(trained.splits_for(1).unwrap(), [Split::Shape, Split::Region]);
        assert_eq!(trained.splits_for(2).unwrap(), [Split::Shape, Split::Region, Split::Device]);
        assert_eq!(options(Subject::Model("m".into()), &[]).splits_for(2).unwrap(), [Split::Shape]);
    }

    #[test]
    fn named_splits_run_once_in_order_or_are_refused() {
        let named = options(Subject::Trained, &[Split::Device, Split::Shape, Split::Device]);
        assert_eq!(named.splits_for(2).unwrap(), [Split::Shape, Split::Device]);
        assert!(named.splits_for(1).unwrap_err().to_string().contains("two GPUs"));
        let with_model = options(Subject::Model("m".into()), &[Split::Region]);
        assert!(with_model.splits_for(1).unwrap_err().to_string().contains("take no --model"));
    }

    #[test]
    fn no_model_starts_from_one_of_the_chip_that_it_is_scored_on() {
        let has_prior = |subject, device| {
            options(subject, &[]).prior_for(&Dataset::default(), &Device::named(device).unwrap()).unwrap().is_some()
        };
        assert!(has_prior(Subject::Trained, "A100"));
        assert!(!has_prior(Subject::Trained, "GH200"));
        assert!(!has_prior(Subject::TrainedFromNothing, "A100"));
    }
}
