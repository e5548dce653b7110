//! Running a chain's script, and telling the user what is in the queue.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::chain::Chain;

/// A job in the queue.
#[derive(Debug, Serialize)]
struct Queued {
    id: u64,
    what: String,
}

impl Queued {
    /// From a line that `submit.sh` prints.
    fn read(line: &str) -> Option<Self> {
        let (id, what) = line.split_once(' ')?;
        Some(Self { id: id.parse().ok()?, what: what.into() })
    }
}

/// What was submitted.
#[derive(Debug, Serialize)]
pub struct Submission {
    job_name: String,
    folder: String,
    tasks: u16,
    jobs: Vec<Queued>,
}

impl Submission {
    /// Submits the jobs. What Slurm objects to goes to standard error.
    pub fn of(chain: &Chain) -> Result<Self> {
        let script = chain.script()?;
        let version = Command::new("sbatch").arg("--version").output();
        version.context("cannot run sbatch; --print-script needs no Slurm, and --shard serves other schedulers")?;

        let bash = Command::new("bash").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut bash = bash.context("cannot run bash")?;
        if let Some(mut input) = bash.stdin.take() {
            // If it does not read to the end, its status says so.
            let _ = input.write_all(script.as_bytes());
        }
        let output = bash.wait_with_output()?;
        ensure!(output.status.success(), "no job was submitted");
        Ok(Self {
            job_name: chain.folder.job_name(),
            folder: chain.folder.path().into(),
            tasks: chain.tasks,
            jobs: String::from_utf8_lossy(&output.stdout).lines().filter_map(Queued::read).collect(),
        })
    }

    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { job_name, folder, jobs, .. } = self;
        let mut lines: Vec<String> =
            jobs.iter().map(|job| format!("Submitted job {}: {}.", job.id, job.what)).collect();
        lines.push(format!("The tasks' files and all logs are in {folder}."));
        lines.push(format!("squeue --name={job_name} shows the jobs, and scancel --name={job_name} ends them."));
        lines
    }
}
