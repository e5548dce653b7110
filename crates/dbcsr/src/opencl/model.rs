//! A model: a panel for each device and precision, and which of them answers for a device.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kernelseer_core::files::ModelFormat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::kernel::Shape;
use crate::opencl::predictor::{Doubt, Panel};
use crate::opencl::row::Tuning;
use crate::opencl::{Precision, Row, Table, device};

pub(crate) const FORMAT: ModelFormat = ModelFormat { library: "opencl", version: 1 };
/// Fifteen times all published rows. Every one has a vote on every shape.
const MAX_TUNED_ROWS: usize = 50_000;

/// The tuned rows of one device and precision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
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
    pub sources: Vec<Source>,
}

/// Tuned rows, with the settings that were chosen on them.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it was trained on.
    pub about: About,
    /// One for each source.
    pub(crate) panels: Vec<Panel>,
}

/// A device to predict for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Target {
    /// What its rows will say.
    pub device: String,
    /// The devices whose rows stand in, if the model has none of its own.
    pub relatives: Vec<String>,
}

/// What became of the shapes of one precision.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// Rows that were predicted.
    pub predicted: usize,
    /// Rows that the model has tuned, which are only brought within the tuned ranges.
    pub copied: usize,
    /// Shapes that were left out for lack of tuned ones near them.
    pub no_neighbour: usize,
    /// Shapes that were left out since the tuned ones disagree.
    pub unclear_vote: usize,
}

impl Model {
    /// Reads tables and fits a panel to each device and precision. Of two rows for a shape the faster counts.
    pub fn train(paths: &[PathBuf]) -> Result<Self> {
        let mut groups = BTreeMap::<(String, Precision), (BTreeSet<String>, BTreeMap<[u32; 3], Row>)>::new();
        let (mut files, mut count) = (Vec::new(), 0);
        for path in paths {
            let (table, name) = (Table::read(path)?, path.file_name().unwrap_or_default().to_string_lossy());
            ensure!(!table.rows.is_empty(), "{}: there is no row below the header", path.display());
            count += table.rows.len();
            ensure!(
                count <= MAX_TUNED_ROWS,
                "{}: more rows to learn from than the limit of {MAX_TUNED_ROWS}",
                path.display()
            );
            let alone = table.devices().len() == 1;
            for row in table.rows {
                let (names, winners) = groups.entry((row.device.clone(), row.precision)).or_default();
                names.extend(alone.then(|| name.to_string()));
                if winners.get(&row.tuning.sides).is_none_or(|old| old.gflops.0 < row.gflops.0) {
                    winners.insert(row.tuning.sides, row);
                }
            }
            files.push(name.into());
        }
        let fit = |((device, precision), (files, winners)): (_, (_, BTreeMap<_, Row>))| {
            let tunings = Vec::from_iter(winners.values().map(|row| row.tuning));
            (Source { device, precision, shapes: tunings.len(), files }, Panel::fit(&[&tunings]))
        };
        let (sources, panels) = groups.into_par_iter().map(fit).unzip();
        Ok(Self { about: About { files, sources }, panels })
    }

    /// Reads a model's file.
    pub fn read(path: &Path) -> Result<Self> {
        FORMAT.read(path, |about: About, panels: Vec<Panel>| {
            let shapes = about.sources.iter().map(|source| source.shapes);
            let fits = !panels.is_empty() && shapes.eq(panels.iter().map(|panel| panel.tunings.len()));
            ensure!(fits, "the model's rows do not fit its description");
            Ok(Self { about, panels })
        })
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.encode(&self.about, &self.panels)
    }

    fn devices(&self, wanted: impl Fn(&Source) -> bool) -> Vec<String> {
        let mut devices = Vec::from_iter(self.about.sources.iter().filter(|s| wanted(s)).map(|s| s.device.clone()));
        devices.dedup();
        devices
    }

    /// The device that some words of its name or of its file's name stand for; without any, the only one.
    pub fn find(&self, typed: Option<&str>) -> Result<Target> {
        let typed = typed.map(|typed| device::checked(typed.trim())).transpose()?.unwrap_or("");
        let described =
            |source: &Source| Vec::from_iter(source.files.iter().chain([&source.device]).cloned()).join(" ");
        let exact = self.devices(|source| source.device.eq_ignore_ascii_case(typed));
        let found =
            if exact.is_empty() { self.devices(|source| device::answers_to(&described(source), typed)) } else { exact };
        match &found[..] {
            [] => Ok(self.target(typed)),
            [device] => Ok(self.target(device)),
            _ => bail!("--device has to name one of: {}", found.join("; ")),
        }
    }

    /// The device of exactly this name, which need not be one of the model's.
    pub fn target(&self, device: &str) -> Target {
        let known = self.about.sources.iter().any(|source| source.device == device);
        Target { device: device.into(), relatives: if known { Vec::new() } else { self.relatives(device) } }
    }

    /// The other devices of the same vendor, or else all others.
    pub(crate) fn relatives(&self, device: &str) -> Vec<String> {
        let vendor = device::vendor(device);
        let kin =
            self.devices(|other| other.device != device && vendor.is_some() && device::vendor(&other.device) == vendor);
        if kin.is_empty() { self.devices(|other| other.device != device) } else { kin }
    }

    fn sources_for<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = (&'a Source, &'a Panel)> {
        let devices =
            if target.relatives.is_empty() { std::slice::from_ref(&target.device) } else { &target.relatives };
        self.about.sources.iter().zip(&self.panels).filter(|(source, _)| devices.contains(&source.device))
    }

    /// The precisions that there are rows to predict from. They are never mixed.
    pub fn precisions(&self, target: &Target) -> BTreeSet<Precision> {
        self.sources_for(target).map(|(source, _)| source.precision).collect()
    }

    /// The device's own panel, or one of its relatives' rows.
    pub(crate) fn panel(&self, target: &Target, precision: Precision) -> Option<Panel> {
        let of_precision = self.sources_for(target).filter(|(source, _)| source.precision == precision);
        match Vec::from_iter(of_precision.map(|(_, panel)| panel))[..] {
            [] => None,
            [panel] => Some(panel.clone()),
            ref panels => Some(Panel::fit(&Vec::from_iter(panels.iter().map(|panel| &panel.tunings[..])))),
        }
    }

    /// Rows for those of the shapes that the evidence is good for.
    pub fn predict(&self, target: &Target, precision: Precision, shapes: &[Shape]) -> Result<(Vec<Row>, Outcome)> {
        let Some(panel) = self.panel(target, precision) else {
            bail!("the model has no rows in {precision} precision for {}", target.device);
        };
        let own = panel.tunings.iter().filter(|_| target.relatives.is_empty());
        let (sitting, tuned) = (panel.sit(), BTreeMap::from_iter(own.map(|tuning| (tuning.sides, tuning))));
        let answer = |&Shape { m, n, k }: &Shape| match tuned.get(&[m, n, k]) {
            Some(tuning) => Ok(tuning.fitted_to([m, n, k])),
            None => sitting.predict([m, n, k]),
        };
        let (mut rows, mut outcome) = (Vec::new(), Outcome::default());
        for answer in shapes.par_iter().map(answer).collect::<Vec<Result<Tuning, Doubt>>>() {
            *match answer {
                Ok(tuning) if tuned.contains_key(&tuning.sides) => &mut outcome.copied,
                Ok(_) => &mut outcome.predicted,
                Err(Doubt::NoNeighbour) => &mut outcome.no_neighbour,
                Err(Doubt::UnclearVote) => &mut outcome.unclear_vote,
            } += 1;
            rows.extend(answer.map(|tuning| Row::predicted(&target.device, precision, tuning)));
        }
        Ok((rows, outcome))
    }
}
