//! `kernelseer train`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kernelseer_engine::{Effort, Model, Training, Winner};
use kernelseer_formats::observations::{self, Defaults};
use kernelseer_formats::{Kind, Table, kind_of};
use kernelseer_smm::{Device, KernelSet, Observation, Setup, Status};
use serde::Serialize;
use serde_json::json;

use crate::console::{self, note};
use crate::dbcsr::kernels::kernel_set_name;
use crate::dbcsr::models;
use crate::flags::{Common, check_output};

#[derive(Args)]
pub struct Flags {
    /// Observations (CSV, plain or gzipped) and DBCSR tables, all of one device and kernel set
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The GPU of files that name none [default: the one in the file's name]
    #[arg(long, value_name = "NAME", value_parser = Device::named)]
    device: Option<Device>,
    /// The kernels of files that name none [default: dbcsr]
    #[arg(long, value_name = "NAME", value_parser = kernel_set_name)]
    kernel_set: Option<String>,
    /// A model to start from, which may be of another device or kernel set
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
}

/// What one file held.
#[derive(Default, Serialize)]
struct Read {
    file: String,
    measurements: usize,
    failures: usize,
    winners: usize,
    /// Entries that are no evidence, since they were not measured.
    predicted_skipped: usize,
    shapes: usize,
}

/// The data of all files, which have to be of one setup.
#[derive(Default)]
struct Data {
    setup: Option<(Setup, PathBuf)>,
    observations: Vec<Observation>,
    winners: Vec<Winner>,
}

impl Data {
    fn agree(&mut self, setup: &Setup, path: &Path) -> Result<()> {
        let (first, first_path) = self.setup.get_or_insert_with(|| (setup.clone(), path.into()));
        ensure!(
            first.absorb(setup),
            "{}: it has {setup}, but {} has {first}. A model is of one device and kernel set; \
             train on one, then on the other with --model",
            path.display(),
            first_path.display()
        );
        Ok(())
    }

    fn add_observations(&mut self, path: &Path, defaults: &Defaults) -> Result<Read> {
        let found = observations::read(path, defaults)?;
        found.rows.iter().try_for_each(|row| self.agree(&row.setup, path))?;
        if let Some(row) = found.rows.first().filter(|_| found.assumed) {
            note(format!("{}: taken as {}; --device and --kernel-set say otherwise.", path.display(), row.setup));
        }
        let failures = found.rows.iter().filter(|row| row.outcome.status != Status::Ok).count();
        let shapes = BTreeSet::from_iter(found.rows.iter().map(|row| row.shape)).len();
        let read = Read { measurements: found.rows.len() - failures, failures, shapes, ..Read::default() };
        self.observations.extend(found.rows);
        Ok(read)
    }

    fn add_table(&mut self, path: &Path, defaults: &Defaults) -> Result<Read> {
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
        self.agree(
            &Setup { device, kernel_set: KernelSet { name, hash: String::new() }, compiler: String::new() },
            path,
        )?;
        for entry in &table.entries {
            let gflops = entry.perf.unwrap_or_default();
            ensure!(
                (1e-3..1e7).contains(&gflops),
                "{}, line {}: perf is {gflops}, which is no speed in GFLOP/s",
                path.display(),
                entry.line()
            );
            self.winners.push(Winner { shape: entry.shape, config: entry.config, gflops });
        }
        let winners = table.entries.len();
        Ok(Read { winners, predicted_skipped: entries - winners, shapes: winners, ..Read::default() })
    }
}

pub fn run(flags: Flags, common: Common) -> Result<()> {
    check_output(&flags.output, &flags.files)?;
    let prior = flags.model.as_deref().map(Model::read).transpose()?;
    let defaults = Defaults { device: flags.device, kernel_set: flags.kernel_set };
    let (mut data, mut reads) = (Data::default(), Vec::new());
    for path in &flags.files {
        let read = match kind_of(path)? {
            Kind::Table => data.add_table(path, &defaults)?,
            Kind::Lines => data.add_observations(path, &defaults)?,
        };
        reads.push(Read { file: path.display().to_string(), ..read });
    }

    let (setup, _) = data.setup.context("there is no file to learn from")?;
    let training = Training {
        setup: &setup,
        observations: &data.observations,
        winners: &data.winners,
        prior: prior.as_ref(),
        files: flags.files.iter().map(|path| crate::flags::file_name(path)).collect(),
        effort: Effort::Full,
        seed: common.seed,
    };
    let model =
        training.fit().with_context(|| Vec::from_iter(reads.iter().map(|read| read.file.as_str())).join(", "))?;
    models::save(&model, &flags.output)?;

    console::summary(common.json, &json!({ "read": reads, "model": model.about }), || {
        let line = |Read { file, measurements, failures, winners, predicted_skipped, shapes }: &Read| match measurements
            + failures
        {
            0 => format!(
                "Read {file}: {winners} autotuned entries; {predicted_skipped} predicted ones are not learnt from"
            ),
            _ => format!("Read {file}: {measurements} measurements and {failures} failures of {shapes} shapes"),
        };
        reads
            .iter()
            .map(line)
            .chain(models::describe(&model.about))
            .chain([format!("Wrote {}", flags.output.display())])
            .collect()
    })
}
