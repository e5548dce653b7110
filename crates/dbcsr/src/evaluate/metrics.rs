//! Scoring each method on held-out shapes, and summing up.

use anyhow::Result;
use kernelseer_core::stats::{geometric_mean, mean, quantile, spearman};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::baselines::Baselines;
use super::shape_data::Case;
use super::{Finding, Split};
use crate::kernel::{Blend, Config, Device, Space, Workload, fallback, obstacle};
use crate::model::{Confidence, Estimator, Model};
use crate::search::Search;

const METHODS: [&str; 5] = ["model", "fallback", "nearest shape", "decision tree", "random forest"];
/// How many of a method's first choices count.
const FIRST: [usize; 3] = [1, 3, 8];
/// With fewer configurations, a shape's ranking says little.
const LEAST_RANKED: usize = 4;
const SEARCH_EVALUATIONS: usize = 1000;

/// What held-out shapes are known by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Times of several configurations.
    Measurements,
    /// A table's entry.
    Winners,
}

/// How one method did. A figure is `None` where the evidence or the method cannot give it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// Its name.
    pub method: String,
    /// Shapes behind its measured figures.
    pub shapes: usize,
    /// The measured speed of its first choice over the shape's best known: the geometric mean.
    pub first_1: Option<f64>,
    /// The same for the best of its first three.
    pub first_3: Option<f64>,
    /// The same for the best of its first eight.
    pub first_8: Option<f64>,
    /// As `first_1` on all shapes, with the model's estimate wherever its choice was not measured.
    pub first_1_estimated: Option<f64>,
    /// The median over shapes of Spearman's correlation with the measured times.
    pub rank_correlation: Option<f64>,
    /// The share of shapes whose table entry is among its first 1, 3 and 8 candidates.
    pub winner_in_first: Option<[f64; 3]>,
    /// The share of shapes for which its own entry has the table entry's algorithm and tile.
    pub same_tile: Option<f64>,
}

/// One method on one shape.
#[derive(Default)]
struct Marks {
    reached: [Option<f64>; 3],
    estimated: Option<f64>,
    correlation: Option<f64>,
    winner_rank: Option<usize>,
    same_tile: Option<bool>,
}

/// All methods on one shape.
pub(super) struct Judged {
    evidence: Evidence,
    /// The relative error of each time, and whether the interval holds it.
    times: Vec<(f64, bool)>,
    marks: [Marks; 5],
}

/// Marks a method that gives each of the case's configurations a cost.
fn ranking(case: &Case, costs: &[f64], seed: u64) -> Marks {
    if case.configs.len() < LEAST_RANKED {
        return Marks::default();
    }
    // Trees give many ties, which must not fall to the winner for standing first.
    let mut order = Vec::from_iter(0..costs.len());
    order.shuffle(&mut crate::kernel::random(seed, case.shape.id()));
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    if case.evidence == Evidence::Winners {
        return Marks { winner_rank: order.iter().position(|&place| place == 0), ..Marks::default() };
    }
    let best = case.times[case.best()];
    let reached = |count| order.iter().take(count).map(|&place| best / case.times[place]).reduce(f64::max);
    Marks { reached: FIRST.map(reached), correlation: spearman(costs, &case.times), ..Marks::default() }
}

/// Marks a method that names one configuration.
fn naming(case: &Case, config: Option<Config>, estimator: Estimator) -> Marks {
    let Some(config) = config.filter(|config| obstacle(case.shape, config, case.device).is_none()) else {
        return Marks::default();
    };
    if case.evidence == Evidence::Winners {
        let tile = |config: Config| (config.algorithm, config.tile());
        return Marks { same_tile: Some(tile(config) == tile(case.configs[0])), ..Marks::default() };
    }
    if case.configs.len() < LEAST_RANKED {
        return Marks::default();
    }
    let (space, best) = (Space { shape: case.shape, device: case.device }, case.best());
    let place = case.configs.iter().position(|measured| space.canonical(*measured) == space.canonical(config));
    let measured = place.map(|place| case.times[best] / case.times[place]);
    let estimated = || estimator.gain(case.shape, config, case.configs[best], &Blend::only(Workload::TUNING));
    let estimated = measured.or_else(|| Some(estimated()).filter(|share| share.is_normal()));
    Marks { reached: [measured, None, None], estimated, ..Marks::default() }
}

pub(super) fn judge(model: &Model, baselines: &Baselines, cases: &[&Case], seed: u64) -> Result<Vec<Judged>> {
    let (estimator, blend) = (Estimator { model, device: cases[0].device }, Blend::only(Workload::TUNING));
    let confidence = Confidence::new(estimator);
    let judge = |case: &&Case| {
        let speeds = confidence.speeds(case.shape, &case.configs, Workload::TUNING);
        let measured = case.times.iter().map(|us| case.shape.gflops(Workload::TUNING.stack_size, *us));
        let times =
            measured.zip(&speeds).map(|(truth, speed)| ((truth / speed.gflops - 1.0).abs(), speed.covers(truth)));
        let mut own = ranking(case, &Vec::from_iter(speeds.iter().map(|speed| -speed.gflops)), seed);
        if case.evidence == Evidence::Winners {
            let mut search = Search::new(estimator, case.shape, &blend, seed);
            search.scope = crate::kernel::Scope::Autotuner;
            search.start(SEARCH_EVALUATIONS);
            own.same_tile = naming(case, search.leaders(1).first().map(|leader| leader.config), estimator).same_tile;
        }
        let [generic, nearest] =
            [fallback(case.shape), baselines.nearest(case)].map(|config| naming(case, config, estimator));
        let [tree, forest] = baselines.costs(case)?.map(|costs| ranking(case, &costs, seed));
        Ok(Judged { evidence: case.evidence, times: times.collect(), marks: [own, generic, nearest, tree, forest] })
    };
    cases.par_iter().map(judge).collect()
}

fn share(answers: impl Iterator<Item = bool>) -> Option<f64> {
    mean(&Vec::from_iter(answers.map(f64::from)))
}

pub(super) fn summarise(
    split: Split,
    device: &Device,
    trained_on: &str,
    evidence: Evidence,
    judged: &[Judged],
) -> Option<Finding> {
    let judged = Vec::from_iter(judged.iter().filter(|shape| shape.evidence == evidence));
    let score = |(index, method): (usize, &str)| {
        let marks = || judged.iter().map(move |shape| &shape.marks[index]);
        let all = |figure: &dyn Fn(&Marks) -> Option<f64>| Vec::from_iter(marks().filter_map(figure));
        let [first_1, first_3, first_8] = [0, 1, 2].map(|place| geometric_mean(&all(&|marks| marks.reached[place])));
        let found = FIRST.map(|count| share(marks().filter_map(|marks| Some(marks.winner_rank? < count))));
        Score {
            method: method.into(),
            shapes: marks()
                .filter(|marks| marks.reached[0].is_some() || marks.winner_rank.is_some() || marks.same_tile.is_some())
                .count(),
            first_1,
            first_3,
            first_8,
            first_1_estimated: geometric_mean(&all(&|marks| marks.estimated)),
            rank_correlation: quantile(&all(&|marks| marks.correlation), 0.5),
            winner_in_first: found[0].map(|_| found.map(Option::unwrap_or_default)),
            same_tile: share(marks().filter_map(|marks| marks.same_tile)),
        }
    };
    let times = Vec::from_iter(judged.iter().flat_map(|shape| &shape.times));
    (!judged.is_empty()).then(|| Finding {
        split,
        device: device.name.clone(),
        trained_on: trained_on.into(),
        evidence,
        shapes: judged.len(),
        times: times.len(),
        time_error: quantile(&Vec::from_iter(times.iter().map(|(error, _)| *error)), 0.5),
        coverage: share(times.iter().map(|(_, covered)| *covered)),
        scores: METHODS.into_iter().enumerate().map(score).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Shape;

    fn case(device: &Device, evidence: Evidence, times: Vec<f64>) -> Case<'_> {
        let shape = Shape { m: 8, n: 8, k: 8 };
        let configs = (1..=5).map(|grouping| Config { grouping, ..fallback(shape).unwrap() }).collect();
        Case { device: &device.limits, shape, evidence, configs, times }
    }

    #[test]
    fn a_ranking_reaches_the_best_of_its_first_choices() {
        let device = Device::named("H100").unwrap();
        let measured = case(&device, Evidence::Measurements, vec![20.0, 40.0, 12.5, 10.0, 50.0]);
        let marks = ranking(&measured, &[1.0, 2.0, 3.0, 4.0, 5.0], 0);
        // Rank differences 2, 2, 1, 3, 0: 1 - 6 * 18 / (5 * 24).
        assert_eq!((marks.reached, marks.correlation), ([Some(0.5), Some(0.8), Some(1.0)], Some(0.1)));
    }

    #[test]
    fn ties_do_not_favour_the_winner() {
        let device = Device::named("H100").unwrap();
        let tuned = case(&device, Evidence::Winners, vec![10.0]);
        let firsts = (0..500).filter(|seed| ranking(&tuned, &[0.0; 5], *seed).winner_rank == Some(0)).count();
        assert!((70..130).contains(&firsts), "{firsts}");
    }
}
