//! What a validation found, as one value for both text and JSON.

use std::collections::HashMap;

use kernelseer_dbcsr::kernel::{Setup, Shape, Status, Workload};
use kernelseer_dbcsr::model::Estimator;
use kernelseer_dbcsr::validate::{Comparison, Contest, Weighted};
use serde::Serialize;

use crate::cli::console;
use crate::cli::dbcsr::report::SUMMARY_FORMAT;

/// The generic kernel's place in a contest.
pub const FALLBACK: usize = 1;

#[derive(Serialize)]
pub struct Report {
    format: u32,
    #[serde(flatten)]
    setup: Setup,
    driver: Option<String>,
    seed: u64,
    /// The order of every list of times.
    workloads: Vec<Workload>,
    /// The order of every list of rivals.
    rivals: Vec<String>,
    sampled: usize,
    /// Entries that ran and were right in every element.
    correct: usize,
    /// Whether all were, and no rival gave a wrong result.
    pub ok: bool,
    /// Shapes for which DBCSR has no generic kernel, and which it would leave to the CPU.
    cpu_fallback: usize,
    speedups: Vec<Speedup>,
    measured_over_estimated: Option<Comparison>,
    shapes: Vec<Row>,
}

#[derive(Serialize)]
struct Speedup {
    over: String,
    workload: String,
    #[serde(flatten)]
    comparison: Comparison,
    /// With a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    by_flops: Option<Weighted>,
    /// The rival's place in a contest, and the workload.
    #[serde(skip)]
    compared: (usize, Workload),
}

#[derive(Serialize)]
struct Row {
    shape: String,
    /// On the first workload.
    gflops: Option<f64>,
    estimated_gflops: Option<f64>,
    entry: Option<Kernel>,
    rivals: Vec<Option<Kernel>>,
}

#[derive(Serialize)]
struct Kernel {
    configuration: String,
    status: Status,
    us: Vec<f32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
}

impl Report {
    pub fn new(
        contests: &[Contest],
        setup: &Setup,
        driver: Option<String>,
        rivals: Vec<String>,
        workloads: &[Workload],
        estimator: Option<Estimator>,
        seed: u64,
    ) -> Self {
        let main = workloads[0];
        let measured = |contest: &Contest| Some(contest.shape.gflops(main.stack_size, contest.us(0, main)?));
        let estimated = |contest: &Contest| {
            measured(contest).and(Some(estimator?.gflops(contest.shape, &[contest.configs[0]?], main)[0]))
        };
        let row = |contest: &Contest| {
            let mut kernels = contest.configs.iter().zip(&contest.outcomes).map(|(config, outcome)| {
                let (configuration, outcome) = ((*config)?.to_string(), outcome.as_ref()?);
                let us = outcome.timings.iter().map(|timing| timing.us).collect();
                Some(Kernel { configuration, status: outcome.status, us, detail: outcome.detail.clone() })
            });
            let entry = kernels.next().flatten();
            Row {
                shape: contest.shape.to_string(),
                gflops: measured(contest),
                estimated_gflops: estimated(contest),
                entry,
                rivals: kernels.collect(),
            }
        };
        let shapes: Vec<Row> = contests.iter().map(row).collect();

        let mut speedups = Vec::new();
        for (place, over) in (1..).zip(&rivals) {
            for &workload in workloads {
                let comparison =
                    Comparison::over(contests, |contest| Some(contest.duel(place, workload)?.gain()), seed);
                speedups.extend(comparison.map(|comparison| Speedup {
                    over: over.clone(),
                    workload: workload.to_string(),
                    comparison,
                    by_flops: None,
                    compared: (place, workload),
                }));
            }
        }
        let correct = shapes.iter().filter(|row| row.gflops.is_some()).count();
        let wrong_rival =
            shapes.iter().flat_map(|row| &row.rivals).flatten().any(|kernel| kernel.status == Status::WrongResult);
        Self {
            format: SUMMARY_FORMAT,
            setup: setup.clone(),
            driver,
            seed,
            workloads: workloads.to_vec(),
            rivals,
            sampled: contests.len(),
            correct,
            ok: correct == contests.len() && !wrong_rival,
            cpu_fallback: contests.iter().filter(|contest| contest.configs[FALLBACK].is_none()).count(),
            speedups,
            measured_over_estimated: Comparison::over(
                contests,
                |contest| Some(measured(contest)? / estimated(contest)?),
                seed,
            ),
            shapes,
        }
    }

    /// Adds what each speed-up means for a run with these flops.
    pub fn weigh(&mut self, contests: &[Contest], flops: &HashMap<Shape, f64>) {
        for Speedup { by_flops, compared: (rival, workload), .. } in &mut self.speedups {
            *by_flops = Weighted::over(contests.iter().filter_map(|contest| contest.duel(*rival, *workload)), flops);
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let driver = self.driver.as_ref().map_or(String::new(), |version| format!(", driver {version}"));
        let mut lines = vec![format!(
            "Measured on {}, {}{driver}. Speeds are on the workload \"{}\".",
            self.setup, self.setup.compiler, self.workloads[0]
        )];
        lines.extend(self.shape_table());
        lines.push(String::new());
        for row in &self.shapes {
            let names = ["the entry"].into_iter().chain(self.rivals.iter().map(String::as_str));
            for (name, kernel) in names.zip([&row.entry].into_iter().chain(&row.rivals)) {
                if let Some(Kernel { configuration, status, detail, .. }) =
                    kernel.as_ref().filter(|kernel| kernel.status != Status::Ok)
                {
                    lines.push(format!("{}, {name} ({configuration}): {}: {detail}", row.shape, status.name()));
                }
            }
        }
        lines.extend(self.summary_table());
        lines.extend(self.speedups.iter().filter_map(|Speedup { over, workload, by_flops, .. }| {
            Some(format!("Over {over}, on \"{workload}\": {}.", (*by_flops)?))
        }));
        if self.cpu_fallback > 0 {
            lines.push(format!(
                "DBCSR would run {} of these shapes on the CPU without an entry; \
                 they are left out of the fallback's mean.",
                self.cpu_fallback
            ));
        }
        lines.push(format!(
            "{} of {} entries ran and are right in every element of C, and left the guard zones alone.",
            self.correct, self.sampled
        ));
        lines
    }

    fn shape_table(&self) -> Vec<String> {
        let estimates = self.measured_over_estimated.is_some();
        let mut header = Vec::from_iter(
            ["shape", "result", "GFLOP/s"].into_iter().chain(estimates.then_some("estimated")).map(String::from),
        );
        header.extend(self.rivals.iter().map(|rival| format!("/ {}", rival.rsplit('/').next().unwrap_or(rival))));
        header.push("configuration".into());
        let speed = |gflops: Option<f64>| gflops.map_or("-".into(), |gflops| format!("{gflops:.1}"));
        let cells = |row: &Row| {
            let entry = row.entry.as_ref()?;
            let ratio = |rival: &Option<Kernel>| match rival {
                None => "CPU".into(),
                Some(rival) => rival
                    .us
                    .first()
                    .zip(entry.us.first())
                    .map_or("-".into(), |(theirs, ours)| format!("{:.3}", theirs / ours)),
            };
            let mut cells = vec![row.shape.clone(), entry.status.name().into(), speed(row.gflops)];
            cells.extend(estimates.then(|| speed(row.estimated_gflops)));
            cells.extend(row.rivals.iter().map(ratio).chain([entry.configuration.clone()]));
            Some(cells)
        };
        console::columns(&Vec::from_iter([header].into_iter().chain(self.shapes.iter().filter_map(cells))))
    }

    fn summary_table(&self) -> Vec<String> {
        let cells = |over: &str, workload: &str, comparison: &Comparison| {
            Vec::from_iter([over.into(), workload.into()].into_iter().chain(comparison.cells()))
        };
        let header = ["speed over", "workload"].into_iter().chain(Comparison::HEADER);
        let mut rows = vec![Vec::from_iter(header.map(String::from))];
        rows.extend(self.speedups.iter().map(|speedup| cells(&speedup.over, &speedup.workload, &speedup.comparison)));
        rows.extend(
            self.measured_over_estimated
                .iter()
                .map(|c| cells("the model's estimate", &self.workloads[0].to_string(), c)),
        );
        if rows.len() > 1 { console::columns(&rows) } else { Vec::new() }
    }
}
