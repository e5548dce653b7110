//! The facts below a verdict: what moves, what it gains and loses, what was checked, and what the build costs.

use kernelseer_core::page::Fact;
use kernelseer_core::stats::geometric_mean;
use kernelseer_core::table::{counted, grouped};

use super::changes::Changes;
use super::material::Material;
use super::runs::{Compiled, Contest, Run};
use crate::gain::SLOWER_BELOW;
use crate::install::build_cost;
use crate::kernel::{Shape, StackKind, Workload, generic_kernel};

/// All that is known of the table.
pub(super) struct Evidence<'a> {
    /// `None` without a table.
    pub changes: Option<Changes>,
    pub runs: Vec<Run<'a>>,
    pub compiled: Vec<Compiled<'a>>,
    /// What the model expects of each entry that takes the place of another GPU kernel, the lowest first.
    pub estimated_gains: Vec<(Shape, f64)>,
}

impl Evidence<'_> {
    pub fn facts(&self, material: &Material) -> Vec<Fact> {
        let facts = [
            ("Shapes", self.changes.as_ref().map(|changes| shapes(changes, material)).unwrap_or_default()),
            ("Gain", self.gains(material)),
            ("Slower", self.losses()),
            ("Checked", self.checks(material)),
            ("Build", build(material)),
        ];
        let known = facts.into_iter().filter(|(_, sentences)| !sentences.is_empty());
        known.map(|(subject, sentences)| Fact { subject, sentences }).collect()
    }

    fn gains(&self, material: &Material) -> Vec<String> {
        let mut sentences: Vec<String> = self.runs.iter().flat_map(measured_gains).collect();
        if sentences.is_empty() {
            sentences.push("None was measured.".into());
        }
        let ratios: Vec<f64> = self.estimated_gains.iter().map(|(_, gain)| *gain).collect();
        if let Some(mean) = geometric_mean(&ratios) {
            let all = counted(ratios.len(), "shape");
            sentences.push(format!("Estimated: {mean:.2}x for all that change their GPU kernel ({all})."));
            sentences.extend(weakness(material).map(String::from));
        }
        if sentences.len() > 1 {
            sentences.push("These are kernel times. A whole run gains less.".into());
        }
        if self.changes.as_ref().is_some_and(|changes| changes.from_cpu > 0) {
            sentences.push("Shapes that leave the CPU are not counted, since it was not timed.".into());
        }
        sentences
    }

    fn losses(&self) -> Vec<String> {
        let of_run = |run| Run::present_contests(run).flat_map(|contest| measured_losses(run, contest));
        let mut sentences: Vec<String> = self.runs.iter().flat_map(of_run).collect();
        if let Some((shape, worst)) = self.estimated_gains.first() {
            let slower = self.estimated_gains.iter().filter(|(_, gain)| *gain < SLOWER_BELOW).count();
            let all = grouped(self.estimated_gains.len());
            sentences.push(format!(
                "Estimated: {} of {all}. The least speed-up is {worst:.2}x, for {shape}.",
                grouped(slower)
            ));
        }
        let lost = self.changes.iter().flat_map(|changes| &changes.lost);
        let (to_generic, to_cpu): (Vec<Shape>, Vec<Shape>) = lost.partition(|shape| generic_kernel(**shape).is_some());
        for (shapes, place) in [(to_cpu, "the CPU"), (to_generic, "the generic kernel")] {
            if let Some(first) = shapes.first() {
                sentences.push(format!("Back to {place}: {}, such as {first}.", counted(shapes.len(), "shape")));
            }
        }
        sentences
    }

    fn checks(&self, material: &Material) -> Vec<String> {
        let mut sentences: Vec<String> = self.changes.iter().map(|changes| legality(changes, material)).collect();
        for compiled in &self.compiled {
            sentences.extend(compiled_only(compiled));
        }
        for run in &self.runs {
            sentences.extend(ran(run));
        }
        if self.runs.iter().all(|run| run.entries.is_empty()) {
            sentences.push("Nothing in this report was run on a GPU.".into());
        }
        sentences
    }
}

/// Why the estimates may be far off.
fn weakness(material: &Material) -> Option<&'static str> {
    let about = &material.estimator.model.about;
    if !about.knows(&material.device.limits) {
        Some("That is rough, since the model has no data of this GPU.")
    } else if about.measurements == 0 && about.prior.is_none() {
        Some("That is rough, since the model knows only tuned entries, and no time of a slower kernel.")
    } else {
        None
    }
}

fn shapes(changes: &Changes, material: &Material) -> Vec<String> {
    let [from_cpu, from_generic, replaced, autotuned, unchanged, lost] = [
        changes.from_cpu,
        changes.from_generic,
        changes.replaced,
        changes.replaced_autotuned,
        changes.unchanged,
        changes.lost.len(),
    ]
    .map(grouped);
    let of_old = match material.against {
        Some(old) => format!(
            "Entries of {}: {unchanged} kept, {replaced} replaced ({autotuned} of them autotuned), {lost} dropped.",
            old.name()
        ),
        None => "That is beside an empty table; --against names the present one.".into(),
    };
    vec![
        format!("Moved from the CPU to the GPU: {from_cpu}. From the generic kernel to their own: {from_generic}."),
        of_old,
    ]
}

/// How near its stacks are to those of a user's run.
fn stacks_of(workload: Workload) -> String {
    let kind = match workload.kind {
        StackKind::Recorded => "recorded stacks",
        StackKind::Generated => "realistic stacks",
        StackKind::Random => "unrealistic, random stacks",
    };
    let size = counted(workload.stack_size as usize, "product");
    format!("{kind} of {size} and {}", counted(workload.streams.into(), "stream"))
}

fn measured_gains(run: &Run) -> Vec<String> {
    let of_contest = |contest: &Contest| {
        let comparison = run.comparison(contest, run.main)?;
        let interval = comparison.ratio.interval.map(|[low, high]| format!(", 95% interval {low:.2} to {high:.2}"));
        Some(format!(
            "{:.2}x over {} ({}{})",
            comparison.ratio.geometric_mean,
            contest.rival,
            counted(comparison.shapes, "shape"),
            interval.unwrap_or_default()
        ))
    };
    let gains: Vec<String> = run.present_contests().filter_map(of_contest).collect();
    if gains.is_empty() {
        return Vec::new();
    }
    let mut sentences = vec![format!("Measured: {}, on {}.", gains.join(" and "), stacks_of(run.workload()))];
    // The stored weights are over all of the sample.
    let on_main = run.validation.speedups.iter().rfind(|speedup| speedup.workload == run.workload().to_string());
    if let Some(gain) = on_main.and_then(|speedup| speedup.by_flops).filter(|_| run.foreign() == 0) {
        sentences.push(format!("For the log's run: {gain}."));
    }
    sentences
}

/// On the main workload, and on the other one where most entries lose.
fn measured_losses(run: &Run, contest: &Contest) -> Vec<String> {
    let slower = |place: usize| contest.slower(place).len();
    let others = run.judged().filter(|place| slower(*place) > slower(run.main));
    let sentence = |place: usize| {
        let comparison = run.comparison(contest, place)?;
        let workload = run.validation.workloads[place];
        let start = if place == run.main { "Measured".into() } else { format!("On the workload \"{workload}\"") };
        Some(format!(
            "{start}: {} of {} lose over 2% to {}. The least speed-up is {:.2}x, for {}.",
            slower(place),
            comparison.shapes,
            contest.rival,
            comparison.worst,
            comparison.worst_shape
        ))
    };
    [run.main].into_iter().chain(others.max_by_key(|place| slower(*place))).filter_map(sentence).collect()
}

fn legality(changes: &Changes, material: &Material) -> String {
    let device = &material.device.name;
    match changes.problems.first() {
        Some(first) => format!("Not every entry is legal on the {device}: {first}."),
        None if material.table.is_some_and(|table| table.list_for().is_some()) => {
            format!("Every entry can launch on the {device}.")
        }
        None => format!("DBCSR's loader takes every entry, and each can launch on the {device}."),
    }
}

fn left_out(foreign: usize, of: &str) -> Option<String> {
    (foreign > 0)
        .then(|| format!("Left out: {} of {of}, whose entries this table does not have.", counted(foreign, "shape")))
}

fn compiled_only(compiled: &Compiled) -> Vec<String> {
    let Compiled { compilation, sampled, failures } = compiled;
    let mut sentences = Vec::new();
    if *sampled > 0 {
        sentences.push(format!(
            "Compiled only, and not run: {} of {sampled} sampled entries compile for the {} (kernel set {}).",
            sampled.saturating_sub(failures.len()),
            compilation.device,
            compilation.kernel_set.name
        ));
    }
    sentences
        .extend(failures.first().map(|first| format!("The first that does not is {}: {}", first.shape, first.detail)));
    sentences.extend(left_out(compiled.foreign(), "a compile-only check"));
    sentences
}

fn ran(run: &Run) -> Vec<String> {
    let setup = &run.validation.setup;
    let mut sentences = Vec::new();
    if !run.entries.is_empty() {
        sentences.push(format!(
            "{} of {} sampled entries ran on the {} and were right in every element (kernel set {}).",
            run.right().count(),
            run.entries.len(),
            setup.device.name,
            setup.kernel_set.name
        ));
    }
    sentences.extend(left_out(run.foreign(), &run.name));
    sentences
}

fn build(material: &Material) -> Vec<String> {
    match material.table {
        Some(table) if table.list_for().is_some() => vec!["None: a kernel list is not for DBCSR's build.".into()],
        Some(table) => build_cost(table.entries.len(), material.against.map(|old| old.entries.len())),
        None => Vec::new(),
    }
}
