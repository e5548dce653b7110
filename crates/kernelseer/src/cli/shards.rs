//! A `tune` in shares, for any library: its flags, and the Slurm jobs that repeat the user's command
//! with `--shard` for the tasks and with `--gather` for the merging.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, CommandFactory};
use kernelseer_core::slurm::{Chain, CommandLine, Folder, Options, Round};
use kernelseer_core::{Budget, Shard};

use crate::cli::console::{
    note, {self},
};
use crate::cli::flags::Common;

#[derive(Args)]
#[command(next_help_heading = "Shares")]
pub struct ShareFlags {
    /// Measure only share I of N, such as 2/8, with its part of a budget that is a number
    #[arg(long, value_name = "I/N", requires = "output", conflicts_with_all = ["slurm", "gather", "table"])]
    pub shard: Option<Shard>,
    /// What --gather wrote after the shares' last round. It counts towards the budget, and is not measured again
    #[arg(long, value_name = "FILE", requires = "shard", conflicts_with_all = ["slurm", "gather"])]
    pub after: Option<PathBuf>,
    /// Measure nothing: add these shares, or folders of them, to the output, and write the other results
    #[arg(long, value_name = "SHARE", num_args = 1.., requires = "output", conflicts_with = "slurm")]
    pub gather: Vec<PathBuf>,
    #[command(flatten)]
    pub slurm: Options,
}

impl ShareFlags {
    /// The file of `--after`, if there is one yet.
    pub fn gathered(&self) -> Option<&Path> {
        let path = self.after.as_deref()?;
        if !path.exists() {
            note(format!("{} does not exist yet, so this is the first round.", path.display()));
        }
        path.exists().then_some(path)
    }

    /// The error for shares without any row.
    pub fn nothing_to_gather(&self) -> String {
        let names = Vec::from_iter(self.gather.iter().map(|path| path.display().to_string()));
        format!("{}: no share holds a measurement", names.join(", "))
    }

    /// Ends a share that was interrupted by the signal, so that no scheduler takes it for finished.
    pub fn end(&self, interrupted: bool) -> Result<()> {
        if self.shard.is_some() && interrupted {
            signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTERM)?;
        }
        Ok(())
    }
}

/// The named files, and those in the named folders that have this extension and are not the output.
pub fn files(named: &[PathBuf], extension: &str, output: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, output) = (Vec::new(), output.canonicalize().ok());
    for path in named {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in walkdir::WalkDir::new(path).min_depth(1).max_depth(1).sort_by_file_name() {
            let file = entry?.into_path();
            if file.extension().is_some_and(|kind| kind.eq_ignore_ascii_case(extension))
                && file.canonicalize().ok() != output
            {
                files.push(file);
            }
        }
    }
    Ok(files)
}

/// The command line as the user typed it, with its library's name.
pub fn typed() -> Result<CommandLine> {
    CommandLine::of(crate::Arguments::command(), crate::cli::route::with_library(std::env::args_os().collect())?)
}

/// What all rounds up to this one may spend, as `--budget` reads it.
fn budget_until(budget: Budget, round: u16, rounds: u16) -> String {
    match budget {
        Budget::Measurements(all) => (all as u128 * u128::from(round)).div_ceil(rounds.into()).to_string(),
        Budget::Time(all) => {
            humantime::format_duration(all - all / rounds.into() * (rounds - round).into()).to_string()
        }
    }
}

/// A run under Slurm.
pub struct Jobs<'a> {
    pub options: &'a Options,
    pub typed: CommandLine,
    /// The flags that only the last job gets.
    pub last_only: &'a [&'a str],
    pub output: &'a Path,
    /// That of the shares' files.
    pub extension: &'a str,
    /// Whether a share's file is known to hold no measurement.
    pub is_empty: fn(&Path) -> bool,
    pub tasks: u16,
    pub budget: Budget,
    pub needs_gpu: bool,
    /// Whether a model passes from round to round. The gathered measurements always do.
    pub refits: bool,
}

impl Jobs<'_> {
    /// Submits them, or prints the script that does.
    pub fn submit(self, common: Common) -> Result<()> {
        let Self { options, typed, last_only, output, extension, is_empty, tasks, budget, needs_gpu, refits } = self;
        ensure!(
            !output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")),
            "{}: measurements are appended to it; name a plain .{extension} and gzip it afterwards",
            output.display()
        );
        let folder = Folder::beside(output)?;
        let (bare, model) = (typed.without(last_only), folder.file("round.model"));
        let gather = |line: &CommandLine| line.without(&["budget"]).with("gather", folder.path());
        let task = bare.with("after", output.display()).with("output", folder.share(extension)).with_shard(tasks);
        let round = |round: u16| {
            let mut measure = task.with("budget", budget_until(budget, round, options.rounds));
            let mut merge = gather(if round == options.rounds { &typed } else { &bare });
            if refits && round > 1 {
                measure = measure.without(&["from-nothing"]).with("model", &model);
            }
            // Each model starts from the user's, so that no row is learnt from twice.
            if refits && round < options.rounds {
                merge = merge.with("save-model", &model);
            }
            Round { measure, merge }
        };

        // The work may now be dealt in another way, so the tasks must find all earlier rows in the output.
        let left = Some(PathBuf::from(folder.path())).filter(|folder| folder.is_dir());
        let resuming = !files(left.as_slice(), extension, output)?.iter().all(|path| is_empty(path));
        let (first, rounds) = (resuming.then(|| gather(&bare)), (1..=options.rounds).map(round).collect());
        let chain = Chain { options, folder, tasks, needs_gpu, first, rounds };
        if options.print_script {
            return console::print(chain.script()?.trim_end());
        }
        let submission = chain.submit()?;
        console::summary(common.json, &submission, || submission.lines())
    }
}
