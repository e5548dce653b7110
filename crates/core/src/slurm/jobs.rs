//! The jobs of a `tune`: the user's own command, with `--shard` for the tasks and with `--gather` for the merging.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::chain::{Chain, Round};
use super::folder::Folder;
use super::line::CommandLine;
use super::options::Options;
use crate::files::is_gzip_name;
use crate::shard::{Divisible, Files};

fn has_earlier_records(run: &Divisible, folder: &Folder) -> Result<bool> {
    let folder = PathBuf::from(folder.path());
    if !folder.is_dir() {
        return Ok(false);
    }
    let files = Files::find(&[folder], run.extension, &run.output)?;
    Ok(!files.paths.iter().all(|path| (run.is_empty)(path)))
}

impl<'a> Chain<'a> {
    /// The jobs that repeat the `typed` command. Only the last of them gets the flags that are `last_only`.
    pub fn new(run: &Divisible, options: &'a Options, typed: &CommandLine, last_only: &[&str]) -> Result<Self> {
        ensure!(
            !is_gzip_name(&run.output),
            "{}: measurements are appended to it; name a plain .{} and gzip it afterwards",
            run.output.display(),
            run.extension
        );
        let folder = Folder::beside(&run.output)?;
        let bare = typed.without(last_only);
        let model = folder.file("round.model");
        let gathering = |line: &CommandLine| line.without(&["budget"]).with("gather", folder.path());
        let task = bare
            .with("after", run.output.display())
            .with("output", folder.task_file(run.extension))
            .with_shard(run.tasks);

        let mut rounds = Vec::new();
        for round in 1..=options.rounds {
            let is_last = round == options.rounds;
            let mut measure = task.with("budget", run.budget.until_round(round, options.rounds));
            let mut merge = gathering(if is_last { typed } else { &bare });
            if run.refits && round > 1 {
                measure = measure.without(&["from-nothing"]).with("model", &model);
            }
            // Each model starts from the user's, so that no row is learnt from twice.
            if run.refits && !is_last {
                merge = merge.with("save-model", &model);
            }
            rounds.push(Round { measure, merge });
        }
        // The work may now be dealt in another way, so the tasks must find all earlier records in the output.
        let first = has_earlier_records(run, &folder)?.then(|| gathering(&bare));
        Ok(Self { options, folder, tasks: run.tasks, needs_gpu: run.needs_gpu, first, rounds })
    }
}
