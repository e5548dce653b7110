//! `check`: whether a file can be read, and whether its configurations are allowed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kernelseer_core::files::start_of;
use serde::Serialize;

use crate::formats::t1::Problem;
use crate::formats::{Contents, Format, is_problem};
use crate::inputs::read_file;
use crate::results::{ObjectiveChoice, Results};
use crate::space::{NamedConfig, Work, describe, thread_objection};

/// The text only counts the objections beyond so many, so that its last line stays on the screen. JSON has all.
const MAX_SHOWN: usize = 20;

/// What a file holds, and what is wrong with it.
#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(skip)]
    file: PathBuf,
    #[serde(flatten)]
    contents: Checked,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Checked {
    Problem {
        /// Always `t1`.
        format: &'static str,
        kernel: String,
        parameters: Vec<String>,
        combinations: f64,
        /// Those that are allowed, unless they are too many to list.
        configurations: Option<usize>,
        default_configuration: NamedConfig,
    },
    Results {
        format: Format,
        kernel: String,
        parameters: Vec<String>,
        /// Pairs of GPU and size.
        runs: usize,
        entries: usize,
        failures: usize,
        unfinished: bool,
        #[serde(rename = "problems")]
        objections: Vec<String>,
    },
}

impl Summary {
    /// Whether every configuration that ran is allowed.
    pub fn passed(&self) -> bool {
        match &self.contents {
            Checked::Problem { .. } => true,
            Checked::Results { objections, .. } => objections.is_empty(),
        }
    }

    /// Whether the file is a T1 file.
    pub fn is_problem(&self) -> bool {
        matches!(self.contents, Checked::Problem { .. })
    }

    /// For the terminal.
    pub fn lines(&self) -> Vec<String> {
        let file = self.file.display();
        match &self.contents {
            Checked::Problem { parameters, combinations, configurations, .. } => {
                let allowed = match configurations {
                    Some(count) => format!("{count} of them allowed"),
                    None => "too many to list, so they are sampled".into(),
                };
                vec![format!("{file}: {} parameters, {combinations} combinations, {allowed}.", parameters.len())]
            }
            Checked::Results { format, runs, entries, failures, unfinished, objections, .. } => {
                let state = if *unfinished { "unfinished " } else { "" };
                let mut lines: Vec<String> = objections.iter().take(MAX_SHOWN).cloned().collect();
                lines.push(format!(
                    "{file}: {state}{format}, {entries} entries for {runs} pairs of GPU and size, \
                     {failures} failed, {} not allowed.",
                    objections.len()
                ));
                lines
            }
        }
    }
}

fn check_problem(problem: &Problem) -> Result<Checked> {
    let candidates = problem.candidates()?;
    let default = problem.default_among(&candidates).with_context(|| problem.file_name())?;
    Ok(Checked::Problem {
        format: "t1",
        kernel: problem.kernel().into(),
        parameters: problem.space.names.clone(),
        combinations: problem.space.combinations(),
        configurations: candidates.count(),
        default_configuration: NamedConfig::new(&problem.space.names, &default),
    })
}

/// A line for each configuration that ran, and that the problem forbids, or without one, the thread limit.
fn objections(results: &Results, problem: Option<&Problem>) -> Result<Vec<String>> {
    let mut work = Work::of_pass(results.entries().count());
    let mut lines = Vec::new();
    for run in &results.runs {
        let problem = problem.map(|problem| problem.at(&run.size)).transpose()?;
        for entry in run.entries.iter().filter(|entry| entry.failure.is_none()) {
            let objection = match &problem {
                Some(problem) => {
                    problem.space.objection_within(&entry.config, &mut work).with_context(|| problem.file_name())?
                }
                None => thread_objection(&results.names, &entry.config),
            };
            if let Some(objection) = objection {
                let config = describe(&results.names, &entry.config);
                lines.push(format!("{} at {}, {config}: {objection}", run.device, run.size));
            }
        }
    }
    Ok(lines)
}

fn check_results(file: &Path, problem: Option<&Path>) -> Result<Checked> {
    let Contents { format, mut results, is_unfinished, .. } = read_file(file, &ObjectiveChoice::default())?;
    let problem = problem.map(|path| Problem::read(path, None)).transpose()?;
    if let Some(problem) = &problem {
        problem.align(&mut results, file)?;
    }
    Ok(Checked::Results {
        format,
        runs: results.runs.len(),
        entries: results.entries().count(),
        failures: results.entries().filter(|entry| entry.failure.is_some()).count(),
        unfinished: is_unfinished,
        objections: objections(&results, problem.as_ref())?,
        kernel: results.kernel,
        parameters: results.names,
    })
}

/// Checks a T1 file, or a file of results against the T1 file at `problem`.
pub fn check(file: &Path, problem: Option<&Path>) -> Result<Summary> {
    let contents = if is_problem(&start_of(file)?) {
        check_problem(&Problem::read(file, None)?)?
    } else {
        check_results(file, problem)?
    };
    Ok(Summary { file: file.into(), contents })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{failed, problem, results, run, t1, timed};

    #[test]
    fn each_run_is_checked_at_its_own_size_and_failures_are_passed_over() {
        let entries = || vec![timed(&[2], 1.0), timed(&[4], 1.0), failed(&[5])];
        let results = results(vec![run("A", 8, entries()), run("A", 6, entries())]);
        let problem = problem(&t1("range(1, 9)", &["ProblemSize[0] % x == 0"]));
        assert_eq!(objections(&results, Some(&problem)).unwrap(), ["A at 6, x=4: it breaks `ProblemSize[0] % x == 0`"]);
    }

    #[test]
    fn without_a_problem_only_the_thread_limit_counts() {
        let entries = vec![timed(&[1024], 1.0), timed(&[2048], 1.0)];
        let results = Results { names: vec!["block_size_x".into()], ..results(vec![run("A", 8, entries)]) };
        let expected = "A at 8, block_size_x=2048: its block has 2048 threads, more than 1024";
        assert_eq!(objections(&results, None).unwrap(), [expected]);
    }
}
