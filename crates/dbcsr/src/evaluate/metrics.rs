//! How one method did on one shape: top-k speed, rank correlation, and the rank of a table's entry.

use kernelseer_core::stats::spearman;
use rand::seq::SliceRandom;

use super::finding::Evidence;
use super::shape_data::ShapeData;
use crate::kernel::{Blend, Config, Workload, obstacle, random};
use crate::model::Estimator;
use crate::training::LEAST_RANKED;

/// Each is `None` where the evidence or the method cannot give it.
#[derive(Default)]
pub(super) struct Metrics {
    /// The measured speed of its first choice over the shape's best.
    pub first_1: Option<f64>,
    /// The same for the best of its first three.
    pub first_3: Option<f64>,
    /// The same for the best of its first eight.
    pub first_8: Option<f64>,
    /// As `first_1`, with the model's estimate if its choice was not measured.
    pub first_1_estimated: Option<f64>,
    pub rank_correlation: Option<f64>,
    /// Where it ranks the table's entry, from 0.
    pub winner_rank: Option<usize>,
    /// Whether its choice has the algorithm and tile of the table's entry.
    pub same_tile: Option<bool>,
}

impl Metrics {
    /// Of a method that gives each of the shape's configurations a cost.
    pub fn of_ranking(data: &ShapeData, costs: &[f64], seed: u64) -> Self {
        if data.configs.len() < LEAST_RANKED {
            return Self::default();
        }
        // Trees give many ties, which must not fall to the winner for standing first.
        let mut order: Vec<usize> = (0..costs.len()).collect();
        order.shuffle(&mut random(seed, data.shape.id()));
        order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        if data.evidence == Evidence::Winners {
            let entry = data.best_place();
            return Self { winner_rank: order.iter().position(|&place| place == entry), ..Self::default() };
        }
        let speeds = data.relative_speeds();
        let best_of_first = |count| order.iter().take(count).map(|&place| speeds[place]).reduce(f64::max);
        Self {
            first_1: best_of_first(1),
            first_3: best_of_first(3),
            first_8: best_of_first(8),
            rank_correlation: spearman(costs, &data.times),
            ..Self::default()
        }
    }

    /// Of a method that names one configuration, or none.
    pub fn of_choice(data: &ShapeData, choice: Option<Config>, estimator: Estimator) -> Self {
        let can_launch = |config: &Config| obstacle(data.shape, config, data.device).is_none();
        let Some(choice) = choice.filter(can_launch) else { return Self::default() };
        let best = data.best_config();
        if data.evidence == Evidence::Winners {
            let same_tile = choice.algorithm == best.algorithm && choice.tile() == best.tile();
            return Self { same_tile: Some(same_tile), ..Self::default() };
        }
        if data.configs.len() < LEAST_RANKED {
            return Self::default();
        }
        let space = data.space();
        if let Some(place) = data.configs.iter().position(|&config| space.canonical(config) == space.canonical(choice))
        {
            let measured = Some(data.relative_speeds()[place]);
            return Self { first_1: measured, first_1_estimated: measured, ..Self::default() };
        }
        let estimated = estimator.gain(data.shape, choice, best, &Blend::only(Workload::TUNING));
        Self { first_1_estimated: estimated.is_normal().then_some(estimated), ..Self::default() }
    }

    /// Whether any figure rests on a measurement or a table, and not on the model's estimate.
    pub fn has_evidence(&self) -> bool {
        self.first_1.is_some() || self.winner_rank.is_some() || self.same_tile.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Device, Shape, generic_kernel};

    fn data(device: &Device, evidence: Evidence, times: Vec<f64>) -> ShapeData<'_> {
        let shape = Shape { m: 8, n: 8, k: 8 };
        let configs = (1..=5).map(|grouping| Config { grouping, ..generic_kernel(shape).unwrap() }).collect();
        ShapeData { device: &device.limits, shape, evidence, configs, times }
    }

    #[test]
    fn a_ranking_reaches_the_best_of_its_first_choices() {
        let device = Device::named("H100").unwrap();
        let measured = data(&device, Evidence::Measurements, vec![20.0, 40.0, 12.5, 10.0, 50.0]);
        let metrics = Metrics::of_ranking(&measured, &[1.0, 2.0, 3.0, 4.0, 5.0], 0);
        assert_eq!([metrics.first_1, metrics.first_3, metrics.first_8], [Some(0.5), Some(0.8), Some(1.0)]);
        // Rank differences 2, 2, 1, 3, 0: 1 - 6 * 18 / (5 * 24).
        assert_eq!(metrics.rank_correlation, Some(0.1));
    }

    #[test]
    fn ties_do_not_favour_the_winner() {
        let device = Device::named("H100").unwrap();
        let tuned = data(&device, Evidence::Winners, vec![10.0]);
        let is_first = |seed: &u64| Metrics::of_ranking(&tuned, &[0.0; 5], *seed).winner_rank == Some(0);
        let firsts = (0..500).filter(is_first).count();
        assert!((70..130).contains(&firsts), "{firsts}");
    }
}
