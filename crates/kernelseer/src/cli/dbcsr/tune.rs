//! `kernelseer tune`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use kernelseer_core::files::{check_output, is_same_file};
use kernelseer_core::{Budget, Interrupt};
use kernelseer_dbcsr::bench::cuda::{Kernels, Reference, Settings};
use kernelseer_dbcsr::formats::ObservationJournal;
use kernelseer_dbcsr::training::Start;
use kernelseer_dbcsr::tune::{self, Method, Options, Plan};

use super::kernels::KernelFlags;
use super::next;
use super::patch::PatchFlags;
use super::request::ShapeFlags;
use super::workload::WorkloadFlags;
use crate::cli::console;
use crate::cli::flags::{Common, Typed};
use crate::cli::next::{Ending, Next};
use crate::cli::shards::ShardFlags;

#[derive(Args)]
#[command(after_help = "Without --shapes, it measures 4..45 and writes the set full, or takes all of a replay. \
    Without a workload or a GPU log, choices are for the standard blend of workloads.")]
pub struct Flags {
    /// How long to measure (90s, 10m), or how many configurations (200). Earlier runs on the same file count
    #[arg(long, value_name = "TIME|COUNT", required_unless_present = "gather")]
    budget: Option<Budget>,
    /// The observations to write, or to continue
    #[arg(short, long, value_name = "OBSERVATIONS")]
    output: PathBuf,
    #[command(flatten)]
    shapes: ShapeFlags,
    /// The DBCSR table to write at the end
    #[arg(long, value_name = "TABLE")]
    table: Option<PathBuf>,
    /// Measure kernelseer's tensor-core kernels too; --table and --merge are then kernel lists
    #[arg(long, conflicts_with_all = ["source", "patch"])]
    tensor_cores: bool,
    #[command(flatten)]
    patch: Box<PatchFlags>,
    /// Write --table even if its name says another GPU than the measured one
    #[arg(long)]
    foreign_table: bool,
    /// The present table. Its entries stay, except predicted ones after learning and those that a polish beats
    #[arg(long, value_name = "TABLE")]
    merge: Option<PathBuf>,
    /// The model to start from [default: the built-in one nearest to the GPU]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Start from no model at all
    #[arg(long, conflicts_with = "model")]
    from_nothing: bool,
    /// The model to write at the end
    #[arg(long, value_name = "MODEL", conflicts_with = "shard")]
    save_model: Option<PathBuf>,
    /// What to measure [default: polish for up to 200 shapes, else learn]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    strategy: Option<Strategy>,
    /// Take the times from recorded observations, with no GPU
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    replay: Option<PathBuf>,
    #[command(flatten)]
    workload: WorkloadFlags,
    #[command(flatten)]
    kernels: Box<KernelFlags>,
    #[command(flatten)]
    shards: Box<ShardFlags>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Strategy {
    /// Many shapes thinly, chosen by the model, which is refitted as it goes
    Learn,
    /// Each shape's best few and their neighbours, then a final
    Polish,
    /// Shapes and configurations at random, as a baseline
    Random,
}

impl Flags {
    /// No output may be another one, or an input. Only the table may take the place of the merged or the patched one.
    fn check_outputs(&self, settings: &Settings, shards: &[PathBuf]) -> Result<()> {
        let is_merged = |path: &&PathBuf| self.merge.as_ref().is_some_and(|merge| is_same_file(merge, path));
        let mut used: Vec<&PathBuf> = [&self.model, &self.replay, &self.shards.after].into_iter().flatten().collect();
        used.extend(self.shapes.shapes_from.iter().filter(|path| !is_merged(path)));
        used.extend(settings.files());
        used.extend(shards);
        let patch = self.patch.options(self.merge.as_deref())?;
        let old_tables = self.merge.iter().chain(patch.as_ref().map(|patch| &patch.base));
        for output in [&self.output].into_iter().chain(&self.save_model) {
            check_output(output, used.iter().copied().chain(old_tables.clone()))?;
            used.push(output);
        }
        if let Some(patch) = &patch {
            patch.check_output(used.iter().copied().chain(old_tables).map(PathBuf::as_path))?;
            used.push(&patch.path);
        }
        if let Some(table) = &self.table {
            check_output(table, used)?;
        }
        Ok(())
    }

    /// The summary of a patch alone ends with how to apply it.
    fn next_step(&self) -> Option<Next> {
        match (&self.table, &self.save_model) {
            (Some(table), _) => Some(next::validate(table).repeating(&next::KERNEL_FLAGS)),
            (None, _) if self.patch.is_given() => None,
            (None, Some(model)) => Some(Next::command("see how good it is", "kernelseer describe").files([model])),
            (None, None) => Some(Next::advice("add --table to the same command, which measures nothing twice")),
        }
    }

    fn options(&self, seed: u64) -> Result<Options> {
        let request = self.shapes.source().request()?;
        let start = match &self.model {
            Some(path) => Start::Model(path.clone()),
            None if self.from_nothing => Start::Nothing,
            None => Start::BuiltIn,
        };
        let method = self.strategy.map(|strategy| match strategy {
            Strategy::Learn => Method::Learn,
            Strategy::Polish => Method::Polish,
            Strategy::Random => Method::Random,
        });
        Ok(Options {
            output: self.output.clone(),
            blend: request.blend(&self.workload.options())?,
            shapes: request.or_usual()?,
            shapes_are_named: request.named.is_some(),
            flops: request.flops,
            method,
            start,
            replay: self.replay.clone(),
            merge: self.merge.clone(),
            table: self.table.clone(),
            allows_foreign_table: self.foreign_table,
            patch: self.patch.options(self.merge.as_deref())?,
            save_model: self.save_model.clone(),
            rounds: self.shards.slurm.rounds,
            seed,
        })
    }
}

pub fn run(flags: Flags, common: Common, typed: &Typed) -> Result<Ending> {
    let to_gather = flags.shards.to_gather(ObservationJournal::EXTENSION, &flags.output)?;
    let mut settings = flags.workload.replayed_by(flags.kernels.settings(Reference::Gpu, common.seed)?);
    if flags.tensor_cores {
        settings.kernels = Kernels::tensor();
    }
    flags.check_outputs(&settings, to_gather.as_ref().map_or(&[], |files| &files.paths))?;
    let options = flags.options(common.seed)?;
    let writes_table = options.table.is_some() || options.patch.is_some();
    let plan = Plan::new(options)?;
    if let Some(files) = to_gather {
        let summary = tune::gather(&plan, &files, flags.budget, &settings.kernels)?;
        console::summary(common.json, &summary, || summary.lines())?;
        return Ok(Ending::done(flags.next_step()));
    }

    let budget = flags.budget.context("say how much to measure with --budget")?;
    if writes_table && flags.replay.is_none() && flags.kernels.are_builtin() && !flags.tensor_cores {
        log::warn!(
            "Without --source, the table is tuned on kernelseer's own kernels, and DBCSR's may prefer other entries. \
             For a table that goes into DBCSR, give --source the folder of its kernels."
        );
    }
    if let Some(tasks) = flags.shards.slurm.slurm {
        let divided = tune::divide(&plan, budget, tasks)?;
        // A round's budget might have another default.
        let command = typed.command_line()?.with("strategy", plan.method(budget)?);
        return flags.shards.submit(
            &divided,
            &command,
            &["table", "patch", "patch-base", "save-model", "json"],
            common,
        );
    }

    let interrupt = Interrupt::on_signals()?;
    let summary = tune::tune(&plan, budget, flags.shards.part(), settings, &interrupt)?;
    console::summary(common.json, &summary, || summary.lines())?;
    flags.shards.end(&interrupt, flags.next_step())
}
