//! The script that submits a run's jobs.
//!
//! sbatch gets its options as arguments. `#SBATCH` lines have their own quoting, and lose against
//! the `SBATCH_*` variables that many sites set.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::slurm::line::{TASK, quote, text, wrap};
use crate::slurm::{CommandLine, Options};

/// Seconds before its time limit at which a task is told to stop. It has nothing left to save, and
/// Slurm may be up to a minute early.
const WARNING: u32 = 20;

/// The folder beside a run's output, with its tasks' files and logs. All jobs must be able to reach it.
#[derive(Clone, Debug)]
pub struct Folder(String);

impl Folder {
    /// The one for this output.
    pub fn beside(output: &Path) -> Result<Self> {
        let output = std::path::absolute(output)?;
        // However the output is spelt, its jobs have one name.
        let parent = output.parent().and_then(|parent| parent.canonicalize().ok());
        let output = parent.zip(output.file_name()).map_or(output.clone(), |(parent, name)| parent.join(name));
        Ok(Self(text(output.as_os_str())? + ".shares"))
    }

    /// Its absolute path.
    pub fn path(&self) -> &str {
        &self.0
    }

    /// A file in it.
    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.0)
    }

    /// The running task's file of this kind.
    pub fn share(&self, extension: &str) -> String {
        self.file(&format!("share-{TASK}.{extension}"))
    }

    fn job_name(&self) -> String {
        format!("kernelseer-{:.8x}", Sha256::digest(&self.0))
    }
}

/// An array of tasks, and the job that follows it.
#[derive(Clone, Debug)]
pub struct Round {
    /// What each task runs. Run again, it must resume; stopped early, it must end by a signal.
    pub measure: CommandLine,
    /// What merges the tasks' files. Run again, it must add nothing twice.
    pub merge: CommandLine,
}

/// All jobs of a run.
#[derive(Clone, Debug)]
pub struct Chain<'a> {
    /// What the user asks of Slurm.
    pub options: &'a Options,
    /// Where the tasks write.
    pub folder: Folder,
    /// Tasks in each array.
    pub tasks: u16,
    /// Whether the tasks measure, as opposed to replaying.
    pub needs_gpu: bool,
    /// Something short to run before any job is submitted.
    pub first: Option<CommandLine>,
    /// One after another.
    pub rounds: Vec<Round>,
}

/// A job in the queue.
#[derive(Debug, Serialize)]
struct Job {
    id: u64,
    what: String,
}

/// What was submitted.
#[derive(Debug, Serialize)]
pub struct Submission {
    job_name: String,
    folder: String,
    tasks: u16,
    jobs: Vec<Job>,
}

impl Submission {
    /// As the user reads it.
    pub fn lines(&self) -> Vec<String> {
        let Self { job_name, folder, jobs, .. } = self;
        let jobs = jobs.iter().map(|Job { id, what }| format!("Submitted job {id}: {what}."));
        jobs.chain([
            format!("The tasks' files and all logs are in {folder}."),
            format!("squeue --name={job_name} shows the jobs, and scancel --name={job_name} ends them."),
        ])
        .collect()
    }
}

impl Chain<'_> {
    /// A call of the script's `submit`, with a job that runs `command` and then `ending`.
    fn job(&self, what: &str, mut options: Vec<String>, log: &str, command: &CommandLine, ending: &str) -> String {
        let is_task = log.contains(TASK);
        let mut body = String::from("#!/bin/bash\n");
        // The last task's SLURM_JOB_ID is that of the whole array.
        body += if is_task {
            "task=$SLURM_ARRAY_TASK_ID\nself=${SLURM_ARRAY_JOB_ID}_$task\n"
        } else {
            "self=$SLURM_JOB_ID\n"
        };
        // A backslash turns off Slurm's %a. Otherwise Slurm opens the log, and adds why a job ended.
        let pattern = if log.contains('\\') { "/dev/null".into() } else { log.replace('%', "%%").replace(TASK, "%a") };
        if pattern == "/dev/null" {
            body += &format!("exec >>{} 2>&1\n", quote(log));
        }
        body += &format!("max_requeues={}\ntrap 'kill $! 2>/dev/null' USR1 TERM\n", self.options.max_requeues);
        body += &format!("{} &\nwait $!\n{}{ending}", command.in_bash(), include_str!("requeue.sh"));
        // A path may hold any line.
        let mut end = String::from("END");
        while body.contains(&end) {
            end.push('_');
        }
        options.splice(0..0, [quote(what), quote(&format!("--output={pattern}"))]);
        format!("\n{} <<'{end}'\n{body}{end}\n", wrap(["submit".into()].into_iter().chain(options)))
    }

    /// The script. It prints a line for each job that it submits, and its jobs run in the present folder.
    pub fn script(&self) -> Result<String> {
        let Self { folder, tasks, .. } = self;
        let here = text(std::env::current_dir()?.as_os_str())?;
        let mut script = format!(
            "#!/bin/bash\n# Run this with bash. It submits the jobs of one `kernelseer tune`, which may be run again to resume.\n\
             set -eu\ncd {}\nname={}\nfolder={}\n{}",
            quote(&here),
            folder.job_name(),
            quote(folder.path()),
            include_str!("submit.sh")
        );
        script.extend(self.first.iter().map(|first| format!("\n{} >&2\n", first.in_bash())));

        let [for_tasks, for_merging] = self
            .options
            .for_sbatch(self.needs_gpu)
            .map(|options| Vec::from_iter(options.iter().map(|word| quote(word))));
        let done = quote(&folder.share("done"));
        let roll_call = format!(
            "for task in {{1..{tasks}}}; do\n    [[ -e {done} ]] && continue\n    \
             echo \"Task $task did not finish; its log says why. Submitting again resumes it.\" >&2\n    \
             status=1\ndone\nexit \"$status\"\n"
        );
        for (index, Round { measure, merge }) in self.rounds.iter().enumerate() {
            let is_last = index + 1 == self.rounds.len();
            let round = if self.rounds.len() > 1 { format!("round {}, ", index + 1) } else { String::new() };
            let mut array = vec![format!("--array=1-{tasks}"), format!("--signal=B:USR1@{WARNING}")];
            if index > 0 {
                array.extend(["--dependency=afterok:\"$job\"", "--kill-on-invalid-dep=yes"].map(String::from));
            }
            let (what, ending) =
                (format!("{round}tasks 1-{tasks}"), if is_last { format!("touch {done}\n") } else { String::new() });
            script += &self.job(&what, [array, for_tasks.clone()].concat(), &folder.share("log"), measure, &ending);
            // Whatever becomes of a task, the others' measurements are worth having.
            let after = [vec!["--dependency=afterany:\"$job\"".into()], for_merging.clone()].concat();
            let (what, ending) =
                if is_last { ("merge and write the results", &*roll_call) } else { ("merge for the next round", "") };
            script += &self.job(&format!("{round}{what}"), after, &folder.file("merge.log"), merge, ending);
        }
        Ok(script)
    }

    /// Runs the script. What Slurm objects to goes to standard error.
    pub fn submit(&self) -> Result<Submission> {
        let (script, mut version) = (self.script()?, Command::new("sbatch"));
        version
            .arg("--version")
            .output()
            .context("cannot run sbatch; --print-script needs no Slurm, and --shard serves other schedulers")?;
        let mut bash =
            Command::new("bash").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run bash")?;
        // If it does not read to the end, its status says so.
        let _ = bash.stdin.take().map(|mut input| input.write_all(script.as_bytes()));
        let output = bash.wait_with_output()?;
        ensure!(output.status.success(), "no job was submitted");
        let job = |line: &str| {
            line.split_once(' ').and_then(|(id, what)| Some(Job { id: id.parse().ok()?, what: what.into() }))
        };
        let jobs = String::from_utf8_lossy(&output.stdout).lines().filter_map(job).collect();
        Ok(Submission { job_name: self.folder.job_name(), folder: self.folder.path().into(), tasks: self.tasks, jobs })
    }
}
