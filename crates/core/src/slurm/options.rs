//! What the user asks of Slurm.

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

/// Compiling is what limits the measuring, and Slurm would give a task one core.
const USUAL_CORES: u16 = 8;

/// The flags of a `tune` that can run under Slurm.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Slurm")]
pub struct Options {
    /// Submit an array of N tasks that each measure a shard, and a job that merges and writes the results
    #[arg(long, value_name = "N", requires = "output", value_parser = value_parser!(u16).range(1..))]
    pub slurm: Option<u16>,
    /// Print the script that submits the jobs, and do not run it
    #[arg(long, visible_alias = "dry-run", requires = "slurm")]
    pub print_script: bool,
    /// Divide the budget among this many arrays; each starts from all that was measured before it
    #[arg(long, value_name = "N", requires = "slurm", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..=100))]
    pub rounds: u16,
    /// The account to charge
    #[arg(long, value_name = "NAME", requires = "slurm")]
    account: Option<String>,
    /// The partition to run in
    #[arg(long, value_name = "NAME", requires = "slurm")]
    partition: Option<String>,
    /// GPUs of each task; 0 asks for none [default: 1, or 0 for a replay]
    #[arg(long, value_name = "[TYPE:]N", requires = "slurm")]
    gpus: Option<String>,
    /// Cores of each task, which compile [default: 8, or Slurm's for a replay]
    #[arg(long, value_name = "N", requires = "slurm", value_parser = value_parser!(u16).range(1..))]
    cpus_per_task: Option<u16>,
    /// The time limit of each job, as sbatch reads it: 30 (minutes), 2:00:00 or 1-12. A task that reaches it requeues itself
    #[arg(long, value_name = "LIMIT", requires = "slurm", value_parser = time_limit)]
    time: Option<String>,
    /// How often a task requeues itself before it gives up
    #[arg(long, value_name = "N", requires = "slurm", default_value_t = 20)]
    pub(super) max_requeues: u16,
    /// A further option for all jobs, such as --sbatch=--qos=low
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true, value_parser = option)]
    sbatch: Vec<String>,
    /// A further option for the jobs that merge, which need no GPU, such as --sbatch-merge=--partition=cpu
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true, value_parser = option)]
    sbatch_merge: Vec<String>,
}

/// sbatch takes `minutes`, `minutes:seconds` and `hours:minutes:seconds`, and the like after `days-`.
fn time_limit(text: &str) -> Result<String> {
    let text = text.trim();
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let is_numeric = is_number(days) && clock.split(':').count() <= 3 && clock.split(':').all(is_number);
    let is_unlimited = ["unlimited", "infinite"].iter().any(|word| text.eq_ignore_ascii_case(word));
    ensure!(
        is_numeric || is_unlimited,
        "write it as sbatch does: minutes such as 30, hours such as 2:00:00, or days such as 1-12"
    );
    Ok(text.into())
}

/// Any other word would be taken for the name of the batch script.
fn option(text: &str) -> Result<String> {
    ensure!(text.starts_with('-'), "give one option with its value in one word, such as --qos=low");
    Ok(text.into())
}

fn spelt(flag: &str, value: Option<impl ToString>) -> Option<String> {
    value.map(|value| format!("--{flag}={}", value.to_string()))
}

/// sbatch's options. Of two that disagree the later counts, so the user's own words come last.
impl Options {
    fn for_all_jobs(&self, needs_gpu: bool) -> Vec<String> {
        let options = [
            spelt("account", self.account.as_ref()),
            spelt("partition", self.partition.as_ref()),
            spelt("time", self.time.as_ref()),
            spelt("cpus-per-task", self.cpus_per_task.or(needs_gpu.then_some(USUAL_CORES))),
        ];
        options.into_iter().flatten().collect()
    }

    pub(super) fn for_tasks(&self, needs_gpu: bool) -> Vec<String> {
        let gpus = self.gpus.as_deref().or(needs_gpu.then_some("1")).filter(|gpus| *gpus != "0");
        let mut options = self.for_all_jobs(needs_gpu);
        options.extend(spelt("gpus", gpus));
        options.extend_from_slice(&self.sbatch);
        options
    }

    pub(super) fn for_merging(&self, needs_gpu: bool) -> Vec<String> {
        [self.for_all_jobs(needs_gpu), self.sbatch.clone(), self.sbatch_merge.clone()].concat()
    }
}
