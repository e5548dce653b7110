//! The script that submits a run's jobs.
//!
//! sbatch gets its options as arguments. `#SBATCH` lines have their own quoting, and lose against
//! the `SBATCH_*` variables that many sites set.

use anyhow::Result;

use super::bash::{TASK, quote, utf8, wrap};
use super::folder::Folder;
use super::line::CommandLine;
use super::options::Options;

/// Seconds before its time limit at which a task is told to stop. It has nothing left to save, and
/// Slurm may be up to a minute early.
const WARNING_SECONDS: u32 = 20;

/// An array of tasks, and the job that follows it.
#[derive(Clone, Debug)]
pub(super) struct Round {
    /// What each task runs. Run again, it must resume; stopped early, it must end by a signal.
    pub measure: CommandLine,
    /// What merges the tasks' files. Run again, it must add nothing twice.
    pub merge: CommandLine,
}

/// All jobs of a run.
#[derive(Clone, Debug)]
pub struct Chain<'a> {
    pub(super) options: &'a Options,
    pub(super) folder: Folder,
    /// In each array.
    pub(super) tasks: u16,
    /// Whether the tasks measure, as opposed to replaying.
    pub(super) needs_gpu: bool,
    /// Something short to run before any job is submitted.
    pub(super) first: Option<CommandLine>,
    /// One after another.
    pub(super) rounds: Vec<Round>,
}

/// One call of sbatch.
struct Job<'a> {
    /// For the user.
    title: String,
    /// What it waits for, and the like. These are words of bash.
    scheduling: Vec<String>,
    /// What it asks for. These are not quoted yet.
    resources: Vec<String>,
    log: String,
    command: &'a CommandLine,
    /// Lines of bash that follow the command.
    ending: String,
}

impl Job<'_> {
    /// Its log as sbatch's pattern. Slurm then opens it, and adds why a job ended. `None` if the name has a
    /// backslash, which turns off Slurm's `%a`.
    fn log_pattern(&self) -> Option<String> {
        (!self.log.contains('\\')).then(|| self.log.replace('%', "%%").replace(TASK, "%a"))
    }

    fn batch_script(&self, max_requeues: u16) -> String {
        let mut script = String::from("#!/bin/bash\n");
        if self.log.contains(TASK) {
            // The last task's SLURM_JOB_ID is that of the whole array.
            script += "task=$SLURM_ARRAY_TASK_ID\nself=${SLURM_ARRAY_JOB_ID}_$task\n";
        } else {
            script += "self=$SLURM_JOB_ID\n";
        }
        if self.log_pattern().is_none() {
            script += &format!("exec >>{} 2>&1\n", quote(&self.log));
        }
        script += &format!("max_requeues={max_requeues}\n");
        script += "trap 'kill $! 2>/dev/null' USR1 TERM\n";
        script += &format!("{} &\nwait $!\n", self.command.in_bash());
        script += include_str!("requeue.sh");
        script + &self.ending
    }

    /// A call of the function `submit` of `submit.sh`, with the batch script as a here-document.
    fn submission(&self, max_requeues: u16) -> String {
        let script = self.batch_script(max_requeues);
        // A path may hold any line.
        let mut delimiter = String::from("END");
        while script.contains(&delimiter) {
            delimiter.push('_');
        }
        let output = self.log_pattern().unwrap_or("/dev/null".into());
        let mut words = vec!["submit".into(), quote(&self.title), quote(&format!("--output={output}"))];
        words.extend_from_slice(&self.scheduling);
        words.extend(self.resources.iter().map(|option| quote(option)));
        format!("\n{} <<'{delimiter}'\n{script}{delimiter}\n", wrap(words))
    }
}

impl Chain<'_> {
    fn is_last(&self, round: usize) -> bool {
        round + 1 == self.rounds.len()
    }

    fn title(&self, round: usize, what: &str) -> String {
        if self.rounds.len() > 1 { format!("round {}, {what}", round + 1) } else { what.into() }
    }

    /// The file by which a task of the last round says that it has finished.
    fn done_marker(&self) -> String {
        quote(&self.folder.task_file("done"))
    }

    fn measuring_job(&self, round: usize) -> Job<'_> {
        let mut scheduling = vec![format!("--array=1-{}", self.tasks), format!("--signal=B:USR1@{WARNING_SECONDS}")];
        if round > 0 {
            scheduling.extend(["--dependency=afterok:\"$job\"", "--kill-on-invalid-dep=yes"].map(String::from));
        }
        Job {
            title: self.title(round, &format!("tasks 1-{}", self.tasks)),
            scheduling,
            resources: self.options.for_tasks(self.needs_gpu),
            log: self.folder.task_file("log"),
            command: &self.rounds[round].measure,
            ending: if self.is_last(round) { format!("touch {}\n", self.done_marker()) } else { String::new() },
        }
    }

    fn merging_job(&self, round: usize) -> Job<'_> {
        let is_last = self.is_last(round);
        Job {
            title: self.title(round, if is_last { "merge and write the results" } else { "merge for the next round" }),
            // Whatever becomes of a task, the others' measurements are worth having.
            scheduling: vec!["--dependency=afterany:\"$job\"".into()],
            resources: self.options.for_merging(self.needs_gpu),
            log: self.folder.file("merge.log"),
            command: &self.rounds[round].merge,
            ending: if is_last { self.check_of_tasks() } else { String::new() },
        }
    }

    /// Lines that fail the last job if a task did not finish.
    fn check_of_tasks(&self) -> String {
        format!(
            "for task in {{1..{tasks}}}; do\n    [[ -e {done} ]] && continue\n    \
             echo \"Task $task did not finish; its log says why. Submitting again resumes it.\" >&2\n    \
             status=1\ndone\nexit \"$status\"\n",
            tasks = self.tasks,
            done = self.done_marker(),
        )
    }

    /// The script. It prints a line for each job that it submits, and its jobs run in the present folder.
    pub fn script(&self) -> Result<String> {
        let here = utf8(std::env::current_dir()?.as_os_str())?;
        let mut script = String::from("#!/bin/bash\n");
        script +=
            "# Run this with bash. It submits the jobs of one `kernelseer tune`, which may be run again to resume.\n";
        script += &format!("set -eu\ncd {}\n", quote(&here));
        script += &format!("name={}\nfolder={}\n", self.folder.job_name(), quote(self.folder.path()));
        script += include_str!("submit.sh");
        if let Some(first) = &self.first {
            script += &format!("\n{} >&2\n", first.in_bash());
        }
        for round in 0..self.rounds.len() {
            script += &self.measuring_job(round).submission(self.options.max_requeues);
            script += &self.merging_job(round).submission(self.options.max_requeues);
        }
        Ok(script)
    }
}
