//! The flags of a `tune` in shards, for any library.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kernelseer_core::shard::{Divisible, Files, Part};
use kernelseer_core::slurm::{Chain, CommandLine, Options, Submission};
use kernelseer_core::{Interrupt, Shard};
use serde_json::json;

use super::console;
use super::flags::Common;
use super::next::{Ending, Next};

#[derive(Args)]
#[command(next_help_heading = "Shards")]
pub struct ShardFlags {
    /// Measure only shard I of N, such as 2/8, with its part of a budget that is a number
    #[arg(long, value_name = "I/N", requires = "output", conflicts_with_all = ["slurm", "gather", "table"])]
    shard: Option<Shard>,
    /// What --gather wrote after the shards' last round. It counts towards the budget, and is not measured again
    #[arg(long, value_name = "FILE", requires = "shard", conflicts_with_all = ["slurm", "gather"])]
    pub after: Option<PathBuf>,
    /// Measure nothing: add these shards, or folders of them, to the output, and write the other results
    #[arg(long, value_name = "SHARD", num_args = 1.., requires = "output", conflicts_with = "slurm")]
    gather: Vec<PathBuf>,
    #[command(flatten)]
    pub slurm: Options,
}

impl ShardFlags {
    /// This run's place among the shards, if it is one.
    pub fn part(&self) -> Option<Part<'_>> {
        self.shard.map(|shard| Part { shard, after: self.after.as_deref() })
    }

    /// The shards' files, if the command is to gather them.
    pub fn to_gather(&self, extension: &str, output: &Path) -> Result<Option<Files>> {
        (!self.gather.is_empty()).then(|| Files::find(&self.gather, extension, output)).transpose()
    }

    /// Submits the jobs that repeat the `typed` command, or prints the script that does. Only the last job gets the
    /// flags that are `last_only`.
    pub fn submit(&self, run: &Divisible, typed: &CommandLine, last_only: &[&str], common: Common) -> Result<Ending> {
        let chain = Chain::new(run, &self.slurm, typed, last_only)?;
        if self.slurm.print_script {
            let script = chain.script()?;
            console::summary(common.json, &json!({ "script": script }), || vec![script.trim_end().into()])?;
            return Ok(Ending::done(Next::advice("save the script, and run it with bash on the login node")));
        }
        let submission = Submission::of(&chain)?;
        console::summary(common.json, &submission, || submission.lines())?;
        Ok(Ending::done(Next::advice("once the jobs have ended, read the summary in merge.log there")))
    }

    /// `next` follows a whole run. An interrupted shard ends by the signal, so that no scheduler takes it for finished.
    pub fn end(&self, interrupt: &Interrupt, next: Option<Next>) -> Result<Ending> {
        if self.shard.is_none() {
            return Ok(Ending::done(next));
        }
        if interrupt.is_requested() {
            Interrupt::terminate()?;
        }
        Ok(Ending::done(Next::advice("once all shards have ended, join their files with --gather in place of --shard")))
    }
}
