//! Somebody else's learner: the rows that it is asked about, and the score of its answers on the same folds.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use strum::IntoEnumIterator;

use super::finding::{Evidence, Score};
use super::methods::Method;
use super::metrics::Metrics;
use super::shape_data::ShapeData;
use super::summary::score;
use crate::formats::{Sheet, kernel_cells, kernel_columns};
use crate::gpu::Stated;
use crate::kernel::{Config, Device, Shape, Workload};

/// The column with the index of a shape's fold.
const FOLD: &str = "fold";
/// The column of a learner's answers. Only their order within a shape counts.
const PREDICTED: &str = "predicted_gflops";

fn fold_of(shape: Shape, folds: &[BTreeSet<Shape>]) -> usize {
    folds.iter().position(|fold| fold.contains(&shape)).expect("each scored shape is in a fold")
}

/// As CSV, each kernel of these shapes. One that is only known to have lost to a table's entry has no speed.
pub(super) fn questions(device: &Device, scored: &[ShapeData], folds: &[BTreeSet<Shape>]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(kernel_columns().into_iter().chain(Stated::COLUMNS).chain(["gflops", FOLD]))?;
    let device_cells = Stated::cells(device);
    for data in scored {
        let fold = fold_of(data.shape, folds).to_string();
        for (place, config) in data.configs.iter().enumerate() {
            let gflops = data.times.get(place).map(|&us| data.shape.gflops(Workload::TUNING.stack_size, us));
            let gflops = gflops.map(|gflops| gflops.to_string()).unwrap_or_default();
            writer
                .write_record(kernel_cells(data.shape, config).iter().chain(&device_cells).chain([&gflops, &fold]))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

struct Answer {
    fold: usize,
    gflops: f64,
}

/// A learner's answers.
pub struct Learner {
    name: String,
    path: PathBuf,
    answers: HashMap<(Shape, Config), Answer>,
}

/// How a learner did on each shape.
pub(super) struct Scores<'a> {
    name: &'a str,
    shapes: Vec<(Evidence, Metrics)>,
}

impl Scores<'_> {
    pub fn on(&self, evidence: Evidence) -> Score {
        let of_evidence = self.shapes.iter().filter(|(own, _)| *own == evidence);
        score(self.name.into(), &of_evidence.map(|(_, metrics)| metrics).collect::<Vec<_>>())
    }
}

impl Learner {
    /// Reads the rows of [`questions`], with a column of predictions added.
    pub(super) fn read(name: &str, path: &Path) -> Result<Self> {
        ensure!(Method::iter().all(|method| method.to_string() != name), "{name:?} is the name of a method of ours");
        let mut answers = HashMap::new();
        Sheet::open(path)?.for_each_row(|row| {
            row.required(PREDICTED)?;
            let gflops = row.number(PREDICTED)?.with_context(|| format!("{PREDICTED} is not a number"))?;
            let answer = Answer { fold: row.whole(FOLD)? as usize, gflops };
            answers.insert((row.shape()?, row.config()?), answer);
            Ok(())
        })?;
        Ok(Self { name: name.into(), path: path.into(), answers })
    }

    /// Its costs of a shape's configurations. Answers for other folds would have been learnt from this shape.
    fn costs(&self, data: &ShapeData, fold: usize) -> Result<Vec<f64>> {
        let shape = data.shape;
        let cost = |config: &Config| {
            let answer = self.answers.get(&(shape, *config)).with_context(|| format!("it lacks {shape} {config}"))?;
            ensure!(
                answer.fold == fold,
                "it has {shape} in fold {}, not {fold}; use the same data, number of folds and seed for both",
                answer.fold
            );
            Ok(-answer.gflops)
        };
        data.configs.iter().map(cost).collect::<Result<_>>().with_context(|| self.path.display().to_string())
    }

    pub(super) fn scores(&self, scored: &[ShapeData], folds: &[BTreeSet<Shape>], seed: u64) -> Result<Scores<'_>> {
        let of_shape = |data: &ShapeData| {
            let costs = self.costs(data, fold_of(data.shape, folds))?;
            Ok((data.evidence, Metrics::of_ranking(data, &costs, seed)))
        };
        Ok(Scores { name: &self.name, shapes: scored.iter().map(of_shape).collect::<Result<_>>()? })
    }
}
