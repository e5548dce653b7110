//! The sections on a run of `validate`.

use kernelseer_core::page::{Block, Section};
use kernelseer_core::stats::geometric_mean;

use super::material::{Material, WORST_SHOWN};
use super::plots::{self, Point};
use super::runs::{Contest, Run};
use crate::kernel::{Workload, obstacle};
use crate::model::{Confidence, Estimator};
use crate::validate::{Speedup, Validation};

/// A workload's name, and what that stands for.
fn spelt_out(workload: &Workload) -> String {
    if Workload::STANDARD.contains(workload) {
        format!("{workload} ({})", workload.describe())
    } else {
        workload.to_string()
    }
}

fn conditions(validation: &Validation) -> String {
    let workloads: Vec<String> = validation.workloads.iter().map(spelt_out).collect();
    format!(
        "Driver {}, {}, kernel set {}, seed {}. Workloads: {}.",
        validation.driver.as_deref().unwrap_or("not recorded"),
        validation.setup.compiler,
        validation.setup.kernel_set,
        validation.seed,
        workloads.join("; ")
    )
}

/// `None` if it ran none of the table's entries.
pub(super) fn section(run: &Run) -> Option<Section> {
    run.entries.first_key_value()?;
    let mut blocks: Vec<Block> = failures(run).into_iter().collect();
    if !run.contests.is_empty() {
        blocks.extend([figure(run), means(run)]);
        blocks.extend(run.present_contests().map(|contest| worst(run, contest)));
    }
    // They are about the whole sample.
    if run.foreign() == 0 {
        blocks.extend(run.validation.remarks().into_iter().map(Block::Text));
    }
    blocks.push(Block::Text(conditions(run.validation)));
    Some(Section::brief(format!("Measured on the {} ({})", run.validation.setup.device.name, run.name), blocks))
}

fn failures(run: &Run) -> Option<Block> {
    let rows = run.failures.iter().map(|failed| {
        let name = failed.rival.map_or("the entry", Validation::short_name);
        vec![failed.shape.to_string(), name.into(), failed.kernel.status.name().into(), failed.kernel.detail.clone()]
    });
    (!run.failures.is_empty()).then(|| Block::table(&["failed", "kernel", "result", "detail"], rows))
}

fn figure(run: &Run) -> Block {
    let plot = |contest: &Contest| plots::speedups(&contest.speedups(run.main), &contest.rival);
    let caption = format!(
        "Each point is a sampled shape on the workload \"{}\". Below the dark line, the entry is the slower kernel.",
        run.workload()
    );
    Block::Figure(run.contests.iter().map(plot).collect(), caption)
}

/// For each rival and workload.
fn means(run: &Run) -> Block {
    let mut rows = Vec::new();
    for contest in &run.contests {
        for (place, workload) in run.validation.workloads.iter().enumerate() {
            let row = run.comparison(contest, place).map(|mean| mean.row(&contest.rival, &workload.to_string()));
            rows.extend(row);
        }
    }
    Block::table(&Speedup::header(), rows)
}

fn worst(run: &Run, contest: &Contest) -> Block {
    let mut ranked: Vec<_> = contest.pairs.iter().filter_map(|pair| Some((pair, pair.speedup(run.main)?))).collect();
    ranked.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let rows = ranked.iter().take(WORST_SHOWN).map(|(pair, speedup)| {
        vec![pair.shape.to_string(), format!("{speedup:.3}"), pair.entry.configuration.to_string()]
    });
    Block::table(&["worst shapes", &format!("speed over {}", contest.rival), "entry"], rows)
}

/// How far the run bears out the model, whose estimates stand for the entries that were not sampled.
pub(super) fn against_estimates(run: &Run, material: &Material) -> Option<Section> {
    let setup = &run.validation.setup;
    let device = &setup.device.limits;
    let workload = run.workload();
    let model = material.estimator.model;
    let confidence = Confidence::new(Estimator { model, device });
    let mut points = Vec::new();
    let mut covered = 0;
    for (&shape, entry) in &run.entries {
        let can_launch = obstacle(shape, &entry.configuration, device).is_none();
        let Some(us) = entry.us_on(run.main).filter(|_| can_launch) else { continue };
        let measured = shape.gflops(workload.stack_size, us);
        let speed = confidence.speeds(shape, &[entry.configuration], workload).remove(0);
        covered += usize::from(speed.covers(measured));
        points.push(Point { shape, x: speed.gflops, y: measured });
    }
    let seen = points.iter().filter(|point| model.has_seen_on(device, point.shape)).count();
    let ratios: Vec<f64> = points.iter().map(|point| point.y / point.x).collect();
    let mean = geometric_mean(&ratios)?;
    let mut text = format!(
        "The measured speed is {mean:.3} times the estimate of the model ({}), as a geometric mean. \
         {covered} of {} lie inside its 90% interval. It had learnt from {seen} of these shapes on this GPU.",
        material.model_name,
        points.len()
    );
    let about = &model.about;
    if !about.knows(device) || !about.kernel_set.matches(&setup.kernel_set) {
        text += &format!(
            " Its data are of the {} and the kernel set {}, unlike this run.",
            about.source_names(),
            about.kernel_set
        );
    }
    if about.measurements == 0 {
        text += " It has its level from a table's recorded speeds, which are not on the scale of a validation's.";
    }
    let caption = format!("Each point is an entry on the workload \"{workload}\". On the line, the estimate is exact.");
    let figure = Block::Figure(vec![plots::against_estimates(&points)], caption);
    Some(Section::detailed(format!("Measured against estimated ({})", run.name), vec![Block::Text(text), figure]))
}
