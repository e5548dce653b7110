//! What a run is to do, with all inputs read and checked. No GPU is needed up to here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelseer_core::Budget;

use crate::formats::t1::Problem;
use crate::inputs::{ask_for_device, device_named_after, read_model, read_unscreened};
use crate::model::Model;
use crate::results::{Objective, ObjectiveChoice, RecordedRun, Results};
use crate::space::{Candidates, Config, Size};
use crate::table::{Table, TableOptions};

/// The budget that covers every candidate.
pub const WHOLE_SPACE: Budget = Budget::Measurements(usize::MAX);

/// What the user asks of a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The model to start from.
    pub model: Option<PathBuf>,
    /// Without one, that of the T1 file holds.
    pub budget: Option<Budget>,
    /// The recording that takes the place of a GPU.
    pub replay: Option<PathBuf>,
    /// The GPU of a recording that names none.
    pub device: Option<String>,
    /// The problem size of a recording that has none.
    pub size: Option<Size>,
    /// The cache to write or continue.
    pub output: Option<PathBuf>,
    /// The table to write at the end.
    pub table: Option<TableOptions>,
    /// What is optimised.
    pub objective: ObjectiveChoice,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Options {
    /// The budget, which is never more than there are candidates.
    fn budget_for(&self, problem: Option<&Problem>, candidates: &Candidates) -> Result<Budget> {
        let budget = self.budget.or_else(|| problem?.budget(candidates));
        let budget = budget.context("say how much to measure, such as --budget 50 or --budget 10m")?;
        match (budget, candidates.count()) {
            (Budget::Measurements(limit), Some(count)) => Ok(Budget::Measurements(limit.min(count))),
            (WHOLE_SPACE, None) => bail!("this space is too large to measure all of it"),
            _ => Ok(budget),
        }
    }

    /// The model for a kernel that the file `subject` is about.
    fn model_for(&self, kernel: &Results, subject: &Path) -> Result<Option<Model>> {
        self.model.as_ref().map(|path| read_model(path, &kernel.kernel, &kernel.names, subject)).transpose()
    }

    /// The GPU of a recording that names none.
    fn device_of(&self, recording: &Path) -> Result<String> {
        if let Some(device) = &self.device {
            return Ok(device.clone());
        }
        ensure!(self.output.is_none() && self.table.is_none(), ask_for_device(recording));
        // Where nothing is stored under the name, it only weighs the model's runs.
        let stem = device_named_after(recording);
        log::info!("{}. For this replay it is {stem}.", ask_for_device(recording));
        Ok(stem)
    }
}

/// Where the values come from.
pub(super) enum Source {
    Live { problem: Problem, default: Config },
    Replay { recording: RecordedRun, problem: Option<Problem> },
}

/// A run that is ready to start.
pub struct Plan {
    pub(super) options: Options,
    pub(super) source: Source,
    /// The kernel and its parameters, without a run.
    pub(super) kernel: Results,
    pub(super) objective: Objective,
    pub(super) candidates: Candidates,
    pub(super) model: Option<Model>,
    pub(super) budget: Budget,
}

/// The kernel of a cache or a T4 file, in the problem's order of parameters, and its one run.
fn read_recording(path: &Path, problem: Option<&Problem>) -> Result<Results> {
    let name = path.display();
    let mut results = read_unscreened(path)?.results;
    let is_replayable = results.only_run().is_some_and(|run| !run.winners_only);
    ensure!(is_replayable, "{name}: it holds only winners; a replay needs a cache or a T4 file");
    if let Some(problem) = problem {
        problem.align(&mut results, path)?;
        if results.kernel.is_empty() {
            results.kernel = problem.kernel().into();
        } else if results.kernel != problem.kernel() && !problem.kernel().is_empty() {
            log::warn!("{name} has the kernel {}, and the T1 file {}.", results.kernel, problem.kernel());
        }
    }
    Ok(results)
}

impl Plan {
    /// Reads the inputs. Only a replay can do without a `problem`.
    pub fn new(options: Options, problem: Option<Problem>) -> Result<Self> {
        match options.replay.clone() {
            Some(recording) => Self::replay(options, &recording, problem),
            None => Self::live(options, problem.context("--problem names the kernel")?),
        }
    }

    fn live(options: Options, problem: Problem) -> Result<Self> {
        let objective = Objective::time();
        let candidates = problem.candidates()?;
        let mut kernel = Results::new(problem.kernel(), &problem.space.names, &objective);
        kernel.values = problem.space.values.clone();
        let wanted = kernel.objective(&options.objective)?;
        ensure!(wanted == objective, "a live run measures time; other objectives can be replayed");
        let budget = options.budget_for(Some(&problem), &candidates)?;
        let default = problem.default_among(&candidates)?;
        let model = options.model_for(&kernel, &problem.path)?;
        Ok(Self { options, source: Source::Live { problem, default }, kernel, objective, candidates, model, budget })
    }

    fn replay(options: Options, path: &Path, problem: Option<Problem>) -> Result<Self> {
        let name = || path.display().to_string();
        let mut kernel = read_recording(path, problem.as_ref())?;
        let model = options.model_for(&kernel, path)?;
        let choice = match &model {
            Some(model) if !options.objective.is_given() => ObjectiveChoice::from(&model.about.objective),
            _ => options.objective.clone(),
        };
        kernel.screen(&choice, name());
        let objective = kernel.objective(&choice).with_context(name)?;

        let mut recording = kernel.take_only_run().expect("a recording is one run");
        if !recording.has_device() {
            recording.device = options.device_of(path)?;
        }
        if !recording.size.is_known() {
            let of_problem = problem.as_ref().map(|problem| &problem.size);
            recording.size = options.size.as_ref().or(of_problem).cloned().unwrap_or_default();
        }
        let problem = problem.map(|problem| problem.at(&recording.size)).transpose()?;
        let candidates = match &problem {
            Some(problem) => problem.candidates_among(recording.configs()),
            None => Candidates::within_thread_limit(&kernel.names, recording.configs()),
        };
        let candidates = candidates.with_context(name)?;
        let budget = options.budget_for(problem.as_ref(), &candidates)?;
        let is_count = matches!(budget, Budget::Measurements(_));
        ensure!(is_count, "a replay takes no time; give --budget a number of measurements");
        if let Some(problem) = &problem {
            kernel.values = problem.space.values.clone();
        }
        let source = Source::Replay { recording, problem };
        Ok(Self { options, source, kernel, objective, candidates, model, budget })
    }

    /// What a replay answers from.
    pub(super) fn recording(&self) -> Option<&RecordedRun> {
        match &self.source {
            Source::Live { .. } => None,
            Source::Replay { recording, .. } => Some(recording),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.recording().is_none()
    }

    /// The table that is asked for, checked as far as it can be before the work.
    pub(super) fn open_table(&self) -> Result<Option<Table<'_>>> {
        self.options.table.as_ref().map(|table| table.open(&self.kernel, &self.objective)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{problem, t1};

    #[test]
    fn the_budget_is_the_users_or_the_files_and_ends_with_the_space() {
        let mut file = t1("range(100)", &["x < 50"]);
        let budget = |budget, file: &_| {
            Plan::new(Options { budget, ..Options::default() }, Some(problem(file))).map(|plan| plan.budget)
        };
        assert_eq!(budget(Some(WHOLE_SPACE), &file).unwrap(), Budget::Measurements(50));
        assert!(budget(None, &file).unwrap_err().to_string().starts_with("say how much to measure"));
        file["Budget"] = json!([{"Type": "ConfigurationFraction", "BudgetValue": 0.25}]);
        assert_eq!(budget(None, &file).unwrap(), Budget::Measurements(13));
        assert_eq!(budget(Some(Budget::Measurements(7)), &file).unwrap(), Budget::Measurements(7));
    }
}
