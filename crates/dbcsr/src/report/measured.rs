//! The sections on a run of `validate`.

use kernelseer_core::files::file_name;
use kernelseer_core::page::{Block, Section};
use kernelseer_core::stats::geometric_mean;

use super::inputs::ValidationFile;
use super::material::{Material, WORST_SHOWN};
use super::plots::{self, Point};
use super::{estimated, maps};
use crate::kernel::{Status, Workload, obstacle};
use crate::model::{Confidence, Estimator};
use crate::validate::{Kernel, ShapeResult, Speedup, Validation};

/// A workload's name, and what that stands for.
fn spelt_out(workload: &Workload) -> String {
    if Workload::STANDARD.contains(workload) {
        format!("{workload} ({})", workload.describe())
    } else {
        workload.to_string()
    }
}

pub(super) fn provenance(validation: &Validation) -> [(&'static str, String); 6] {
    let workloads: Vec<String> = validation.workloads.iter().map(spelt_out).collect();
    [
        ("device", validation.setup.device.name.clone()),
        ("driver", validation.driver.clone().unwrap_or("not recorded".into())),
        ("compiler", validation.setup.compiler.clone()),
        ("kernel set", validation.setup.kernel_set.to_string()),
        ("workloads", workloads.join("; ")),
        ("seed", validation.seed.to_string()),
    ]
}

pub(super) fn sections(file: &ValidationFile, material: &Material) -> Vec<Section> {
    let validation = &file.validation;
    let title = format!("Measured on the {} ({})", validation.setup.device.name, file_name(&file.path));
    let mut blocks = totals(validation, material);
    blocks.extend(by_shape(validation));
    let mut sections = vec![Section::brief(title, blocks)];
    sections.extend(against_estimates(validation, material));
    if material.table.is_none() {
        let algorithms = validation.entries().map(|(shape, entry)| (shape, entry.configuration.algorithm));
        sections.push(estimated::algorithms(algorithms.collect()));
    }
    sections
}

fn totals(validation: &Validation, material: &Material) -> Vec<Block> {
    let right = validation.entries().filter(|(_, entry)| entry.status == Status::Ok).count();
    let mut blocks = vec![Block::Text(format!(
        "{right} of {} sampled entries ran and were right in every element (kernel set {}).",
        validation.shapes.len(),
        validation.setup.kernel_set.name
    ))];
    if let Some(table) = material.table {
        let foreign = validation.entries().filter(|(shape, entry)| table.config(*shape) != Some(entry.configuration));
        if let count @ 1.. = foreign.count() {
            blocks.push(Block::Text(format!(
                "Warning: {count} of them are not the entries of {}, so this run measured another table.",
                table.name()
            )));
        }
    }
    let failures = validation.failures();
    if !failures.is_empty() {
        let rows = failures.iter().map(|failed| {
            let name = failed.rival.map_or("the entry", Validation::short_name);
            vec![
                failed.shape.to_string(),
                name.into(),
                failed.kernel.status.name().into(),
                failed.kernel.detail.clone(),
            ]
        });
        blocks.push(Block::table(&["failed", "kernel", "result", "detail"], rows));
    }
    if !validation.speedups.is_empty() {
        let rows = validation.speedups.iter().map(|speedup| speedup.cells(Validation::short_name(&speedup.over)));
        blocks.push(Block::table(&Speedup::header(), rows));
    }
    blocks.extend(validation.remarks().into_iter().map(Block::Text));
    blocks
}

/// Speed-ups over the first table that it was timed against, or else over the generic kernel.
fn by_shape(validation: &Validation) -> Vec<Block> {
    let first_table = Validation::GENERIC + 1;
    let rival = if validation.rivals.len() > first_table { first_table } else { Validation::GENERIC };
    let mut speedups: Vec<(&ShapeResult, f64)> =
        validation.shapes.iter().filter_map(|result| Some((result, result.speedup_over(rival)?))).collect();
    let Some(name) = validation.rivals.get(rival).filter(|_| !speedups.is_empty()) else { return Vec::new() };
    let name = Validation::short_name(name);

    let by_shape: Vec<_> = speedups.iter().map(|(result, speedup)| (result.shape, *speedup)).collect();
    let caption = format!(
        "Measured speed over {name} on the workload \"{}\". \
         A cell is the geometric mean over the third dimension; grey has no shape.",
        validation.workloads[0]
    );
    let figure = Block::Figure(maps::speedups(&by_shape), caption);

    speedups.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let spelt = |kernel: Option<&Kernel>| kernel.map_or(String::new(), |kernel| kernel.configuration.to_string());
    let worst = speedups.iter().take(WORST_SHOWN).map(|(result, speedup)| {
        vec![
            result.shape.to_string(),
            format!("{speedup:.3}"),
            spelt(result.entry.as_ref()),
            spelt(result.rival(rival)),
        ]
    });
    vec![figure, Block::table(&["worst shapes", "speed-up", "entry", name], worst)]
}

fn against_estimates(validation: &Validation, material: &Material) -> Option<Section> {
    let device = &validation.setup.device.limits;
    let workload = validation.workloads[0];
    let model = material.estimator.model;
    let confidence = Confidence::new(Estimator { model, device });
    let mut points = Vec::new();
    let mut covered = 0;
    for (shape, entry) in validation.entries() {
        let can_launch = obstacle(shape, &entry.configuration, device).is_none();
        let Some(us) = entry.us_on(0).filter(|_| can_launch) else { continue };
        let measured = shape.gflops(workload.stack_size, us);
        let speed = confidence.speeds(shape, &[entry.configuration], workload).remove(0);
        covered += usize::from(speed.covers(measured));
        points.push(Point { shape, estimated: speed.gflops, measured });
    }
    let seen = points.iter().filter(|point| model.has_seen_on(device, point.shape)).count();
    let ratios: Vec<f64> = points.iter().map(|point| point.measured / point.estimated).collect();
    let mean = geometric_mean(&ratios)?;
    let mut text = format!(
        "The measured speed is {mean:.3} times the estimate of the model ({}), as a geometric mean. \
         {covered} of {} lie inside its 90% interval. It had learnt from {seen} of these shapes on this GPU.",
        material.model_name,
        points.len()
    );
    let about = &model.about;
    if !about.knows(device) || !about.kernel_set.matches(&validation.setup.kernel_set) {
        text += &format!(
            " Its data are of the {} and the kernel set {}, unlike this run.",
            about.source_names(),
            about.kernel_set
        );
    }
    let caption = format!("Each point is an entry on the workload \"{workload}\". On the line, the estimate is exact.");
    let figure = Block::Figure(vec![plots::scatter(&points)], caption);
    Some(Section::brief("Measured against estimated", vec![Block::Text(text), figure]))
}
