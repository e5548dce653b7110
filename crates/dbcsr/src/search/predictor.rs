//! Choosing configurations for many shapes, by warm-starting each search from a neighbour's.
//!
//! Shapes that differ only in k have much the same good tiles. So along each such line of shapes only the two ends are
//! searched from nothing, and the rest from a neighbour's elites: upwards in k, and downwards again so that a late
//! find reaches the earlier shapes too.

use kernelseer_core::cancel::checkpoint;
use rayon::prelude::*;

use super::evolution::{Candidate, Search};
use crate::kernel::{Blend, Config, Shape};
use crate::model::Estimator;

/// Evaluations for a shape without a near neighbour. They can be many, since a full table has few such shapes.
const COLD_EVALUATIONS: f64 = 900.0;
/// Evaluations for a shape on the way up, and again on the way down: two generations. A full table's time is mostly
/// these.
const WARM_EVALUATIONS: f64 = 64.0;
/// Elites that a shape inherits. More keep more families alive along a line, and each costs two evaluations.
const INHERITED_ELITES: f64 = 10.0;
/// A neighbour whose k is further away than this is no help.
const MAX_K_GAP: u32 = 3;
/// A set of shapes that would take fewer evaluations than this is searched longer, since nobody notices a second.
const AFFORDABLE_EVALUATIONS: f64 = 1e6;
/// But at most this many times as long, so that a few shapes are still answered at once.
const MAX_BOOST: f64 = 8.0;

/// A line of so few shapes has too few searches to make up for one that misses a family. Such lines count as a set of
/// their own, so that a few of them in a large table are searched longer.
const SHORT_LINE: usize = 8;

/// A shape's best configurations.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The problem.
    pub shape: Shape,
    /// The best of each of the best families of algorithm, tile and threads; the first is the choice.
    pub configs: Vec<Config>,
}

/// How to choose.
#[derive(Clone, Copy, Debug)]
pub struct Predictor<'a> {
    /// The model and the device.
    pub estimator: Estimator<'a>,
    /// What to be fast on.
    pub blend: &'a Blend,
    /// How many configurations to list for a shape.
    pub top: usize,
    /// The length of the search, relative to the usual one.
    pub effort: f64,
    /// Fixes the search, whatever the number of cores.
    pub seed: u64,
}

/// What each shape is given.
#[derive(Clone, Copy)]
struct Allowance {
    cold_evaluations: usize,
    warm_evaluations: usize,
    inherited_elites: usize,
}

impl Allowance {
    fn new(effort: f64, lines: usize, shapes: usize) -> Self {
        let usual_evaluations = lines as f64 * COLD_EVALUATIONS + shapes as f64 * 2.0 * WARM_EVALUATIONS;
        let effort = effort * (AFFORDABLE_EVALUATIONS / usual_evaluations).clamp(1.0, MAX_BOOST);
        Self {
            cold_evaluations: (COLD_EVALUATIONS * effort) as usize,
            warm_evaluations: (WARM_EVALUATIONS * effort) as usize,
            inherited_elites: (INHERITED_ELITES * effort.sqrt()).ceil() as usize,
        }
    }
}

impl Predictor<'_> {
    /// Searches sorted shapes on all cores. `done` is told how many more are finished.
    pub fn choose(&self, shapes: &[Shape], done: impl Fn(usize) + Sync) -> Vec<Choice> {
        let lines: Vec<&[Shape]> = shapes.chunk_by(are_neighbours).collect();
        let for_all = Allowance::new(self.effort, lines.len(), shapes.len());
        let short_lines: Vec<usize> =
            lines.iter().map(|line| line.len()).filter(|&length| length <= SHORT_LINE).collect();
        let for_short = Allowance::new(self.effort, short_lines.len(), short_lines.iter().sum());
        let choose_along = |line: &&[Shape]| {
            checkpoint();
            let allowance = if line.len() <= SHORT_LINE { for_short } else { for_all };
            let choices = self.choose_along(line, allowance);
            done(line.len());
            choices
        };
        lines.par_iter().with_max_len(1).flat_map_iter(choose_along).collect()
    }

    fn choose_along(&self, line: &[Shape], allowance: Allowance) -> Vec<Choice> {
        let mut searches: Vec<Search> =
            line.iter().map(|&shape| Search::new(self.estimator, shape, self.blend, self.seed)).collect();
        for search in &mut searches {
            search.consider_nearest_entries();
        }
        // A shape that has such entries chooses among them alone.
        let open: Vec<usize> = (0..line.len()).filter(|&index| searches[index].is_empty()).collect();
        let last = line.len() - 1;

        for &index in &open {
            if index > 0 {
                inherit(&mut searches, index - 1, index, allowance.inherited_elites);
            }
            let search = &mut searches[index];
            // The ends of a line differ most, so both get a search from nothing.
            if index == 0 || index == last || search.is_empty() {
                search.explore(allowance.cold_evaluations);
            } else {
                search.evolve(allowance.warm_evaluations);
            }
        }
        for &index in open.iter().rev().filter(|&&index| index != last) {
            inherit(&mut searches, index + 1, index, allowance.inherited_elites);
            searches[index].evolve(allowance.warm_evaluations);
        }
        let choice = |search: Search| Choice { shape: search.shape(), configs: search.elite_configs(self.top) };
        searches.into_iter().map(choice).collect()
    }
}

fn are_neighbours(a: &Shape, b: &Shape) -> bool {
    a.m == b.m && a.n == b.n && a.k.abs_diff(b.k) <= MAX_K_GAP
}

/// Has one search try the best elites of another: with their slabs as deep as they are, and with as many slabs.
fn inherit(searches: &mut [Search], from: usize, to: usize, count: usize) {
    let from_k = searches[from].shape().k;
    let to_k = searches[to].shape().k;
    let variants = |Candidate { config, .. }| {
        let slabs = from_k.div_ceil(config.w.max(1));
        [config, Config { w: to_k.div_ceil(slabs), ..config }]
    };
    let elites = searches[from].elites(count);
    searches[to].consider_repaired(elites.into_iter().flat_map(variants));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::parse_shapes;
    use crate::model::shipped;

    #[test]
    fn a_shape_without_neighbours_is_searched_as_long_in_a_large_table_as_alone() {
        let model = shipped::default().unwrap();
        let estimator = Estimator { model: &model, device: &model.about.device.limits };
        let predictor = Predictor { estimator, blend: &Blend::standard(), top: 3, effort: 0.1, seed: 0 };
        let last = |spec: &str| predictor.choose(&parse_shapes(spec).unwrap(), |_| {}).pop();
        assert_eq!(last("4..16,60x70x50"), last("60x70x50"));
    }
}
