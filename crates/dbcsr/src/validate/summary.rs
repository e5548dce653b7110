//! Running a sample on a bench, and summing it up.

use std::collections::HashMap;

use anyhow::Result;
use kernelseer_core::terminal;

use super::comparison::Comparison;
use super::sample::Sample;
use super::schema::{Kernel, ShapeResult, Speedup, Validation};
use crate::bench::Bench;
use crate::gain::{KernelChange, WeightedGain, seconds_per_flop};
use crate::kernel::{Setup, Status};
use crate::model::{Estimator, Model};

/// Puts the model's estimate beside each measured speed.
fn add_estimates(results: &mut [ShapeResult], sample: &Sample, model: &Model, setup: &Setup) {
    let about = &model.about;
    if !about.knows(&setup.device.limits) || !about.kernel_set.matches(&setup.kernel_set) {
        log::info!(
            "The estimates come from device {}, kernel set {}; this run has {setup}.",
            about.source_names(),
            about.kernel_set
        );
    }
    let estimator = Estimator { model, device: &setup.device.limits };
    for (result, lineup) in results.iter_mut().zip(&sample.lineups) {
        if result.gflops.is_some() {
            let estimates = estimator.gflops(lineup.shape, &[lineup.entry.config], sample.options.workloads[0]);
            result.estimated_gflops = Some(estimates[0]);
        }
    }
}

/// One for each rival and workload that has a shape where both ran. Those of lone random stacks come first.
fn speedups(results: &[ShapeResult], sample: &Sample) -> Vec<Speedup> {
    [true, false].into_iter().flat_map(|are_lone_random| speedups_on(are_lone_random, results, sample)).collect()
}

fn speedups_on(are_lone_random: bool, results: &[ShapeResult], sample: &Sample) -> Vec<Speedup> {
    let options = &sample.options;
    let mut speedups = Vec::new();
    for (rival, name) in sample.rivals().into_iter().enumerate() {
        let workloads = options.workloads.iter().enumerate();
        for (place, &workload) in workloads.filter(|(_, workload)| workload.is_lone_random() == are_lone_random) {
            let change = |result: &ShapeResult| {
                let pace = |kernel: &Kernel| Some(seconds_per_flop(result.shape, workload, kernel.us_on(place)?));
                Some(KernelChange {
                    shape: result.shape,
                    before: pace(result.rival(rival)?)?,
                    after: pace(result.entry.as_ref()?)?,
                })
            };
            let changes: Vec<KernelChange> = results.iter().filter_map(change).collect();
            let gains = changes.iter().map(|change| (change.shape, change.gain()));
            if let Some(comparison) = Comparison::of(gains, options.seed) {
                let by_flops = options.flops.as_ref().and_then(|flops| WeightedGain::over(changes, flops));
                speedups.push(Speedup { over: name.clone(), workload: workload.to_string(), comparison, by_flops });
            }
        }
    }
    speedups
}

impl Sample {
    fn measure(&self, bench: &mut Bench, setup: &Setup) -> Result<Vec<ShapeResult>> {
        let device = &setup.device.limits;
        let workloads = &self.options.workloads;
        let bar = terminal::bar(self.lineups.len(), "shapes");
        for lineup in &self.lineups {
            bench.submit(lineup.job(device, workloads))?;
        }
        let mut rows_by_shape = HashMap::new();
        while rows_by_shape.len() < self.lineups.len() {
            let (job, rows) = bench.wait()?;
            rows_by_shape.insert(job.shape, rows);
            bar.inc(1);
        }
        Ok(self
            .lineups
            .iter()
            .map(|lineup| lineup.result(&rows_by_shape[&lineup.shape], device, workloads[0]))
            .collect())
    }

    /// Checks and times it on a bench that measures under `setup`.
    pub fn validate(&self, bench: &mut Bench, setup: &Setup, driver: Option<String>) -> Result<Validation> {
        let mut results = self.measure(bench, setup)?;
        if let Some(model) = &self.model {
            add_estimates(&mut results, self, model, setup);
        }
        let correct = results.iter().filter(|result| result.gflops.is_some()).count();
        let mut rivals = results.iter().flat_map(|result| &result.rivals).flatten();
        let has_wrong_rival = rivals.any(|kernel| kernel.status == Status::WrongResult);
        let over_estimate = |result: &ShapeResult| Some((result.shape, result.gflops? / result.estimated_gflops?));
        Ok(Validation {
            format: Validation::FORMAT,
            setup: setup.clone(),
            table_kernel_set: None,
            driver,
            peaks: None,
            seed: self.options.seed,
            workloads: self.options.workloads.clone(),
            rivals: self.rivals(),
            sampled: results.len(),
            correct,
            ok: correct == results.len() && !has_wrong_rival,
            cpu_fallback: results.iter().filter(|result| result.rival(Validation::GENERIC).is_none()).count(),
            speedups: speedups(&results, self),
            measured_over_estimated: Comparison::of(results.iter().filter_map(over_estimate), self.options.seed),
            measured_over_limit: None,
            shapes: results,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kernelseer_core::Replay;

    use super::*;
    use crate::bench::Job;
    use crate::bench::Pick;
    use crate::kernel::Reason;
    use crate::kernel::{Config, Device, KernelSet, Outcome, Shape, Timing, Workload, generic_kernel};
    use crate::validate::Options;
    use crate::validate::lineup::Lineup;

    /// Validates entries for 4 x 4 x 1, 2 and 3, which take `k` microseconds. `generic` gives the generic kernel's outcome.
    fn validate(generic: impl Fn(Shape) -> Outcome) -> Validation {
        let lineup = |k| {
            let shape = Shape { m: 4, n: 4, k };
            let generic = Pick { config: generic_kernel(shape).unwrap(), reason: Reason::Listed };
            let entry = Pick { config: Config { grouping: 7, ..generic.config }, ..generic.clone() };
            Lineup { shape, entry, rivals: vec![Some(generic)] }
        };
        let options = Options {
            table: "table.json".into(),
            against: Vec::new(),
            sample: 3,
            shapes: None,
            flops: None,
            workloads: vec![Workload::SHORT],
            model: None,
            unseen: false,
            seed: 0,
        };
        let sample = Sample { options, model: None, list_for: None, lineups: [1, 2, 3].map(lineup).into() };
        let kernel_set = KernelSet { name: "made-up".into(), hash: String::new() };
        let setup = Arc::new(Setup { device: Device::named("A100").unwrap(), kernel_set, compiler: String::new() });
        let mut bench = Replay::new(|job: &Job| {
            let outcome =
                |config: &Config| if config.grouping == 7 { timed(job.shape.k as f32) } else { generic(job.shape) };
            Ok(job.observations(&setup, job.configs().iter().map(outcome).collect()))
        });
        sample.validate(&mut bench, &setup, None).unwrap()
    }

    fn timed(us: f32) -> Outcome {
        Outcome::timed(vec![Timing { workload: Workload::SHORT, us }], None)
    }

    #[test]
    fn speedups_are_summed_up_and_read_back_as_they_were_written() {
        // The gains are 8, 2 and 1/2, whose geometric mean is 2.
        let validation = validate(|shape| timed([8.0, 4.0, 1.5][shape.k as usize - 1]));
        let comparison = &validation.speedups[0].comparison;
        assert!(validation.ok && (comparison.ratio.geometric_mean - 2.0).abs() < 1e-9);
        assert_eq!((comparison.worst_shape.as_str(), comparison.at_least_one), ("4x4x3", 2.0 / 3.0));

        let stored = Validation::parse(&serde_json::to_string(&validation).unwrap()).unwrap();
        assert_eq!(stored.lines(), validation.lines());
    }

    #[test]
    fn a_rival_fails_the_validation_by_a_wrong_result_but_not_by_a_fault() {
        for (status, is_ok) in [(Status::WrongResult, false), (Status::Fault, true)] {
            let validation =
                validate(|shape| if shape.k == 2 { Outcome::failed(status, "planted") } else { timed(1.0) });
            assert_eq!((validation.ok, validation.correct), (is_ok, 3));
            assert_eq!(validation.speedups[0].comparison.shapes, 2);
            assert_eq!(validation.failures().len(), 1);
        }
    }
}
