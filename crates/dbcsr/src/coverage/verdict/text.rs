//! The verdict, as one value for both text and JSON.

use kernelseer_core::table::{counted, percent};
use serde::Serialize;
use strum::VariantArray;

use super::advice::{Inputs, Step, steps};
use super::findings::{Backend, Bounds, Findings, KernelSaving, Rebuild};
use crate::coverage::placement::Place;
use crate::coverage::wording::{at_most, bounded, duration};
use crate::formats::{Log, Table, Timing};

/// What `coverage` opens with.
#[derive(Debug, Serialize)]
pub struct Verdict {
    headline: String,
    #[serde(rename = "worth_a_rebuild")]
    rebuild: Rebuild,
    #[serde(flatten)]
    findings: Findings,
    next: Vec<Step>,
}

impl Verdict {
    pub fn new(log: &Log, table: &Table, kernel_saving: KernelSaving, inputs: &Inputs) -> Self {
        let findings = Findings::new(log, table, kernel_saving);
        Self {
            headline: headline(&findings, inputs),
            rebuild: findings.rebuild(),
            next: steps(&findings, inputs),
            findings,
        }
    }

    pub fn first_line(&self) -> String {
        format!("Verdict: {}", self.headline)
    }

    pub fn has_steps(&self) -> bool {
        !self.next.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let findings = &self.findings;
        let mut lines = vec![self.first_line()];
        lines.extend(section("Run", Vec::from_iter(run_line(findings))));
        lines.extend(section("Time", time_lines(findings)));
        lines.extend(section("Products", product_lines(findings)));
        lines
            .extend(section("Bounds", findings.bounds.map(|bounds| bound_lines(findings, bounds)).unwrap_or_default()));
        lines.extend(section("Next", self.next.iter().flat_map(step_lines).collect()));
        lines
    }
}

/// The lines, indented, with a title before the first.
fn section(title: &str, lines: Vec<String>) -> impl Iterator<Item = String> {
    let titles = std::iter::once(title).chain(std::iter::repeat(""));
    titles.zip(lines).map(|(title, line)| format!("  {title:10}{line}"))
}

fn headline(findings: &Findings, inputs: &Inputs) -> String {
    if let Some(bounds) = findings.bounds.filter(|_| findings.multiplication_is_negligible()) {
        let share = at_most(bounds.multiplication);
        return format!("A new table is not worth a rebuild: DBCSR's multiplication is {share} of the run.");
    }
    let on_table = match findings.backend {
        Backend::Gpu => on_gpu_table(findings, inputs),
        Backend::Cpu => "This is a CPU run, which no table makes faster.".into(),
        Backend::Both => "These are GPU runs and CPU runs together, so there is no telling what a table gains.".into(),
        Backend::Unknown => "Nothing ran on a GPU, and the log does not say whether this is a CPU run.".into(),
    };
    let mut sentences = vec![on_table];
    if findings.mixed_stacks_may_matter() {
        sentences.push("Look at its mixed stacks, which no entry serves.".into());
    }
    if findings.sorting_matters() {
        sentences.push("The run may be faster without the host's sort.".into());
    }
    if findings.backend == Backend::Gpu && findings.run_may_gain() {
        sentences.push("Try `kernelseer run`, which needs no rebuild.".into());
    }
    sentences.join(" ")
}

fn on_gpu_table(findings: &Findings, inputs: &Inputs) -> String {
    let moves = format!("it moves {} from the CPU to the GPU", counted(findings.cpu_shapes.shapes, "shape"));
    let has_unknown_entries = inputs.lack_entries_of(findings);
    match findings.rebuild() {
        Rebuild::Yes => format!("A new table is likely worth a rebuild: {moves}."),
        Rebuild::IfGpuBound => "A new table is worth a rebuild only if the GPU, not the host, is the limit.".into(),
        Rebuild::No if has_unknown_entries => {
            "A new table is not worth a rebuild for the entries that are missing.".into()
        }
        Rebuild::No => "A new table is not worth a rebuild.".into(),
        Rebuild::Unknown if findings.cpu_shapes_may_matter() => {
            format!("A new table may be worth a rebuild, as {moves}. It takes a timing report to tell.")
        }
        Rebuild::Unknown => "It takes a timing report to tell whether faster kernels are worth a rebuild.".into(),
    }
}

fn run_line(findings: &Findings) -> Option<String> {
    let settings = findings.settings;
    let mut line =
        format!("{} of {}", counted(settings.ranks? as usize, "rank"), counted(settings.threads? as usize, "thread"));
    if let (Backend::Gpu, Some(streams)) = (findings.backend, findings.streams) {
        if let Some(gpus) = settings.gpus_per_node {
            line += &format!(", {} a node", counted(gpus as usize, "GPU"));
        }
        line += &format!(", so about {} on a GPU", counted(streams as usize, "stream"));
    }
    if findings.settings_differ {
        line += &format!(". This is the heaviest of {} runs, whose settings differ", findings.runs);
    }
    Some(line + ".")
}

fn time_lines(findings: &Findings) -> Vec<String> {
    let Some(timing) = findings.timing else {
        return vec![
            "The log has no timing report with the whole run's time, so no gain can be put in wall time.".into(),
        ];
    };
    let Timing { multiplication, wall_seconds, .. } = timing;
    let mut lines = vec![format!(
        "DBCSR's multiplication took {} of the run's {} ({}).",
        bounded(multiplication),
        duration(wall_seconds),
        percent(multiplication.at_most / wall_seconds)
    )];
    if multiplication.exact().is_none() {
        lines.push("That is a bound, as the timing report does not list it.".into());
    }
    lines.extend(part_lines(&timing));
    if timing.runs < findings.runs {
        lines.push(format!("Only {} of the {} runs have a timing report.", timing.runs, findings.runs));
    }
    lines
}

/// The parts of the multiplication that the report lists.
fn part_lines(timing: &Timing) -> Vec<String> {
    let parts = [
        ("filling stacks, and the CPU's products", timing.host),
        ("sorting stacks", timing.sorting),
        ("compiling kernels", timing.compiling),
    ];
    let listed = parts.into_iter().filter(|(_, seconds)| seconds.at_least > 0.0);
    let mut lines: Vec<String> = listed.map(|(name, seconds)| format!("  {name}: {}", bounded(seconds))).collect();
    if timing.communication_seconds_at_least > 0.0 {
        lines.push(format!("  communication: at least {}", duration(timing.communication_seconds_at_least)));
    }
    lines
}

fn product_lines(findings: &Findings) -> Vec<String> {
    let line = |place: &Place| {
        let fraction = findings.placement.fraction(*place);
        let cpu_shapes = findings.cpu_shapes;
        let remark = match place {
            Place::Mixed => format!(", with {} of the flops", at_most(findings.mixed_flops_bound)),
            Place::Cpu if findings.backend == Backend::Gpu && cpu_shapes.shapes > 0 => format!(
                "; entries would move {}, with {} of the shapes' flops",
                counted(cpu_shapes.shapes, "shape"),
                percent(cpu_shapes.flops_fraction)
            ),
            _ => String::new(),
        };
        (fraction > 0.0).then(|| format!("{} {place}{remark}", percent(fraction)))
    };
    Place::VARIANTS.iter().filter_map(line).collect()
}

fn bound_lines(findings: &Findings, bounds: Bounds) -> Vec<String> {
    if findings.multiplication_is_negligible() {
        return Vec::new();
    }
    let saves = |change: &str, bound: f64| format!("{change} saves {} of the wall time", at_most(bound));
    let mut lines = vec![saves("Any change to the multiplication", bounds.multiplication) + "."];
    let is_on_gpu = findings.backend == Backend::Gpu;
    if findings.mixed_stacks_may_matter() || findings.cpu_shapes_may_matter() {
        let change = if is_on_gpu { "Moving all products to the GPU" } else { "Doing without mixed stacks" };
        lines.push(saves(change, bounds.cpu_products) + ".");
    }
    if is_on_gpu && findings.kernel_saving.seconds > 0.0 {
        lines.push(
            saves("Predicting faster kernels", bounds.kernels) + " by the model, and none if the host is the limit.",
        );
    }
    if findings.sorting_matters() {
        lines.push(saves("Not sorting", bounds.sorting) + ".");
    }
    lines
}

fn step_lines(step: &Step) -> Vec<String> {
    let mut lines = vec![format!("- {}", step.text)];
    lines.extend(step.command.iter().map(|command| format!("    {command}")));
    lines.extend(step.cost.iter().map(|cost| format!("  Cost: {cost}")));
    lines
}
