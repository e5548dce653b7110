//! The files that a command learns from: observations, the autotuner's logs, and tuned tables.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kernelseer_dbcsr::formats::observations::{self, Defaults};
use kernelseer_dbcsr::formats::{Kind, Table, kind_of};
use kernelseer_dbcsr::kernel::{Device, KernelSet, Observation, Setup, Status};
use kernelseer_dbcsr::model::{Model, Training, Winner, shipped};
use serde::Serialize;

use crate::cli::console::note;
use crate::cli::dbcsr::devices::device;
use crate::cli::dbcsr::kernels::kernel_set_name;

#[derive(Args)]
pub struct DataFlags {
    /// Observations, DBCSR's tables, and its autotuner's logs or raw_training_data_*.csv; plain or gzipped
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The GPU of files that name none, or a file that describes it [default: the one in the file's name]
    #[arg(long, value_name = "GPU", value_parser = device)]
    device: Option<Device>,
    /// The kernels of files that name none [default: dbcsr]
    #[arg(long, value_name = "NAME", value_parser = kernel_set_name)]
    kernel_set: Option<String>,
}

/// What one file held.
#[derive(Default, Serialize)]
pub struct Read {
    file: String,
    device: String,
    measurements: usize,
    failures: usize,
    winners: usize,
    /// Entries that are no evidence, since they were not measured.
    predicted_skipped: usize,
    shapes: usize,
}

impl Read {
    pub fn line(&self) -> String {
        let Self { file, measurements, failures, winners, predicted_skipped, shapes, .. } = self;
        match measurements + failures {
            0 => format!(
                "Read {file}: {winners} autotuned entries; {predicted_skipped} predicted ones are not learnt from"
            ),
            _ => format!("Read {file}: {measurements} measurements and {failures} failures of {shapes} shapes"),
        }
    }
}

/// The data of all files, which are of one kernel set.
#[derive(Default)]
pub struct Data {
    /// One for each device, with the first file that has it.
    setups: Vec<(Setup, PathBuf)>,
    pub observations: Vec<Observation>,
    pub winners: Vec<Winner>,
    pub reads: Vec<Read>,
}

impl DataFlags {
    pub fn read(&self) -> Result<Data> {
        let defaults = Defaults { device: self.device.clone(), kernel_set: self.kernel_set.clone() };
        let mut data = Data::default();
        for path in &self.files {
            let (device, read) = match kind_of(path)? {
                Kind::Table => data.add_table(path, &defaults)?,
                Kind::Lines => data.add_observations(path, &defaults)?,
            };
            let named = Defaults::default().device_for(path).filter(|named| named.dbcsr_file() != device.dbcsr_file());
            if let Some(named) = named.filter(|_| self.device.as_ref() == Some(&device)) {
                let clash =
                    format!("{}: its name says {}, but --device says {}", path.display(), named.name, device.name);
                ensure!(self.files.len() == 1, "{clash}. To learn from other GPUs' files, use --transfer-to");
                note(format!("warning: {clash}, so it counts as data of the {}.", device.name));
            }
            data.reads.push(Read { file: path.display().to_string(), device: device.name, ..read });
        }
        Ok(data)
    }
}

impl Data {
    /// One for each device.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.setups.iter().map(|(setup, _)| setup)
    }

    /// The setup, which has to be the only one. `advice` says what to do with several devices.
    pub fn only_setup(&self, advice: &str) -> Result<&Setup> {
        match &self.setups[..] {
            [(first, first_path), (other, path), ..] => {
                bail!("{}: it has {other}, but {} has {first}. {advice}", path.display(), first_path.display())
            }
            _ => self.setups().next().context("there is no file to learn from"),
        }
    }

    /// The built-in model that fills in for what tables and the autotuner's logs leave open.
    pub fn stand_in(&self, device: &Device) -> Result<Option<Model>> {
        (!Training::measured_freely(&self.observations)).then(|| shipped::nearest(device)).transpose()
    }

    fn agree(&mut self, setup: &Setup, path: &Path) -> Result<()> {
        if let Some((known, known_path)) =
            self.setups.iter().find(|(known, _)| !known.kernel_set.matches(&setup.kernel_set))
        {
            bail!(
                "{}: it has {setup}, but {} has {known}. Times of different kernel sets are not comparable; \
                 train on one, then on the other with --model",
                path.display(),
                known_path.display()
            );
        }
        if !self.setups.iter_mut().any(|(known, _)| known.absorb(setup)) {
            self.setups.push((setup.clone(), path.into()));
        }
        Ok(())
    }

    fn add_observations(&mut self, path: &Path, defaults: &Defaults) -> Result<(Device, Read)> {
        let found = observations::read(path, defaults)?;
        found.rows.iter().try_for_each(|row| self.agree(&row.setup, path))?;
        let setup = found.rows.first().with_context(|| format!("{}: it has no row", path.display()))?.setup.clone();
        if found.assumed {
            note(format!("{}: taken as {setup}; --device and --kernel-set say otherwise.", path.display()));
        }
        if let Some(line) = found.torn_line {
            note(format!("warning: {}, line {line}: this trial may be cut short, and is left out.", path.display()));
        }
        let failures = found.rows.iter().filter(|row| row.outcome.status != Status::Ok).count();
        let mut seen = HashSet::new();
        let shapes = found.rows.iter().map(|row| row.shape).filter(|shape| seen.insert(*shape)).count();
        let read = Read { measurements: found.rows.len() - failures, failures, shapes, ..Read::default() };
        append(&mut self.observations, found.rows);
        Ok((setup.device.clone(), read))
    }

    fn add_table(&mut self, path: &Path, defaults: &Defaults) -> Result<(Device, Read)> {
        let mut table = Table::read(path)?;
        let device = defaults
            .device_for(path)
            .with_context(|| format!("{}: a table names no device; give it with --device", path.display()))?;
        let entries = table.entries.len();
        table.entries.retain(|entry| entry.perf.is_some());
        if let Some(problem) = table.illegal(&device.limits).next() {
            bail!("{}, {problem} (for the {})", path.display(), device.name);
        }
        let name = defaults.kernel_set.as_deref().unwrap_or(KernelSet::DBCSR).into();
        let kernel_set = KernelSet { name, hash: String::new() };
        self.agree(&Setup { device: device.clone(), kernel_set, compiler: String::new() }, path)?;
        let shared = Arc::new(device.clone());
        for entry in &table.entries {
            let gflops = entry.perf.unwrap_or_default();
            ensure!(
                (1e-3..1e7).contains(&gflops),
                "{}, line {}: perf is {gflops}, which is no speed in GFLOP/s",
                path.display(),
                entry.line()
            );
            self.winners.push(Winner { device: shared.clone(), shape: entry.shape, config: entry.config, gflops });
        }
        let winners = table.entries.len();
        Ok((device, Read { winners, predicted_skipped: entries - winners, shapes: winners, ..Read::default() }))
    }
}

/// Moves rows a piece at a time, so that a large file's are never in memory twice.
fn append(all: &mut Vec<Observation>, mut more: Vec<Observation>) {
    const PIECE: usize = 100_000;
    more.reverse();
    while !more.is_empty() {
        let piece = more.drain(more.len().saturating_sub(PIECE)..);
        all.extend(piece.rev());
        more.shrink_to_fit();
    }
}
