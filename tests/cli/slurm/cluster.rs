//! A Slurm of a test's own, started and stopped by `scripts/slurm`.

use tempfile::TempDir;

use super::*;
use crate::faults::eventually;

pub struct Cluster {
    /// Whatever runs here talks to this Slurm.
    pub scratch: Scratch,
    folder: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cluster = Self { scratch: Scratch::new().with("SLURM_CONF", folder.path().join("slurm.conf")), folder };
        assert!(cluster.script("start"), "Slurm did not start; .ci/setup/slurm installs it");
        cluster
    }

    fn script(&self, verb: &str) -> bool {
        let mut script = std::process::Command::new(repository("scripts/slurm"));
        script.arg(verb).arg(self.folder.path()).status().unwrap().success()
    }

    /// Runs one of Slurm's clients, and returns what it printed.
    pub fn ask(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut client = self.scratch.program(program);
        client.args(arguments.split(' '));
        finish(client).succeeds().stdout
    }

    pub fn wait_for_all(&self) {
        eventually("an empty queue", || self.ask("squeue --noheader").is_empty().then_some(()));
    }

    pub fn log(&self, output: &str, task: usize) -> String {
        std::fs::read_to_string(self.scratch.path(&format!("{output}.shares/share-{task}.log"))).unwrap_or_default()
    }

    /// Waits until a task has stalled in the middle of a row, and returns its process.
    pub fn stalled(&self, output: &str, task: usize) -> String {
        eventually("a task to stall", || {
            Some(self.log(output, task).split_once("stalled ")?.1.split_once('\n')?.0.into())
        })
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        assert!(self.script("stop") || std::thread::panicking());
    }
}
