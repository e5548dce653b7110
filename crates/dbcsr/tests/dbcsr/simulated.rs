//! The strategies against a made-up device, whose fastest configurations are known.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kernelseer_core::{Budget, Event, Tuning};
use kernelseer_dbcsr::bench::{Bench, Job, Testbed};
use kernelseer_dbcsr::kernel::{
    Algorithm, Blend, Config, Device, KernelSet, Observation, Outcome, Reason, Setup, Shape, Space, Status, Timing,
    generic_kernel, parse_shapes,
};
use kernelseer_dbcsr::model::{Estimator, shipped};
use kernelseer_dbcsr::search::Predictor;
use kernelseer_dbcsr::training::{Effort, Training};
use kernelseer_dbcsr::tune::{History, Incumbents, Learning, Polishing, Sampling};

fn setup() -> Arc<Setup> {
    let kernel_set = KernelSet { name: "simulated".into(), hash: String::new() };
    Arc::new(Setup { device: Device::named("A100").unwrap(), kernel_set, compiler: String::new() })
}

/// Takes a configuration's time from `slowness`, where `None` is a fault. Jobs finish out of order.
struct Simulated<F> {
    slowness: F,
    noise: f32,
    queue: VecDeque<Job>,
    finished: usize,
}

fn simulated<F: Fn(&Job, &Config) -> Option<f32>>(slowness: F) -> Simulated<F> {
    Simulated { slowness, noise: 0.0, queue: VecDeque::new(), finished: 0 }
}

impl<F: Fn(&Job, &Config) -> Option<f32>> kernelseer_core::Bench for Simulated<F> {
    type Job = Job;
    type Record = Observation;

    fn capacity(&self) -> usize {
        3
    }

    fn submit(&mut self, job: Job) -> Result<()> {
        self.queue.push_back(job);
        Ok(())
    }

    fn receive(&mut self, _: Duration) -> Result<Option<Event<Job, Observation>>> {
        self.finished += 1;
        let job = if self.finished.is_multiple_of(2) { self.queue.pop_back() } else { self.queue.pop_front() }.unwrap();
        let outcome = |config: &Config| match (self.slowness)(&job, config) {
            None => Outcome::failed(Status::Fault, "planted"),
            Some(slowness) => {
                let us = |size: u32| slowness * (5.0 + job.shape.flops() as f32 * size as f32 / 5e6);
                let timings = job.workloads.iter().map(|&workload| Timing { workload, us: us(workload.stack_size) });
                Outcome { noise: self.noise, ..Outcome::timed(timings.collect(), None) }
            }
        };
        let records = job.observations(&setup(), job.configs().iter().map(outcome).collect());
        Ok(Some(Event::Finished { job, records }))
    }
}

fn learn(bench: &mut Bench, earlier: Vec<Observation>, budget: usize) -> Result<Vec<Observation>> {
    let history = History::new(earlier.clone());
    let shapes = parse_shapes("4..16")?;
    let mut learning =
        Learning::new(Testbed::live(setup()), history, shapes, Blend::standard(), None, Sampling::Active, 1)?;
    let tuning = Tuning { earlier, ..Tuning::unattended(Budget::Measurements(budget)) };
    Ok(tuning.run(&mut learning, bench)?.records)
}

#[test]
fn learning_from_nothing_finds_a_planted_optimum_and_avoids_planted_faults() {
    // A grouping of 20 is best, which no real GPU would have taught, and largeDB2 always faults.
    let slowness = |config: &Config| 1.0 + 0.5 * (config.grouping as f32 / 20.0).ln().abs();
    let mut bench = simulated(|_, config| (config.algorithm != Algorithm::LargeDb2).then(|| slowness(config)));
    let first_run = learn(&mut bench, Vec::new(), 1600).unwrap();
    let history = History::new(learn(&mut bench, first_run, 2500).unwrap());
    assert_eq!(history.rows().len(), 2500);

    let setup = setup();
    let device = &setup.device.limits;
    let code = |row: &Observation| (row.shape, Space { shape: row.shape, device }.canonical(row.config));
    assert_eq!(HashSet::<_>::from_iter(history.rows().iter().map(code)).len(), 2500, "something was measured twice");

    let observations = history.rows();
    let effort = Effort::Full;
    let model = Training { setup: &setup, observations, winners: &[], prior: None, files: Vec::new(), effort, seed: 0 }
        .fit()
        .unwrap();
    let probes: Vec<_> = history.rows().iter().filter(|row| row.origin.has(Reason::Probe)).collect();
    assert!(!probes.is_empty() && probes.iter().all(|row| !model.has_seen(row.shape)));
    let predictor = Predictor {
        estimator: Estimator { model: &model, device },
        blend: &Blend::standard(),
        top: 1,
        effort: 1.0,
        seed: 0,
    };
    for choice in predictor.choose(&parse_shapes("5,13").unwrap(), |_| ()) {
        assert!(choice.configs[0].algorithm != Algorithm::LargeDb2 && slowness(&choice.configs[0]) < 1.2, "{choice:?}");
    }
}

#[test]
fn a_run_in_which_nothing_works_gives_up_with_the_cause() {
    let error = learn(&mut simulated(|_, _| None), Vec::new(), 1000).unwrap_err().to_string();
    assert!(error.contains("configurations failed") && error.ends_with("fault: planted"), "{error}");
}

/// Polishes one shape whose present entry is the generic kernel. Returns whether that was kept, and the gain.
fn polish(bench: &mut Bench) -> (bool, Option<f64>) {
    let shape = Shape { m: 13, n: 13, k: 13 };
    let model = shipped::default().unwrap();
    let incumbents = Incumbents::new(setup().device.limits, HashMap::from([(shape, generic_kernel(shape).unwrap())]));
    let testbed = Testbed::live(setup());
    let mut polishing =
        Polishing::new(testbed, History::default(), &[shape], Blend::standard(), &model, incumbents.clone(), 0);
    let run = Tuning::unattended(Budget::Measurements(30)).run(&mut polishing, bench).unwrap();
    let history = History::new(run.records);
    assert!((26..=30).contains(&history.rows().len()));
    let verdict = incumbents.verdict(&history, shape, &Blend::standard()).unwrap();
    assert!(verdict.chosen.origin.has(Reason::Final));
    (verdict.kept, verdict.gain.map(|gain| (gain * 100.0).round() / 100.0))
}

fn is_present(job: &Job, config: &Config) -> bool {
    generic_kernel(job.shape) == Some(*config)
}

#[test]
fn a_polish_replaces_an_entry_only_for_a_gain_above_the_noise() {
    let slowness = |job: &Job, config: &Config| Some(if is_present(job, config) { 1.03 } else { 1.0 });
    assert_eq!(polish(&mut simulated(slowness)), (false, Some(1.03)));
    assert_eq!(polish(&mut Simulated { noise: 0.02, ..simulated(slowness) }), (true, Some(1.0)));
}

#[test]
fn a_lucky_first_timing_does_not_win_the_final() {
    let slowness = |job: &Job, config: &Config| {
        Some(if is_present(job, config) { 1.0 } else { [0.8, 1.1][usize::from(job.rounds > 1)] })
    };
    assert_eq!(polish(&mut simulated(slowness)), (true, Some(1.0)));
}

#[test]
fn a_present_entry_that_fails_is_replaced() {
    assert_eq!(polish(&mut simulated(|job, config| (!is_present(job, config)).then_some(1.0))), (false, None));
}
