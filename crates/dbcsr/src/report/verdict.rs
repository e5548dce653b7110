//! Whether a reviewer can take the table, and if not, why.

use std::collections::BTreeSet;

use kernelseer_core::page::{Block, Section, Tone};
use kernelseer_core::table::counted;

use super::facts::Evidence;
use super::material::Material;
use super::runs::Run;
use crate::kernel::{KernelSet, Shape};

/// If so many entries are right, then with 95% confidence fewer than a tenth of all are wrong (the rule of three).
const LEAST_SAMPLE: usize = 30;

pub(super) fn section(evidence: &Evidence, material: &Material) -> Section {
    let (tone, headline) = headline(evidence, material);
    Section::brief("Verdict", vec![Block::Headline(tone, headline), Block::Facts(evidence.facts(material))])
}

fn headline(evidence: &Evidence, material: &Material) -> (Tone, String) {
    let faults = faults(evidence);
    if !faults.is_empty() {
        return (Tone::Bad, format!("Do not use it: {}.", faults.join("; ")));
    }
    if evidence.changes.as_ref().is_some_and(|changes| changes.new_entries() == 0 && changes.lost.is_empty()) {
        return (Tone::Good, "It changes no kernel.".into());
    }
    let checked = new_entries_run(evidence, material);
    let only_loses = evidence.changes.as_ref().is_some_and(|changes| changes.new_entries() == 0);
    if checked == 0 && !only_loses {
        let were_compiled = evidence.compiled.iter().any(|compiled| compiled.sampled > 0);
        let but = if were_compiled { "a sample compiles, but " } else { "" };
        return (Tone::Doubtful, format!("Not ready: {but}none of its new entries has run on a GPU."));
    }
    let doubts = doubts(evidence, material, checked);
    if doubts.is_empty() {
        (Tone::Good, "Ready to use: every sampled entry is right, and none is slower on realistic stacks.".into())
    } else {
        (Tone::Doubtful, format!("Look closer: {}.", doubts.join("; ")))
    }
}

/// What rules the table out.
fn faults(evidence: &Evidence) -> Vec<String> {
    let failed_on_gpu = evidence.runs.iter().flat_map(|run| &run.failures).filter(|failed| failed.rival.is_none());
    let counts = [
        (evidence.changes.as_ref().map_or(0, |changes| changes.problems.len()), "kernelseer check finds", "problem"),
        (evidence.compiled.iter().map(|compiled| compiled.failures.len()).sum(), "the compiler refuses", "kernel"),
        (failed_on_gpu.count(), "the GPU gave a failure or a wrong result for", "kernel"),
    ];
    let found = counts.into_iter().filter(|(count, ..)| *count > 0);
    found.map(|(count, subject, noun)| format!("{subject} {}", counted(count, noun))).collect()
}

/// The shapes whose entry is not the old one, and was right on a GPU.
fn new_entries_run(evidence: &Evidence, material: &Material) -> usize {
    let right = evidence.runs.iter().flat_map(Run::right);
    let new = right.filter(|(shape, entry)| material.old_entry(*shape) != Some(entry.configuration));
    new.map(|(shape, _)| shape).collect::<BTreeSet<Shape>>().len()
}

/// What a reviewer has to weigh, or to ask for. `checked` new entries have run.
fn doubts(evidence: &Evidence, material: &Material, checked: usize) -> Vec<String> {
    let mut doubts = Vec::new();
    let mut slower = BTreeSet::new();
    for run in &evidence.runs {
        for workload in run.judged() {
            slower.extend(run.present_contests().flat_map(|contest| contest.slower(workload)));
        }
    }
    if !slower.is_empty() {
        doubts.push(format!("it is slower for {}, on at least one workload", counted(slower.len(), "sampled shape")));
    }
    if let Some(changes) = &evidence.changes {
        if !changes.lost.is_empty() {
            doubts.push(format!("it drops the entry of {}", counted(changes.lost.len(), "shape")));
        }
        if checked < changes.new_entries().min(LEAST_SAMPLE) {
            doubts.push(format!("only {checked} of its new entries ran"));
        }
        let timed = || evidence.runs.iter().flat_map(Run::present_contests).flat_map(|contest| &contest.pairs);
        if changes.replaced > 0 && !timed().any(|pair| material.old_entry(pair.shape).is_some()) {
            doubts.push("no replaced entry was timed against the old one".into());
        }
        if changes.from_generic > 0 && !timed().any(|pair| material.old_entry(pair.shape).is_none()) {
            doubts.push("no added entry was timed against the generic kernel".into());
        }
    }
    doubts.extend(doubts_about_conditions(&evidence.runs, material).into_iter().map(String::from));
    doubts
}

/// The ways in which all runs differ from the table's use.
fn doubts_about_conditions(runs: &[Run], material: &Material) -> Vec<&'static str> {
    let runs: Vec<&Run> = runs.iter().filter(|run| !run.entries.is_empty()).collect();
    let holds_for_all = |test: &dyn Fn(&Run) -> bool| !runs.is_empty() && runs.iter().all(|run| test(run));
    let conditions = [
        (holds_for_all(&|run| !has_its_kernels(run)), "it ran on other kernels than DBCSR's"),
        (holds_for_all(&|run| run.workload().is_lone_random()), "it ran on no realistic stacks"),
        (
            holds_for_all(&|run| !run.validation.setup.device.limits.resembles(&material.device.limits)),
            "it ran on another GPU",
        ),
    ];
    conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt).collect()
}

/// Whether the entries ran on the kernels that they are for: a table's on DBCSR's, and a kernel list's on ours.
fn has_its_kernels(run: &Run) -> bool {
    let set = &run.validation.setup.kernel_set;
    set.name == KernelSet::DBCSR || set.is_tensor()
}
