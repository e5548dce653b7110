//! `kernelseer validate`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use kernelseer_kernel_tuner::validate::{Finding, Role, validate};
use kernelseer_kernel_tuner::{Candidates, Config, Objective, Problem, Results, Size, Value, same_device};
use serde::Serialize;

use super::live::{LiveFlags, default_of};
use super::{figure, inputs};
use crate::cli::console::{self, note};
use crate::cli::flags::Common;

#[derive(Args)]
pub struct Flags {
    /// A store_results file, a wisdom file, a cache or a T4 file
    table: PathBuf,
    /// The T1 file of the kernel
    #[arg(long, value_name = "T1")]
    problem: PathBuf,
    /// Problem sizes, in place of the T1 file's
    #[arg(long, visible_alias = "sizes", value_name = "SIZES", value_delimiter = ',')]
    size: Vec<Size>,
    /// How many of the table's best configurations to run at each size
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    sample: u16,
    /// Also time the best of this file
    #[arg(long, value_name = "TABLE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    live: LiveFlags,
}

#[derive(Serialize)]
struct AtSize {
    device: String,
    size: Size,
    configurations: Vec<Finding>,
}

#[derive(Serialize)]
struct Summary {
    /// Whether each configuration of the table is allowed, ran, and gave the right output.
    passed: bool,
    sizes: Vec<AtSize>,
}

struct Table<'a> {
    path: &'a Path,
    results: Results,
    objective: Objective,
}

impl<'a> Table<'a> {
    fn read(path: &'a Path, problem: &Problem) -> Result<Self> {
        let mut results = inputs::read(path)?.results;
        results
            .reorder(&problem.space.names)
            .with_context(|| format!("{} is not of {}", path.display(), problem.path.display()))?;
        Ok(Self {
            path,
            objective: results.objective(None, None).with_context(|| path.display().to_string())?,
            results,
        })
    }

    /// Its best configurations for a GPU and size.
    fn best(&self, device: &str, size: &Size, count: usize) -> Result<Vec<Config>> {
        let (name, run) = (self.path.display(), self.results.lookup(device, size, &self.objective));
        let run = run.with_context(|| name.to_string())?;
        if !same_device(&run.device, device) || run.size != *size {
            note(format!(
                "{name} has no entry for {device} at {size}; that of {:?} at {} stands in.",
                run.device, run.size
            ));
        }
        Ok(run.ranked(&self.objective).iter().take(count).map(|(entry, _)| entry.config.clone()).collect())
    }
}

fn lines(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for AtSize { device, size, configurations } in &summary.sizes {
        let mut rows = vec![["", "ms", "entry's gain", "95% interval", "configuration"].map(String::from).to_vec()];
        let mut causes = Vec::new();
        for finding in configurations {
            let config = finding.configuration.iter().map(|(name, value)| format!("{name}={}", Value::from(value)));
            let (config, rival) = (Vec::from_iter(config).join(", "), finding.role != Role::Entry);
            causes.extend(finding.detail.as_ref().map(|detail| format!("{config}: {detail}")));
            rows.push(vec![
                format!("{:?}", finding.role).to_lowercase(),
                finding.time.map_or(format!("failed ({})", finding.failure.unwrap_or_default()), figure),
                finding.entry_gain.filter(|_| rival).map_or(String::new(), |gain| format!("{gain:.3}")),
                finding
                    .entry_gain_interval
                    .filter(|_| rival)
                    .map_or(String::new(), |[low, high]| format!("{low:.3} to {high:.3}")),
                config,
            ]);
        }
        lines.extend([vec![format!("Live on {device} at {size}:")], console::columns(&rows), causes].concat());
    }
    lines.push(
        if summary.passed { "Every entry that was run gave the right output." } else { "An entry failed." }.into(),
    );
    lines
}

pub fn run(flags: Flags, common: Common) -> Result<bool> {
    let problem = Problem::read(&flags.problem, flags.size.first())?;
    let (table, mut sizes) = (Table::read(&flags.table, &problem)?, Vec::new());
    let rival = flags.against.as_ref().map(|path| Table::read(path, &problem)).transpose()?;
    for size in if flags.size.is_empty() { std::slice::from_ref(&problem.size) } else { &flags.size } {
        let problem = problem.at(size)?;
        let default = default_of(&problem, &Candidates::of(&problem)?)?;
        let mut live = flags.live.open(&problem, &default, common.seed)?;
        let (device, roles) =
            (live.device().to_owned(), [Role::Entry].into_iter().chain(std::iter::repeat(Role::Other)));
        let mut wanted = Vec::from_iter(roles.zip(table.best(&device, size, flags.sample.into())?));
        wanted.push((Role::Default, default));
        if let Some(rival) = &rival {
            wanted.extend(rival.best(&device, size, 1)?.into_iter().map(|config| (Role::Rival, config)));
        }
        let configurations =
            validate(&problem, &mut live, &wanted, common.seed, &|warning| note(format!("warning: {warning}")))?;
        sizes.push(AtSize { device, size: size.clone(), configurations });
    }
    let fails = |finding: &Finding| matches!(finding.role, Role::Entry | Role::Other) && finding.failure.is_some();
    let summary = Summary { passed: !sizes.iter().flat_map(|sized| &sized.configurations).any(fails), sizes };
    console::summary(common.json, &summary, || lines(&summary)).map(|()| summary.passed)
}
