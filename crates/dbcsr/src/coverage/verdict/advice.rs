//! The next commands and settings, each with its cost.

use std::path::{Path, PathBuf};

use kernelseer_core::shell;
use kernelseer_core::table::{counted, percent};
use serde::Serialize;

use super::findings::{Backend, Findings, Rebuild};
use crate::coverage::placement::Place;
use crate::install::tree::place_of_table;
use crate::kernel::MAX_DIMENSION;

/// DBCSR's default of `N_SIZE_MNK_STACKS`.
const USUAL_SIZES: u32 = 3;
/// DBCSR numbers its stacks in a signed byte, and aborts with more sizes.
const MOST_SIZES: u32 = 5;

/// What `coverage` was given, for the commands that it proposes.
pub struct Inputs<'a> {
    pub logs: &'a [PathBuf],
    pub table: Option<&'a Path>,
    /// The name of DBCSR's table for the GPU.
    pub dbcsr_file: String,
    /// Whether `predict` would give any shape another entry than the table has.
    pub has_new_entries: bool,
    /// Whether predicted entries clearly beat some of the table's autotuned ones.
    pub beats_tuned: bool,
}

impl Inputs<'_> {
    /// Whether the run had entries, and no table says which.
    pub(super) fn lack_entries_of(&self, findings: &Findings) -> bool {
        self.table.is_none() && findings.placement.fraction(Place::GpuEntry) > 0.0
    }

    /// The user has to say where DBCSR's source is.
    fn table_in_source(&self) -> String {
        format!("PATH_TO_DBCSR/{}", place_of_table(&self.dbcsr_file))
    }

    fn predict_command(&self) -> String {
        let logs: Vec<String> = self.logs.iter().map(shell::path).collect();
        let table = self.table.map_or(self.table_in_source(), shell::path);
        let replace = if self.beats_tuned { " --replace-tuned" } else { "" };
        format!(
            "kernelseer predict --shapes-from {} --merge {table}{replace} -o new_{}",
            logs.join(" "),
            self.dbcsr_file
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run,
    MoreStacks,
    FewerBlockSizes,
    InstallTable,
    PredictTable,
    NameTable,
    NoSorting,
    NoDensification,
    WholeLog,
    SeparateLogs,
}

/// One thing to do.
#[derive(Debug, Serialize)]
pub struct Step {
    pub action: Action,
    pub text: String,
    /// A command line, or a setting.
    pub command: Option<String>,
    pub cost: Option<String>,
}

impl Step {
    fn new(action: Action, text: impl Into<String>) -> Self {
        Self { action, text: text.into(), command: None, cost: None }
    }

    fn by(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    fn at_cost(self, cost: impl Into<String>) -> Self {
        Self { cost: Some(cost.into()), ..self }
    }
}

/// In the order to take them: a log with other stacks has other shapes, which a table then has to cover.
pub fn steps(findings: &Findings, inputs: &Inputs) -> Vec<Step> {
    if findings.multiplication_is_negligible() {
        return Vec::new();
    }
    if findings.backend == Backend::Both {
        return vec![Step::new(Action::SeparateLogs, "Give the GPU runs' logs without those of the CPU runs.")];
    }
    let steps = [
        for_excerpt(findings),
        for_run(findings),
        for_densification(findings),
        for_mixed_stacks(findings),
        for_unused_entries(findings, inputs),
        for_table(findings, inputs),
        for_sorting(findings),
    ];
    steps.into_iter().flatten().collect()
}

fn for_excerpt(findings: &Findings) -> Option<Step> {
    let text = "Give the whole output of a finished run, with the timing report that CP2K prints by default.";
    (findings.timing.is_none() || findings.backend == Backend::Unknown).then(|| Step::new(Action::WholeLog, text))
}

fn for_run(findings: &Findings) -> Option<Step> {
    let gain = if findings.backend == Backend::Gpu {
        "With a CUDA build, first try this. It needs no rebuild, and moves mixed stacks and the sort to the GPU too"
    } else {
        "With a CUDA build, this puts mixed stacks on the GPU, and needs no table"
    };
    let text = if findings.has_large_blocks {
        format!("{gain}. This run has blocks above {MAX_DIMENSION}, and any stack with one is left to DBCSR:")
    } else {
        format!("{gain}:")
    };
    findings.run_may_gain().then(|| Step::new(Action::Run, text).by("kernelseer run -- cp2k.psmp -i INPUT"))
}

fn for_densification(findings: &Findings) -> Option<Step> {
    let text = "To see the shapes of a GPU run, repeat this one without merging blocks:";
    let applies = findings.settings.densified && findings.backend != Backend::Gpu;
    applies.then(|| Step::new(Action::NoDensification, text).by("export DBCSR_MM_DENSE=0"))
}

fn for_mixed_stacks(findings: &Findings) -> Option<Step> {
    if !findings.mixed_stacks_may_matter() {
        return None;
    }
    let sizes = findings.settings.sizes_with_stacks.unwrap_or(USUAL_SIZES);
    if sizes >= MOST_SIZES {
        let text = format!(
            "N_SIZE_MNK_STACKS is at its limit of {MOST_SIZES}. Only basis sets with fewer different numbers of \
             functions an atom would shrink the mixed stacks."
        );
        return Some(Step::new(Action::FewerBlockSizes, text));
    }
    let stacks = |sizes: u32| sizes.pow(3) + 1;
    let text = format!(
        "Give {MOST_SIZES} block sizes stacks of their own instead of {sizes}, then run coverage on the new log. \
         In &GLOBAL &DBCSR:"
    );
    let cost = format!(
        "each thread holds {} stacks instead of {}, and on a GPU each rank compiles every new shape once.",
        stacks(MOST_SIZES),
        stacks(sizes)
    );
    Some(Step::new(Action::MoreStacks, text).by(format!("N_SIZE_MNK_STACKS {MOST_SIZES}")).at_cost(cost))
}

fn may_rebuild(findings: &Findings) -> bool {
    findings.backend == Backend::Gpu && findings.rebuild() != Rebuild::No
}

fn for_unused_entries(findings: &Findings, inputs: &Inputs) -> Option<Step> {
    let unused = findings.unused_entries;
    let table = inputs.table.filter(|_| unused.shapes > 0 && may_rebuild(findings))?;
    let text = format!(
        "{} has entries for {} ({} of the flops) that ran without one. \
         If DBCSR was built with another table, build it with this one.",
        table.display(),
        counted(unused.shapes, "shape"),
        percent(unused.flops_fraction)
    );
    Some(Step::new(Action::InstallTable, text))
}

fn for_table(findings: &Findings, inputs: &Inputs) -> Option<Step> {
    let predict = |text: &str| Step::new(Action::PredictTable, text).by(inputs.predict_command());
    if !inputs.has_new_entries {
        return None;
    }
    if may_rebuild(findings) {
        let text = "Predict a table, build DBCSR with it, and compare the two runs with `kernelseer diff`:";
        return Some(predict(text).at_cost("a build of DBCSR, and linking CP2K again."));
    }
    if findings.backend != Backend::Gpu {
        return Some(predict("For a GPU build, give these shapes entries:"));
    }
    let text = "The log does not say which entries it had. To see whether predicted ones beat them, add:";
    inputs
        .lack_entries_of(findings)
        .then(|| Step::new(Action::NameTable, text).by(format!("--table {}", inputs.table_in_source())))
}

fn for_sorting(findings: &Findings) -> Option<Step> {
    let text = "Try a run without the host's sort of each stack, and compare the two with `kernelseer diff`:";
    let cost = "kernels are slower on unsorted stacks, so it can lose where the GPU is the limit.";
    let step = Step::new(Action::NoSorting, text).by("export DBCSR_ACCDRV_STACK_SORT=0").at_cost(cost);
    findings.sorting_matters().then_some(step)
}
