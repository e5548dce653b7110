//! Choosing rows of GEMM's kernels: Bayesian optimisation by expected improvement, over the rows' arithmetic.
//!
//! Each round has a pool of its own, which is bred from the fastest rows so far and from those that looked best in the
//! round before. All values are logarithms of speed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use kernelseer_learn::Batch;
use kernelseer_learn::surrogate::{Column, GaussianProcess, Points, Sample, Scales, expected_improvement, fit_scales};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

use super::measurement::{Measurement, Outcome, fastest_first};
use super::search::Chooser;
use crate::gemm::{Lattice, Prior};
use crate::model::{LOSS_WITH_DISTANCE, Ranking, doublings_between};
use crate::space::{Row, is_legal};

/// Below this, which is 0.3 of the best speed, one bad row is as bad as another, or as a failure.
const HOPELESS: f32 = -1.2;
/// The rows that a pool is bred from, of each of the two kinds.
const PARENTS: usize = 8;
/// Attempts at a mutation for each pool. About a fifth give a new row.
const MUTATIONS: usize = 8000;
/// Attempts at a row from anywhere, so that a far region stays in sight. About one in thirty gives one.
const DRAWS: usize = 15_000;
/// Before the first round, the pool is bred so often by the prior alone.
const GENERATIONS: usize = 3;
/// So many of the ranking's first rows are in every pool, and pass their promise on to the rows near them.
const FAVOURITES: usize = 32;
/// The ranking's part in the prior mean. It knows the device's relatives, but not the user's sizes.
const WEIGHT_OF_RANKING: f32 = 0.5;
/// The process learns from so many of the fastest rows, since its work grows with the cube of their number.
const MAX_OBSERVED: usize = 300;
/// Its scales are fitted to so many of those, taken evenly.
const MAX_FITTED: usize = 100;
/// Steps of that fit in each round, which goes on from the last one's.
const FIT_STEPS: usize = 6;
/// The standard deviation of a scale's logarithm about its usual value.
const SCALE_DEVIATION: f32 = 1.0;

pub(super) struct GemmChooser<'a> {
    ranking: &'a Ranking,
    /// The ranking's promise for each of its rows.
    ranked: BTreeMap<&'a Row, f32>,
    prior: Prior,
    /// Without one, only the ranking's rows are candidates.
    lattice: Option<Lattice>,
    /// Rows that the device must not be given.
    pub excluded: BTreeSet<Row>,
    /// Those that looked best in the last round.
    promising: Vec<Row>,
    scales: Scales,
    random: Pcg64Mcg,
}

/// The items with the highest values, highest first.
fn highest<T>(count: usize, valued: impl IntoIterator<Item = (T, f32)>) -> Vec<T> {
    let mut valued: Vec<(T, f32)> = valued.into_iter().collect();
    valued.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    valued.into_iter().take(count).map(|(item, _)| item).collect()
}

impl<'a> GemmChooser<'a> {
    pub fn new(ranking: &'a Ranking, prior: Prior, lattice: Option<Lattice>, seed: u64) -> Self {
        Self {
            ranking,
            ranked: ranking.rows.iter().zip(ranking.expected.iter().copied()).collect(),
            prior,
            lattice,
            excluded: BTreeSet::new(),
            promising: Vec::new(),
            scales: Scales::default(),
            random: Pcg64Mcg::seed_from_u64(seed),
        }
    }

    /// What the ranking expects of a row, or of a favourite near it.
    fn by_ranking(&self, row: &Row) -> f32 {
        let favourites = self.ranking.rows.iter().zip(&self.ranking.expected).take(FAVOURITES);
        let inherited =
            favourites.map(|(other, expected)| expected - LOSS_WITH_DISTANCE * doublings_between(row, other));
        inherited.chain(self.ranked.get(row).copied()).fold(f32::MIN, f32::max)
    }

    /// The favourites, rows near these parents, and some from anywhere.
    fn breed(&mut self, parents: &[Row]) -> BTreeSet<Row> {
        let Some(lattice) = &self.lattice else { return self.ranking.rows.iter().cloned().collect() };
        let random = &mut self.random;
        let mut pool: BTreeSet<Row> = self.ranking.rows.iter().take(FAVOURITES).chain(parents).cloned().collect();
        pool.extend((0..MUTATIONS).filter_map(|_| lattice.mutate(parents.choose(random)?, random)));
        pool.extend((0..DRAWS).filter_map(|_| lattice.draw(random)));
        pool
    }

    /// Finds the rows that promise most, before any round has.
    fn climb_prior(&mut self) {
        self.promising = self.ranking.rows.iter().take(PARENTS).cloned().collect();
        for _ in 0..GENERATIONS {
            let pool = self.breed(&self.promising.clone());
            let promise = |row: &Row| self.prior.expected(row) + WEIGHT_OF_RANKING * self.by_ranking(row);
            self.promising = highest(PARENTS, pool.iter().map(|row| (row.clone(), promise(row))));
        }
    }

    /// The rows to learn from, fastest first, each with its value.
    fn observations(&self, tried: &[Measurement]) -> Vec<(Row, f32)> {
        let timed: Vec<&Measurement> = fastest_first(tried).into_iter().map(|index| &tried[index]).collect();
        let fastest = timed.first().and_then(|first| first.milliseconds());
        let value = |measurement: &Measurement| match fastest.zip(measurement.milliseconds()) {
            Some((fastest, time)) => ((fastest / time).ln() as f32).max(HOPELESS),
            None => HOPELESS,
        };
        let rejected = tried.iter().filter(|measurement| matches!(measurement.outcome, Outcome::Rejected(_)));
        // A file that is continued may hold any row.
        let legal = timed.into_iter().chain(rejected).filter(|tried| is_legal(self.ranking.slot.family, &tried.row));
        legal.take(MAX_OBSERVED).map(|measurement| (measurement.row.clone(), value(measurement))).collect()
    }

    /// With 0 as the mean of the most promising row.
    fn points(&self, rows: &[Row]) -> Points {
        let mut points = self.prior.points(rows);
        let by_ranking: Vec<f32> = rows.iter().map(|row| self.by_ranking(row)).collect();
        for (mean, by_ranking) in points.mean.iter_mut().zip(&by_ranking) {
            *mean += WEIGHT_OF_RANKING * by_ranking;
        }
        let best = points.mean.iter().copied().fold(f32::MIN, f32::max);
        for mean in &mut points.mean {
            *mean = (*mean - best).max(HOPELESS);
        }
        // The device may follow either of them twice as much, or not at all.
        points.trends.push(Column { scale: "prior".into(), usual: 0.25, values: points.mean.clone() });
        points.trends.push(Column { scale: "ranking".into(), usual: WEIGHT_OF_RANKING.powi(2), values: by_ranking });
        points
    }

    fn refit(&mut self, points: &Points, observed: &[(usize, f32)]) -> Result<()> {
        let stride = observed.len().div_ceil(MAX_FITTED).max(1);
        let (candidates, values): (Vec<usize>, Vec<f32>) = observed.iter().copied().step_by(stride).unzip();
        if !values.is_empty() {
            let samples = [Sample { points: Arc::new(points.subset(&candidates)), values }];
            self.scales = fit_scales(&samples, &Scales::default(), SCALE_DEVIATION, &self.scales, FIT_STEPS)?;
        }
        Ok(())
    }
}

impl Chooser for GemmChooser<'_> {
    fn choose(&mut self, tried: &[Measurement], count: usize, _left: usize) -> Result<Vec<Row>> {
        if self.promising.is_empty() {
            self.climb_prior();
        }
        let (mut rows, values): (Vec<Row>, Vec<f32>) = self.observations(tried).into_iter().unzip();
        let observed: Vec<(usize, f32)> = values.into_iter().enumerate().collect();
        let parents: Vec<Row> = rows.iter().take(PARENTS).chain(&self.promising).cloned().collect();
        let mut pool = self.breed(&parents);
        for row in tried.iter().map(|measurement| &measurement.row).chain(&self.excluded) {
            pool.remove(row);
        }
        if pool.is_empty() {
            return Ok(Vec::new());
        }
        rows.extend(pool);
        let open = observed.len()..rows.len();

        let points = self.points(&rows);
        self.refit(&points, &observed)?;
        let process = GaussianProcess::new(Arc::new(points), &self.scales);
        let noise = process.noise();
        let posterior = process.given(&observed)?;
        self.promising = highest(PARENTS, open.clone().map(|index| (rows[index].clone(), posterior.mean(index))));

        let best = observed.iter().map(|&(index, _)| posterior.mean(index)).reduce(f32::max).unwrap_or(0.0);
        let mut batch = Batch::new(&posterior, noise, open.clone().collect());
        // The ranking's first row is always tried, so that the result is never worse than the prediction.
        let first = self.ranking.rows.first().filter(|_| self.ranking.has_preference());
        let mut given = open.into_iter().find(|&index| Some(&rows[index]) == first);
        let mut chosen = Vec::new();
        while chosen.len() < count {
            let improvement = |_, mean, deviation| expected_improvement(mean, deviation, best);
            let Some(index) = given.take().or_else(|| batch.take_best(improvement)) else { break };
            batch.plan(index);
            chosen.push(rows[index].clone());
        }
        Ok(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::{Fault, Trial};
    use crate::device::DeviceType;
    use crate::gemm::Tiling;
    use crate::space::{Constraints, Family, Limits, Slot, Version, Workload, legal_stages};
    use crate::testing::workload;

    const SLOT: Slot = Slot::single(Family::Xgemm);

    fn search(rounds: usize, is_wide: bool, outcome: fn(Tiling) -> Outcome) -> Vec<Measurement> {
        search_at(&Workload::default(), rounds, is_wide, outcome)
    }

    fn search_at(
        workload: &Workload,
        rounds: usize,
        is_wide: bool,
        outcome: fn(Tiling) -> Outcome,
    ) -> Vec<Measurement> {
        let rows = legal_stages(SLOT.family);
        let mut ranking = Ranking { slot: SLOT, expected: vec![0.0; rows.len()], rows };
        ranking.lean_towards(&ranking.rows[100].clone());
        let trial = Trial::new(SLOT, workload);
        let constraints = Constraints { limits: Limits::new(256, 32 << 10), version: Version::NEWEST };
        let lattice = is_wide.then(|| Lattice::wide(&trial, constraints));
        let mut chooser = GemmChooser::new(&ranking, Prior::new(&trial, DeviceType::Gpu, 16), lattice, 0);
        let mut tried = Vec::new();
        for _ in 0..rounds {
            let rows = chooser.choose(&tried, 6, 6).unwrap();
            tried.extend(rows.into_iter().map(|row| Measurement::new(row.clone(), outcome(Tiling::of(SLOT, &row)))));
        }
        assert_eq!(tried[0].row, ranking.rows[0]);
        assert_eq!(tried.iter().map(|measurement| &measurement.row).collect::<BTreeSet<_>>().len(), 6 * rounds);
        tried
    }

    /// 1 ms for steps of 8 and work of 2 x 16, neither of which the prior favours or a complete stage has.
    fn planted(tiling: Tiling) -> Outcome {
        let off = |value: f32, best: f32| (value / best).log2().abs();
        let doublings = off(tiling.depth, 8.0) + off(tiling.m.work(), 2.0) + off(tiling.n.work(), 16.0);
        Outcome::Milliseconds(f64::from(1.15f32.powf(doublings)))
    }

    fn best(tried: &[Measurement]) -> f64 {
        tried[fastest_first(tried)[0]].milliseconds().unwrap()
    }

    #[test]
    fn five_dozen_timings_find_an_optimum_outside_the_tuners_lists() {
        assert_eq!(best(&search(10, true, planted)), 1.0);
    }

    #[test]
    fn tiles_that_divide_a_ragged_size_are_tried_early() {
        let fits = |tiling: Tiling| 1000.0 % tiling.m.tile == 0.0 && 900.0 % tiling.n.tile == 0.0;
        let tried = search_at(&workload("1000x900x96"), 4, true, |_| Outcome::Milliseconds(1.0));
        assert!(tried.iter().filter(|measurement| fits(Tiling::of(SLOT, &measurement.row))).count() >= 2);
    }

    #[test]
    fn without_a_lattice_only_the_rankings_rows_are_tried() {
        let stages = legal_stages(SLOT.family);
        assert!(search(3, false, planted).iter().all(|measurement| stages.contains(&measurement.row)));
    }

    #[test]
    fn it_goes_on_to_new_rows_if_all_fail() {
        assert_eq!(search(3, true, |_| Outcome::Rejected(Fault::illegal(String::new()))).len(), 18);
    }
}
