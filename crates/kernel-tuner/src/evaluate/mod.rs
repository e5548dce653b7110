//! How good a search is, by replaying recorded runs with each GPU, or each size, left out in turn.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use kernelseer_core::stats::geometric_mean;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Budget, Candidates, Chooser, Config, Entry, Model, Objective, Prior, Replay, Results, Run, Session, Size, Step,
    same_device,
};

/// A way of choosing what to measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// The search, with a model of the other runs.
    Model,
    /// In the order of the geometric mean of the other runs' merits.
    BestElsewhere,
    /// The search, with no earlier data.
    FromNothing,
    /// At random.
    Random,
}

impl Method {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::Model, Self::BestElsewhere, Self::FromNothing, Self::Random];

    /// As the command line and JSON spell it.
    pub fn name(self) -> &'static str {
        ["model", "best-elsewhere", "from-nothing", "random"][self as usize]
    }
}

/// What to replay.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The numbers of measurements after which the best so far is noted.
    pub budgets: Vec<usize>,
    /// Each trains a model and makes a search.
    pub seeds: Vec<u64>,
    /// Leave out a size on all GPUs, and not a GPU at all sizes.
    pub by_size: bool,
    /// What is replayed.
    pub methods: Vec<Method>,
}

/// One method on one run.
#[derive(Clone, Debug, Serialize)]
pub struct Case {
    /// The kernel.
    pub kernel: String,
    /// The run's GPU.
    pub device: String,
    /// The run's size.
    pub size: Size,
    /// The method.
    pub method: Method,
    /// For each budget, the merit of the best that was found: the geometric mean over the seeds.
    pub merits: Vec<f64>,
}

fn search(run: &Run, chooser: Chooser, budget: usize) -> Result<Vec<Config>> {
    let (mut bench, mut order) = (Replay::new(run), Vec::new());
    let mut session = Session::new(chooser, &mut bench, Budget::Measurements(budget), &[], None)?;
    while let Step::Measured(entry) = session.step()? {
        order.push(entry.config);
    }
    Ok(order)
}

fn merits<'a>(run: &'a Run, objective: &Objective) -> HashMap<&'a Config, f64> {
    let ranked = run.ranked(objective);
    let scale = objective.scale(ranked.iter().map(|(_, value)| *value));
    ranked.into_iter().filter_map(|(entry, value)| Some((&entry.config, scale?.merit(value).into()))).collect()
}

/// The runs that can be replayed: those with more than their winners.
pub fn replayable<'a>(results: &'a Results, objective: &Objective) -> Vec<&'a Run> {
    let ran = |run: &Run| run.entries.iter().any(|entry: &Entry| entry.value(objective).is_some());
    results.runs.iter().filter(|run| !run.winners_only && ran(run)).collect()
}

/// Replays each run. A `given` model takes the place of one that is trained on the other runs.
pub fn evaluate(
    results: &Results,
    objective: &Objective,
    given: Option<&Model>,
    plan: &Plan,
    tick: &(dyn Fn() + Sync),
) -> Result<Vec<Case>> {
    let (all, longest, mut cases) =
        (Model::unfitted(results, objective)?, plan.budgets.iter().copied().max().unwrap_or(0), Vec::new());
    for run in replayable(results, objective) {
        let is_other = |device: &str, size: &Size| {
            if plan.by_size { *size != run.size } else { !same_device(device, &run.device) }
        };
        let seen = given.is_some_and(|model| {
            model.about.runs.iter().any(|it| same_device(&it.device, &run.device) && it.size == run.size)
        });
        ensure!(
            !seen,
            "the model was trained on {} at the size {}, so it cannot be scored there",
            run.device,
            run.size
        );
        let candidates = Candidates::among(&results.names, run.entries.iter().map(|entry| entry.config.clone()), None)?;
        let (own, others) = (merits(run, objective), all.only(|it| is_other(&it.device, &it.size)).ok());
        let elsewhere = results.runs.iter().filter(|it| is_other(&it.device, &it.size));
        let elsewhere = Vec::from_iter(elsewhere.map(|other| merits(other, objective)));
        // A search that has found nothing that runs scores as the slowest configuration.
        let slowest = own.values().copied().fold(1.0, f64::min);
        let order = |method, seed| {
            let mut order = candidates.all().unwrap_or_default().to_vec();
            order.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
            Ok(Some(match method {
                Method::Random => order,
                Method::FromNothing => search(run, Chooser::new(&candidates, None, objective, seed)?, longest)?,
                Method::BestElsewhere if elsewhere.is_empty() => return Ok(None),
                Method::BestElsewhere => {
                    let cost = |config: &Config| {
                        -elsewhere.iter().map(|merits| merits.get(config).unwrap_or(&1e-3).ln()).sum::<f64>()
                    };
                    order.sort_by_cached_key(|config| (1e9 * cost(config)) as u64);
                    order
                }
                Method::Model => {
                    let trained = || others.clone().map(|others| others.fitted(seed));
                    let Some(model) = given.cloned().map(Ok).or_else(trained).transpose()? else { return Ok(None) };
                    let prior = Prior::new(&model, &run.device, std::slice::from_ref(&run.size));
                    search(run, Chooser::new(&candidates, Some(&prior), objective, seed)?, longest)?
                }
            }))
        };
        for &method in &plan.methods {
            let orders: Option<Vec<Vec<Config>>> =
                plan.seeds.par_iter().map(|&seed| order(method, seed)).collect::<Result<_>>()?;
            let Some(orders) = orders else { continue };
            let found = |order: &Vec<Config>, budget| {
                order.iter().take(budget).filter_map(|it| own.get(it)).fold(slowest, |a, b| b.max(a))
            };
            let mean =
                |&budget: &usize| geometric_mean(&Vec::from_iter(orders.iter().map(|order| found(order, budget))));
            let merits = plan.budgets.iter().filter_map(mean).collect();
            cases.push(Case {
                kernel: results.kernel.clone(),
                device: run.device.clone(),
                size: run.size.clone(),
                method,
                merits,
            });
        }
        tick();
    }
    Ok(cases)
}
